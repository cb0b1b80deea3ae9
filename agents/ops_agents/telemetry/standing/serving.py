"""Opens the standing receiver, says where it is, and closes it."""

import socket
import time
from contextlib import suppress
from urllib.parse import urlsplit

from ops_agents.legs.told import TOLD
from ops_agents.sessions.relay import RelayHost
from ops_agents.telemetry.arrivals import Arrivals, read_arrivals
from ops_agents.telemetry.otlp.receiver import Receiver
from ops_agents.telemetry.standing.follower import Follower
from ops_bus.config.service import host_and_port

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_TOLD_FOR, _SWEEP_EVERY = 7 * 86400, 3600


class StandingReceiver:
    """Raises OSError if it cannot listen, after saying so in its file."""

    def __init__(self, host: RelayHost) -> None:
        self._home, table, before = host.home, host.config.otlp, read_arrivals(host.home)
        self._arrivals = arrivals = Arrivals(url=before.url if before else "")
        name, port = host_and_port(table.listen)
        try:
            listener = _listen(name, port, last_port=urlsplit(arrivals.url).port or 0)
        except OSError as error:
            arrivals.trouble = f"the OTLP receiver cannot listen on {table.listen}: {error.strerror}"
            arrivals.write(host.home)
            raise
        name = _EVERYWHERE.get(name, name)
        arrivals.url = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        arrivals.is_serving = True
        arrivals.write(host.home)
        self._follower = Follower(host, arrivals)
        self._receiver = Receiver(listener, self._follower, token=table.token)
        self._swept_at = 0.0

    def look(self) -> None:
        self._follower.look()
        if (now := time.time()) - self._swept_at > _SWEEP_EVERY:
            self._swept_at = now
            for path in (self._home.folder / TOLD).glob("*"):
                with suppress(OSError):
                    if now - path.stat().st_mtime > _TOLD_FOR:
                        path.unlink()

    def close(self) -> None:
        self._receiver.close(wait=True)
        self._follower.close()
        self._arrivals.is_serving = False
        self._arrivals.write(self._home)


def _listen(name: str, port: int, *, last_port: int) -> socket.socket:
    """A free port is the last one if it can be, since running agents know no other."""
    family = socket.AF_INET6 if ":" in name else socket.AF_INET
    with suppress(OSError):
        return socket.create_server((name, port or last_port), family=family)
    return socket.create_server((name, port), family=family)
