"""Where a process stands among the others, for the keeper, which cannot wait for psutil to be imported."""

# pathlib is slow to import.
# ruff: noqa: PTH123, PTH208

import os

# `front` is its terminal's foreground group. `reaped` counts the page faults of its reaped children.
_FIELDS = ("parent", "group", "session", "terminal", "front", "flags", "faults", "reaped")


def standing_of(pid: int) -> dict[str, int]:
    """Empty if it is gone, or this is not Linux."""
    if not (words := _words(f"/proc/{pid}/stat")):
        return {}
    state, *numbers = words
    return dict(zip(_FIELDS, map(int, numbers), strict=False), stopped=state == b"T")


def descends_from(ancestor: int, pid: int) -> bool | None:
    """None if it is gone."""
    while pid and pid != ancestor:
        if not (standing := standing_of(pid)):
            return None
        pid = standing["parent"]
    return pid == ancestor


def reaping_below(ancestor: int) -> dict[int, int]:
    """For each descendant, a number that grows whenever it reaps a child."""
    found = _children_of(ancestor)
    for pid in found:
        found += _children_of(pid)
    return {pid: standing_of(pid).get("reaped", 0) for pid in found}


def threads_of(pid: int) -> list[str]:
    """Their folders in /proc."""
    try:
        return [f"/proc/{pid}/task/{name}" for name in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def _children_of(pid: int) -> list[int]:
    return [int(word) for thread in threads_of(pid) for word in _words(f"{thread}/children")]


def _words(path: str) -> list[bytes]:
    """Those after the process's name, if that is among them."""
    try:
        with open(path, "rb") as file:
            return file.read().rpartition(b")")[2].split()
    except OSError:
        return []
