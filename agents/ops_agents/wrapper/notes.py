"""The temporary folder for one execution's notes."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from ops_agents.legs.endings import Notes

_PREFIX = "ops-leg-"
_LOCKED = "locked"  # A note: the folder is locked for as long as its wrapper or its keeper lives.


@contextmanager
def fresh_notes() -> Iterator[Notes]:
    with ExitStack() as stack:
        notes = Notes("")  # With no folder, the command must still run.
        with suppress(OSError):
            notes = Notes(stack.enter_context(TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)))
            _remove_abandoned()
            stack.enter_context(_locked(Path(notes.folder), fcntl.LOCK_SH))
            notes.leave(_LOCKED)
        yield notes


def _remove_abandoned() -> None:
    """Those whose wrapper was killed together with its keeper, which would have removed them."""
    for folder in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and (folder / _LOCKED).exists():
                with _locked(folder, fcntl.LOCK_EX):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
