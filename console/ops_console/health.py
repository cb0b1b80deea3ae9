"""Whether a home's service runs, and how it is doing. The service writes this to a file for all to read."""

import logging
import os
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from ops_agents.atomic import write_atomically
from ops_bus.home import Home
from ops_bus.value import Value

_FILE = "presence.json"
_ROOM = 4096  # Bytes to which the file is padded, so that it can be rewritten in place.

_log = logging.getLogger(__name__)


class Presence(Value):
    """What a running service says of itself in `service/presence.json`."""

    pid: int
    born: float  # With the pid, this names one process even after a reboot.
    metrics_url: str | None = None
    ready: bool = False
    trouble: str = ""  # Why it is not watching, or not all is well.


def find_service(home: Home) -> Presence | None:
    """The presence of the home's service, or None if that process is gone."""
    try:
        presence = msgspec.json.decode((home.folder / "service" / _FILE).read_bytes(), type=Presence)
        process = psutil.Process(presence.pid)
        is_same = abs(process.create_time() - presence.born) < 2  # Its start time drifts with the clock.
        return presence if is_same and process.status() != psutil.STATUS_ZOMBIE else None
    except (OSError, msgspec.DecodeError, psutil.Error):
        return None


class Health:
    """The service's own account of its troubles, for its log, its presence and the metrics."""

    def __init__(self, home: Home) -> None:
        self.troubles: dict[str, str] = {}
        self.metrics_url: str | None = None
        self.is_ready = False
        self.is_acting = False
        self.backlog = 0
        self._home = home
        self._announce()

    def report(self, part: str, trouble: str) -> None:
        if self.troubles.get(part) != trouble:
            _log.warning("%s", trouble)
            self.troubles[part] = trouble
            self._announce()

    def mend(self, part: str) -> None:
        if self.troubles.pop(part, None):
            _log.info("the %s is in order again", part)
            self._announce()

    def become_ready(self) -> None:
        if not self.is_ready:
            _log.info("watching; metrics at %s", self.metrics_url)
            self.is_ready = True
            self._announce()

    def _announce(self) -> None:
        with suppress(OSError):  # Even reading the start time opens a file.
            presence = Presence(
                pid=os.getpid(),
                born=psutil.Process().create_time(),
                metrics_url=self.metrics_url,
                ready=self.is_ready,
                trouble="; ".join(self.troubles.values())[:1000],
            )
            _write(self._home.subfolder("service") / _FILE, msgspec.json.encode(presence).ljust(_ROOM))


def _write(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError:  # A full disk is the trouble that most needs telling, and the old file has room.
        with path.open("r+b") as file:
            file.write(content)
