"""How much an agent's scopes come and go, which decides whether one that stops is missed."""

from msgspec.structs import replace

from ops_bus.formatting import DAY
from ops_bus.value import Value

SETTLED_AFTER = 30 * DAY
_ARRIVALS = 2  # One new scope is a new environment. Two within `SETTLED_AFTER` are a habit.
_DEPARTURES = 10  # Enough to tell how long this agent's scopes usually stay,
_OUTLASTS = 4  # and how many times longer one must have stayed to be of another sort.


class Turnover(Value):
    """Of one agent. Only scopes that kept to the schedule at least twice count as arrived or departed."""

    since: float = 0  # The first start.
    latest_run: str = ""
    latest_scope: str = ""
    latest_at: float = 0
    other_at: float = 0  # The latest start in another scope than that.
    arrivals: tuple[float, ...] = ()
    departures: int = 0
    longest_stay: int = 0  # Of those that departed, in due times.

    def after_start(self, run: str, scope: str, at: float) -> "Turnover":
        other_at = self.other_at if scope == self.latest_scope else self.latest_at
        since = self.since or at
        return replace(self, since=since, latest_run=run, latest_scope=scope, latest_at=at, other_at=other_at)

    def after_arrival(self, at: float, period: float) -> "Turnover":
        """Scopes that begin within one period arrive together, and the first ones were there already."""
        if at - max((self.since, *self.arrivals)) < 0.75 * period:
            return self
        return replace(self, arrivals=(*self.arrivals, at)[-_ARRIVALS:])

    def after_departure(self, stay: int) -> "Turnover":
        return replace(self, departures=self.departures + 1, longest_stay=max(stay, self.longest_stay))

    def explains_leaving(self, stay: int, now: float) -> bool:
        """Whether it is usual for a scope of this agent to stop after so many due times."""
        if len(self.arrivals) < _ARRIVALS or now - self.arrivals[0] > SETTLED_AFTER:
            return False
        return self.departures < _DEPARTURES or stay < _OUTLASTS * self.longest_stay
