"""A tick is the service's own event. Its return from the log shows that the service has caught up."""

import math
import secrets
import time

ECHO_WITHIN = 3.0  # Seconds. If nothing at all follows a tick, the connection is dead.


class Ticker:
    """Tracks the ticks of one connection. One that comes back proves that all before it is folded."""

    def __init__(self) -> None:
        self._serial = secrets.randbits(48)
        self._under_way: dict[int, tuple[float, float]] = {}  # Sent at, by the wall and the monotonic clock.
        self._sent_at = float("-inf")
        self._unanswered_since: float | None = None
        self._echoed: tuple[float, float] | None = None

    @property
    def has_caught_up(self) -> bool:
        return self._echoed is not None

    @property
    def is_unanswered(self) -> bool:
        return self._unanswered_since is not None and time.monotonic() - self._unanswered_since > ECHO_WITHIN

    def is_current(self, within: float) -> bool:
        """Whether a recent tick came back: by the wall clock, which runs on while a laptop sleeps."""
        return self._echoed is not None and 0 <= time.time() - self._echoed[0] < within

    def lag(self) -> float:
        """Seconds since the latest tick that has come back was sent."""
        return time.monotonic() - self._echoed[1] if self._echoed else math.inf

    def until_next(self, period: float) -> float:
        return self._sent_at + period - time.monotonic()

    def next_serial(self) -> int:
        self._serial += 1
        self._sent_at = time.monotonic()
        self._under_way[self._serial] = (time.time(), self._sent_at)
        self._unanswered_since = self._unanswered_since or self._sent_at
        return self._serial

    def hear_message(self) -> None:
        self._unanswered_since = None

    def hear_echo(self, serial: int) -> None:
        self._echoed = self._under_way.pop(serial, self._echoed)
