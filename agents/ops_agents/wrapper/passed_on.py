"""Lets go of a descriptor above 2 once the command has, so that a lock is freed or a reader sees the end."""

import os
from contextlib import suppress
from pathlib import Path

from ops_agents.keeper.descriptors import inherited


class PassedOn:
    """We cannot close them at the start, since the command may be run again."""

    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}/fd")  # Only Linux tells.
        self._held = {each: os.fstat(each) for each in inherited() if each > 2}

    def drop_closed(self) -> None:
        for descriptor, file in list(self._held.items()):
            with suppress(OSError):
                if self._has_closed(descriptor, file):
                    del self._held[descriptor]
                    # The number may have an owner in our process.
                    with Path(os.devnull).open("rb") as nothing:
                        os.dup2(nothing.fileno(), descriptor, inheritable=False)

    def _has_closed(self, descriptor: int, file: os.stat_result) -> bool:
        """Raises OSError if that is not certain."""
        usual = self._folder / str(descriptor)
        if usual.exists() and os.path.samestat(usual.stat(), file):
            return False
        # A shell moves it aside during a redirection. A process that is exiting has none at all.
        others = [each.stat() for each in self._folder.iterdir()]
        return not any(os.path.samestat(each, file) for each in others) and any(self._folder.iterdir())
