"""What waits on this host's disk that no service has read yet."""

from contextlib import suppress
from pathlib import Path

from ops_agents.hooks.spool import NOTES, Spool
from ops_bus.frames import FileName
from ops_bus.home import Home
from ops_bus.outbox_folder import OutboxFolder
from ops_bus.reserve import Reserve
from ops_bus.subjects import Role


def agents_events_wait(home: Home) -> bool:
    in_outbox = any(name.sender.role is Role.AGENT for name in _outbox_names(home))
    return in_outbox or bool(_notes(home)) or Reserve(home).holds_events


def leftovers_in(home: Home) -> set[Path]:
    """The files that wait for a sidecar. A live process ships its own, and keeps it meanwhile."""
    folder, files = OutboxFolder(home), _notes(home)
    for name in _outbox_names(home):
        with suppress(OSError), folder.claim(name) as frames:
            if frames is not None:
                files.add(folder.path / str(name))
    return files


def _outbox_names(home: Home) -> list[FileName]:
    return list(filter(None, map(FileName.parse, OutboxFolder(home).names())))


def _notes(home: Home) -> set[Path]:
    if not (home.folder / "hooks" / NOTES).is_dir():  # Asking the spool would make it.
        return set()
    spool = Spool(home.folder)
    return {Path(spool.path(NOTES, name)) for name in spool.names(NOTES)}
