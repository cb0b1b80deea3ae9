"""A leg's time budget, on a monotonic clock."""

import math
from collections.abc import Callable

_SLOWER_TURN = 1.25  # The next turn may be longer than any so far.
_HANDOFF_SECONDS = 5.0
_HANDOFF_SHARE = 0.05  # A short budget cannot spare the whole of that.


class Budget:
    """Tracks the time that a leg has left, and whether another turn fits. `seconds` is None for no limit."""

    def __init__(self, seconds: float | None, clock: Callable[[], float], began: float | None = None) -> None:
        self.seconds = seconds
        self.began = clock() if began is None else began
        self._clock = clock
        self._lap_began: float | None = None
        self._longest_lap = 0.0
        self._worked = False
        self._let_in_late = False
        self._refused = False

    @property
    def elapsed(self) -> float:
        return max(self._clock() - self.began, 0)

    @property
    def remaining(self) -> float:
        return math.inf if self.seconds is None else max(self.seconds - self.elapsed, 0)

    @property
    def is_spent(self) -> bool:
        """Past the budget, or so near its end that `has_room` said no."""
        return self._refused or not self.remaining

    def excuse(self, seconds: float) -> None:
        self.began += seconds

    def note_work(self) -> None:
        self._worked = True

    def has_room(self) -> bool:
        """Whether one more lap and a handoff fit. A lap lasts from one call of this to the next."""
        now = self._clock()
        if self._lap_began is not None or self._worked:
            since = self.began if self._lap_began is None else self._lap_began
            self._longest_lap = max(self._longest_lap, now - since)
        self._lap_began = now
        if self.seconds is None:
            return True
        handoff = min(_HANDOFF_SECONDS, self.seconds * _HANDOFF_SHARE)
        needed = self._longest_lap * _SLOWER_TURN + handoff
        self._refused = self.remaining <= needed if self._worked else not self._may_begin()
        return not self._refused

    def _may_begin(self) -> bool:
        """However late, a leg gets its first turn; but a loop that never takes one must end too."""
        allowed = not self._let_in_late
        self._let_in_late = not self.remaining
        return allowed
