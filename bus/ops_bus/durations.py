"""Lengths of time, as people write and read them."""

import itertools
import math

import pytimeparse2

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


class Duration(float):
    """Seconds, written as a number or as text such as `90s`, `5m` or `1h30m`."""

    @classmethod
    def parse(cls, value: object) -> "Duration":
        seconds: object = value
        if isinstance(value, str):
            seconds = pytimeparse2.parse(value)
        if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds < 1e10:
            raise ValueError(f"{value!r} is not a duration: write seconds above 0, or 90s, 5m, 1h30m")
        return cls(seconds)


def format_duration(seconds: float) -> str:
    """The two largest units: `45s`, `3m02s`, `5m`, `3h12m`. Never negative."""
    if 0 < seconds < 0.95:
        return f"{seconds:.1f}s"
    left = math.floor(max(seconds, 0) + 0.5)
    for (unit, size), (next_unit, next_size) in itertools.pairwise(_UNITS):
        if left >= size:
            rest = left % size // next_size
            return f"{left // size}{unit}" + (f"{rest:02}{next_unit}" if rest else "")
    return f"{left}s"
