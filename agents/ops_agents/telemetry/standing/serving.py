"""Opens the standing receiver, says where it is, and closes it."""

import logging
import socket
import time
from contextlib import suppress
from urllib.parse import urlsplit

from ops_agents.intake import Intake
from ops_agents.legs.told import TOLD
from ops_agents.telemetry.arrivals import Arrivals, forget_receiver, read_arrivals
from ops_agents.telemetry.otlp.receiver import Receiver
from ops_agents.telemetry.standing.follower import Follower, FollowerHost
from ops_bus.config.service import host_and_port, http_url

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_TOLD_FOR, _SWEEP_EVERY = 7 * 86400, 3600

_log = logging.getLogger(__name__)


class StandingReceiver:
    """Its runs are followed also while it cannot listen, or they would be found lost."""

    def __init__(self, host: FollowerHost) -> None:
        self._home, self._table, before = host.home, host.config.otlp, read_arrivals(host.home)
        self._arrivals = Arrivals(url=before.url if before else "")
        self._follower = Follower(host, self._arrivals)
        self._receiver = self._opened()
        self._intake, self._swept_at = Intake(host.config), 0.0

    def look(self) -> None:
        if not self._swept_at:
            self._intake.load_prices()
        if self._receiver is None:
            self._follower.note_outage()
            self._receiver = self._opened()
        self._follower.look()
        if (now := time.time()) - self._swept_at > _SWEEP_EVERY:
            self._swept_at = now
            for path in (self._home.folder / TOLD).glob("*"):
                with suppress(OSError):
                    if now - path.stat().st_mtime > _TOLD_FOR:
                        path.unlink()

    def close(self) -> None:
        if self._receiver:
            self._receiver.close()
        self._follower.close()
        self._arrivals.is_serving, self._arrivals.trouble = False, ""
        self._arrivals.write(self._home)

    def _opened(self) -> Receiver | None:
        arrivals, (name, port) = self._arrivals, host_and_port(self._table.listen)
        try:
            listener = _listen(name, port, last_port=urlsplit(arrivals.url).port or 0)
        except OSError as error:
            if not arrivals.trouble:
                arrivals.trouble = (
                    f"the OTLP receiver cannot listen on {self._table.listen}: {error.strerror}"
                )
                _log.warning("%s", arrivals.trouble)
                arrivals.write(self._home)
            return None
        arrivals.url = http_url(_EVERYWHERE.get(name, name), listener.getsockname()[1])
        arrivals.is_serving, arrivals.trouble = True, ""
        arrivals.write(self._home)
        return Receiver(listener, self._follower, token=self._table.token)


def turn_off(host: FollowerHost) -> None:
    """Ends the runs that an earlier receiver has left open."""
    follower = Follower(host, Arrivals())
    follower.give_up()
    follower.close()
    forget_receiver(host.home)


def _listen(name: str, port: int, *, last_port: int) -> socket.socket:
    """A free port is the last one if it can be, since running agents know no other."""
    family = socket.AF_INET6 if ":" in name else socket.AF_INET
    with suppress(OSError):
        return socket.create_server((name, port or last_port), family=family)
    return socket.create_server((name, port), family=family)
