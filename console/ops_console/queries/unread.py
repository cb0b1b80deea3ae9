"""What waits on this host's disk that no service has read yet."""

from contextlib import suppress
from pathlib import Path

from ops_agents.hooks.spool import NOTES, Spool
from ops_bus.frames import FileName, unframe
from ops_bus.home import Home
from ops_bus.outbox_folder import OutboxFolder
from ops_bus.reserve import Reserve
from ops_bus.subjects import Role
from ops_console.health import find_service, has_had_service
from ops_console.kernel.bookkeeping import OutboxProgress
from ops_console.store.record import Record


def agents_events_wait(home: Home, record: Record) -> bool:
    """On their way to the bus, or in its stream."""
    in_outbox = any(name.sender.role is Role.AGENT for name in _outbox_names(home))
    if in_outbox or _notes(home) or Reserve(home).holds_events:
        return True
    return has_had_service(home) and any(_is_unread(path, record) for path in OutboxFolder(home).spent())


def commands_wait(home: Home) -> bool:
    """An import, or another of the operator's commands, waits for the service to start."""
    return any(name.sender.role is Role.OPERATOR for name in _outbox_names(home)) and not find_service(home)


def _is_unread(shipped: Path, record: Record) -> bool:
    if (name := FileName.parse(shipped.name)) and name.sender.role is Role.AGENT:
        seen = record.get(OutboxProgress, OutboxProgress.id_of(name.sender.log_subject, name.source))
        with suppress(FileNotFoundError):
            return any(not (seen and seen.has(place)) for place, _ in unframe(shipped.read_bytes()))
    return False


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
