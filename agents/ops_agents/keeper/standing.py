"""Where a process stands among the others, for the keeper, which cannot wait for psutil to be imported."""

_FIELDS = ("parent", "group", "session", "terminal", "front")  # The last is its terminal's foreground group.


def standing_of(pid: int) -> dict[str, int]:
    """Empty if it is gone, or this is not Linux."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
            _state, *numbers = file.read().rpartition(b")")[2].split()
    except OSError:
        return {}
    return dict(zip(_FIELDS, map(int, numbers), strict=False))


def descends_from(ancestor: int, pid: int) -> bool:
    while pid and pid != ancestor:
        pid = standing_of(pid).get("parent", 0)
    return pid == ancestor
