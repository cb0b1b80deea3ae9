"""Whether a home's service runs, and how it is doing. The service writes this to a file for all to read.

Nothing here goes by the wall clock, which may be the very thing that is wrong.
"""

import fcntl
import hashlib
import logging
import math
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil
from filelock import FileLock, Timeout

from ops_agents.atomic import write_atomically
from ops_bus.config.schema import Config, host_part_of
from ops_bus.home import Home
from ops_bus.value import Value

RESTART = "run `ops-console down`, then `ops-console up`"
CATCHING_UP = "the service is catching up with the log"
READ_AT_START = ("bus", "metrics")  # Tables of the config that `config apply` does not put in force.

_VITAL = ("record", "bus")  # With trouble in one of these parts, nothing is watched.
_ROOM = 4096  # Bytes to which the file is padded, so that it can be rewritten in place.
_LEAST_ROOM = 2**19
_RENEW_AFTER = 1.0
_SLACK = 2.0  # Seconds that a busy machine may add to a commit.

_log = logging.getLogger(__name__)


class AlreadyServing(RuntimeError):
    """Another service holds this home's lock."""


class Presence(Value):
    """What a running service says of itself in `service/presence.json`."""

    pid: int
    metrics_url: str | None = None
    is_current: bool = False  # A recent tick of its own has come back through the log.
    commits_by: float | None = None  # When its next commit is overdue, by the host's monotonic clock.
    is_checking_policy: bool = False
    troubles: dict[str, str] = {}  # By the part that has them.
    config_file: str = ""  # A caller with other XDG variables has another.
    config_digests: dict[str, str] | None = None  # Of the host's own settings that it goes by, by table.
    born: float | None = None  # Only 0.1.0 writes this. It tells its health in fields that are gone.

    @property
    def trouble(self) -> str:
        return "; ".join(self.troubles.values())

    @property
    def outage(self) -> str:
        """The trouble that keeps it from watching, if there is one."""
        if self.born is not None:
            return f"a service of another version is running (pid {self.pid}); {RESTART}"
        return next((self.troubles[part] for part in _VITAL if part in self.troubles), "")

    @property
    def is_frozen(self) -> bool:
        with suppress(psutil.Error):
            if psutil.Process(self.pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
                return True
        return not self.outage and time.monotonic() > (self.commits_by or math.inf)

    def why_not_watching(self) -> str:
        """Empty if it is watching."""
        if self.is_frozen:
            return f"the service (pid {self.pid}) is frozen; {RESTART}"
        return self.outage or ("" if self.is_current else CATCHING_UP)

    def tables_not_loaded(self, path: Path, config: Config) -> list[str]:
        """The tables in which `config` has other commands, addresses or the like than the service goes by."""
        if self.config_digests is None or os.path.realpath(path) != os.path.realpath(self.config_file):
            return []
        return sorted({table for table, _ in self.config_digests.items() ^ _digests_of(config).items()})


def find_service(home: Home) -> Presence | None:
    """The presence of the home's service, or None if that process is gone."""
    try:
        with _lock_file(home).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return last_presence(home)
    except OSError:
        pass
    return None


def last_presence(home: Home) -> Presence | None:
    """What a service last said, even if it has died since. None after `down`."""
    try:
        return msgspec.json.decode(_presence_file(home).read_bytes(), type=Presence)
    except (OSError, msgspec.DecodeError):
        return None


def forget_service(home: Home) -> None:
    """Notes that the watch is off because the operator wants that. Word of a damaged record stays."""
    if (last := last_presence(home)) and "record" not in last.troubles:
        with suppress(OSError):
            _presence_file(home).unlink()


def has_had_service(home: Home) -> bool:
    return (home.folder / "service" / "name").exists()


def is_record_lost(home: Home) -> bool:
    return has_had_service(home) and not (home.database.exists() and home.database.stat().st_size)


def disk_trouble(home: Home) -> str:
    """Why the home can take no events, if it cannot."""
    if not home.folder.exists():
        return ""
    if not os.access(home.folder, os.W_OK):
        return f"{home.folder} cannot be written to; make it writable"
    is_full = shutil.disk_usage(home.folder).free < _LEAST_ROOM
    return f"the disk of {home.folder} is full; free some room" if is_full else ""


class Health:
    """A service's hold on its home, and its account of itself. Raises AlreadyServing."""

    def __init__(self, home: Home) -> None:
        self._lock = _locked(home)
        self.presence = Presence(pid=os.getpid())
        self.has_watched = self.is_acting = False
        self.backlog = 0
        self._home, self._renewed_at = home, -math.inf
        self.announce()

    def report(self, part: str, trouble: str) -> None:
        if self.presence.troubles.get(part) != (trouble := trouble[:500]):
            _log.warning("%s", trouble)
            self.announce(troubles=self.presence.troubles | {part: trouble})

    def mend(self, part: str) -> None:
        if part in self.presence.troubles:
            _log.info("the %s is in order again", part)
            self.announce(troubles={name: t for name, t in self.presence.troubles.items() if name != part})

    def note_config(self, config: Config) -> None:
        digests = _digests_of(config)
        if (before := self.presence.config_digests) is not None:
            digests = {table: each for table, each in digests.items() if table not in READ_AT_START}
            digests |= {table: each for table, each in before.items() if table in READ_AT_START}
        self.announce(config_file=str(self._home.config), config_digests=digests)

    def note_commit(self, *, is_current: bool, next_within: float) -> None:
        if is_current and not self.has_watched:
            _log.info("watching; metrics at %s", self.presence.metrics_url)
            self.has_watched = True
        now = time.monotonic()
        if is_current != self.presence.is_current or now > self._renewed_at + _RENEW_AFTER:
            self._renewed_at = now
            self.announce(is_current=is_current, commits_by=now + next_within + _SLACK)

    def announce(self, **changes: object) -> None:
        self.presence = msgspec.structs.replace(self.presence, **changes)
        with suppress(OSError):
            if not _lock_file(self._home).exists():  # Or `down` could not find this service any more.
                self._lock = _locked(self._home)
            _write(_presence_file(self._home), msgspec.json.encode(self.presence).ljust(_ROOM))


def _digests_of(config: Config) -> dict[str, str]:
    encode = msgspec.json.Encoder(enc_hook=float, order="sorted").encode  # The hook is for durations.
    parts = host_part_of(config).items()
    return {table: hashlib.sha256(encode(part)).hexdigest()[:16] for table, part in parts}


def _locked(home: Home) -> FileLock:
    home.subfolder("service")
    lock = FileLock(_lock_file(home), mode=0o600)
    try:
        lock.acquire(timeout=0.5)  # `find_service` may hold it for an instant.
    except Timeout:
        raise AlreadyServing(f"a service is running for {home.folder} already") from None
    return lock


def _lock_file(home: Home) -> Path:
    return home.folder / "service" / "lock"


def _presence_file(home: Home) -> Path:
    return home.folder / "service" / "presence.json"


def _write(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError:  # A full disk is the trouble that most needs telling, and the old file has room.
        with path.open("r+b") as file:
            file.write(content)
