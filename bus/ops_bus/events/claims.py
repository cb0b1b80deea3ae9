"""Figures that agents assert."""

from ops_bus.events.base import Event, Words


class ClaimMade(Event, tag="claim"):
    """A value, how it was obtained, and what it counts. The same key and method again is a revision."""

    key: Words
    value: int | float | str | bool
    method: Words
    counts: Words
    scope: str = ""
    run: str = ""
