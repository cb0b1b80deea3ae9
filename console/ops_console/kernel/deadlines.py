"""The deadlines of rows on one clock, earliest first."""

from heapq import heappop, heappush
from math import inf

from ops_console.kernel.row import Key


class Deadlines:
    """Putting a deadline off, as each heartbeat does, costs no heap operation."""

    def __init__(self) -> None:
        self.first = inf  # Nothing is due before this.
        self._heap: list[tuple[float, str, Key]] = []
        self._earliest: dict[Key, float] = {}

    def arm(self, key: Key, due: float) -> None:
        if due < self._earliest.get(key, inf):
            self._earliest[key] = due
            heappush(self._heap, (due, key[0].table, key))  # Classes cannot be ordered, but tables can.
            self.first = self._heap[0][0]

    def take(self, now: float) -> list[Key]:
        """Rows that were once due by `now`. Their deadline may have moved since."""
        taken = []
        while self.first <= now:
            due, _, key = heappop(self._heap)
            self.first = self._heap[0][0] if self._heap else inf
            if self._earliest.get(key) == due:
                del self._earliest[key]
                taken.append(key)
        return taken
