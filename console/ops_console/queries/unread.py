"""What agents have left on this host's disk that no service has read yet."""

from contextlib import suppress
from pathlib import Path

from ops_agents.hooks.spool import NOTES, Spool
from ops_bus.home import Home
from ops_bus.outbox import FileName, OutboxFolder
from ops_bus.subjects import Role


def unread_files(home: Home, *, of_the_living: bool = True) -> set[Path]:
    """Agents' outbox files and hooks' notes. A live agent ships its file itself, and keeps it meanwhile."""
    folder, spool, files = OutboxFolder(home), Spool(home.folder), set()
    for name in filter(None, map(FileName.parse, folder.names())):
        if name.sender.role is Role.AGENT and (of_the_living or _is_left(folder, name)):
            files.add(folder.path / str(name))
    if (home.folder / "hooks" / NOTES).is_dir():  # Or asking would make it.
        files |= {Path(spool.path(NOTES, name)) for name in spool.names(NOTES)}
    return files


def _is_left(folder: OutboxFolder, name: FileName) -> bool:
    with suppress(OSError), folder.claim(name) as frames:
        return frames is not None
    return False
