"""The tables that every night uses."""

import zoneinfo
from typing import Annotated, Literal

from ops_bus.config.base import Table, about, host_only
from ops_bus.times import Duration, checked_zone, time_of_day


class NightTable(Table):
    """A night is the 24 hours up to `ends_at`."""

    ends_at: Annotated[str, about("HH:MM or HH:MM:SS")] = "07:00"
    timezone: Annotated[str, about("Such as Europe/Berlin; empty means this machine's")] = ""

    def __post_init__(self) -> None:
        time_of_day(self.ends_at)
        checked_zone(self.timezone or "UTC")

    @property
    def zone(self) -> zoneinfo.ZoneInfo:
        return checked_zone(self.timezone or "UTC")


class FindingsTable(Table):
    """How many findings reach the operator."""

    cap: Annotated[int, about("Slots a night, shared by all agents", ge=0, le=10_000)] = 3
    file_when: Annotated[Literal["morning", "at-once"], about('"morning" or "at-once"')] = "morning"


class LegsTable(Table):
    """When a leg counts as lost or stalled."""

    heartbeat: Annotated[Duration, about("Ticks come at a third of this")] = Duration(15)
    lost_after: Annotated[Duration, about("Silence after which a leg is lost")] = Duration(90)
    handoff_within: Annotated[Duration, about("How long a successor may take to start")] = Duration(90)
    no_progress_after: Annotated[Duration, about("Alive, with no turn or tool call")] = Duration(900)
    needs_you_after: Annotated[Duration, about("A wait for a person becomes an incident")] = Duration(60)
    max_legs: Annotated[int, about("A run that needs more is out of time", ge=1)] = 20

    def __post_init__(self) -> None:
        if self.lost_after < 2 * self.heartbeat:
            raise ValueError("lost_after must be at least twice heartbeat, or live legs would be lost")

    @property
    def tick(self) -> float:
        return self.heartbeat / 3

    @property
    def outlasts_outage(self) -> bool:
        """A leg may have been quiet for a beat before it and stay so for one after; it counts two ticks."""
        return self.lost_after >= 3 * self.heartbeat


class RepliesTable(Table):
    """Empty replies."""

    max_nudges: Annotated[int, about("Nudges a run may get, across its legs", ge=0)] = 5


class ChallengesTable(Table):
    """Objections between agents."""

    answer_within: Annotated[Duration, about("A nightly author is back in 24h")] = Duration(36 * 3600)
    max_open: Annotated[int, about("Challenges one agent may have open at a time", ge=1)] = 5


class MetricsTable(Table):
    """The Prometheus endpoint."""

    listen: Annotated[str, host_only("HOST:PORT; port 0 picks a free one")] = "127.0.0.1:19464"

    def __post_init__(self) -> None:
        host, _, port = self.listen.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise ValueError(f"listen = {self.listen!r} is not HOST:PORT, such as 127.0.0.1:19464")
