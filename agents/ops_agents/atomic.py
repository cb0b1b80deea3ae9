"""Writing a file so that a reader sees all of it or none."""

# The hook imports this module, and has no time for pathlib, tempfile or contextlib.
# ruff: noqa: PTH105, PTH107, PTH110, PTH116, PTH118, PTH120

import os
from io import BufferedWriter

PRIVATE = 0o600


class Draft:
    """A new, hidden file beside `target`, which takes its place if the `with` block succeeds.

    If the block raises, the draft is removed. A `target` that is a link is replaced, not followed.
    Nothing is synced to the disk.
    """

    def __init__(self, target: str | os.PathLike[str], mode: int) -> None:
        self._target = target
        self._mode = mode

    def __enter__(self) -> BufferedWriter:
        path = os.path.join(os.path.dirname(self._target), f".{os.urandom(6).hex()}.partial")
        self._file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, self._mode))
        return self._file

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            self._file.close()
            if error_type is None:
                os.replace(self._file.name, self._target)
        finally:
            if os.path.exists(self._file.name):
                os.remove(self._file.name)


def write_atomically(target: str | os.PathLike[str], content: bytes, *, keep_mode: bool = False) -> None:
    """The file is private. `keep_mode` is for a user's own file, which keeps the permissions that it has."""
    with Draft(target, PRIVATE) as draft:
        draft.write(content)
        if keep_mode and os.path.exists(target):
            os.fchmod(draft.fileno(), os.stat(target).st_mode & 0o7777)
