"""The file descriptors that a process has been given."""

# pathlib is slow to import.
# ruff: noqa: PTH208

import os


def inherited() -> list[int]:
    """Those that would stay open in a program that we executed."""
    return [each for each in _listed() if is_inherited(each)]


def is_inherited(descriptor: int) -> bool:
    try:
        return os.get_inheritable(descriptor)
    except OSError:
        return False


def close_all_but(*kept: int) -> None:
    for each in set(_listed()) - set(kept):
        os.closerange(each, each + 1)  # Unlike `close`, it allows for the one that did the listing.


def hold_closed_streams() -> None:
    """Keeps our own files from taking the number of a closed standard stream. A command finds it closed."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)


def lowered(descriptor: int) -> int:
    """Moves it to a low number. `select` takes none above 1023, and on macOS `poll` takes no terminal."""
    low = os.dup(descriptor)
    os.close(descriptor)
    return low


def _listed() -> list[int]:
    try:
        return [int(name) for name in os.listdir("/dev/fd")]
    except OSError:
        return list(range(256))
