"""Follows a clock that was set back, so that notices, nights and schedules go on.

A clock that returns from a leap ahead is believed at once. Any other may itself be wrong, as after a boot
with a dead battery. It is doubted for a while, and meanwhile the calendar runs on.

What was done during a leap ahead stays done: findings may be filed, a report sent or a deferred task started.
"""

from typing import Any, NamedTuple

import msgspec

from ops_bus.events.watch import ClockRead
from ops_bus.formatting import DAY, format_duration
from ops_console.kernel import Row, Sender, World, on
from ops_console.kernel.world import CLOCK_TOLERANCE
from ops_console.rules.incidents import (
    IncidentKind,
    clear_incident,
    find_incident,
    raise_incident,
    withdraw_incident,
)
from ops_console.rules.notify.rows import Topic
from ops_console.rules.schedules import agents, scopes, sensors
from ops_console.rules.spend_counting import carry_spend
from ops_console.rules.watch import nights
from ops_console.rules.watch.state import Gap, WatchState, recent_outage

CLOCK = IncidentKind(
    "clock",
    raised="The host's clock is over 30 s behind the record, or jumped ahead and came back.",
    clears="They agree again. After a jump, you acknowledge it.",
    reminds=False,
)
CLOCK_KEY = "calendar"
_SHORT_DOUBT = 300  # Seconds in which a host that has just booted asks the network for the time.
_NOT_BY_THIS_CLOCK = ("not_before", "limited_until", "settings")  # A person or a provider has named these.


class ClockDoubt(Row):
    """The clock has been behind the calendar since `at`."""

    table = "doubt"
    is_open = True

    id: str = "doubt"


class _Shift(NamedTuple):
    """Every time from `since` on was read off the wrong calendar, and moves back with it."""

    by: float
    since: float
    earliest: float = 0  # A time from between two leaps was wrong by less.

    def applied_to(self, value: Any) -> Any:
        """No number of a row but a time is as large as the seconds since 1970."""
        if isinstance(value, dict):
            return {
                key: each if key in _NOT_BY_THIS_CLOCK else self.applied_to(each)
                for key, each in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)(map(self.applied_to, value))
        is_wrong = isinstance(value, float) and value >= self.since
        return max(value - self.by, self.earliest) if is_wrong else value


@on(ClockRead)
def compare_clock(world: World, event: ClockRead, sender: Sender) -> None:
    behind, doubt = world.now - event.reads, world.get(ClockDoubt, "doubt")
    step, gap = format_duration(behind), world.get(Gap, event.first_gap)
    if behind <= CLOCK_TOLERANCE:
        _end_doubt(world, "the clock agrees with the record again")
    elif gap and event.skipped > behind - CLOCK_TOLERANCE:
        _set_back(world, _Shift(behind, min(gap.until, gap.at + behind - CLOCK_TOLERANCE), gap.at))
        reason = f"the clock leapt {step} ahead and came back; a night or a silence may have ended early"
        raise_incident(world, CLOCK, CLOCK_KEY, reason)
    elif doubt is None:
        clear_incident(world, CLOCK, CLOCK_KEY, "the clock has moved again")  # Or an old ack would hide it.
        world.create(ClockDoubt)
        patience = format_duration(_patience(world, behind))
        reason = f"the clock is {step} behind the record, which will follow it if that lasts for {patience}"
        raise_incident(world, CLOCK, CLOCK_KEY, reason)
    elif world.now - doubt.at >= _patience(world, behind):
        _set_back(world, _Shift(behind, since=event.reads))


def _patience(world: World, behind: float) -> float:
    """Long where a wrong clock would misdate much history."""
    history = world.now - world.require(WatchState, "watch").at
    return DAY if min(behind, history) > DAY else _SHORT_DOUBT


def clock_trouble(world: World) -> str:
    """What `status` says of the clock: while it is behind, and afterwards until somebody has seen it."""
    incident = find_incident(world, CLOCK, CLOCK_KEY)
    if incident and world.get(ClockDoubt, "doubt"):
        return incident.reason
    if incident and incident.state in ("open", "cleared"):
        over = "now over: " * (incident.state == "cleared")
        return f"{over}{incident.reason} (`ops-console incidents ack {incident.id}`)"
    return ""


def _end_doubt(world: World, how: str) -> None:
    if doubt := world.get(ClockDoubt, "doubt"):
        world.remove(doubt)
    clear_incident(world, CLOCK, CLOCK_KEY, how)


def _set_back(world: World, shift: _Shift) -> None:
    world.now -= shift.by
    rows = world.dated_since(world.now - DAY)  # An earlier row seldom has a later time in it.
    for row in rows:
        fields = msgspec.to_builtins(row)
        if (moved := shift.applied_to(fields)) != fields:
            world.put(msgspec.convert(moved, type(row)))
    for row in rows:
        _mend(world, world.get(type(row), row.id), row)
    recent = [world.require(nights.Night, row.id) for row in rows if isinstance(row, nights.Night)]
    for night in nights.follow_clock(world, recent):
        carry_spend(world, night)
    _end_doubt(world, "the record's calendar was set back")


def _mend(world: World, row: Row | None, before: Row) -> None:
    """Takes back what was concluded from time that never passed, and reads timetables again."""
    match row:
        case Gap() if row.until - row.at < world.policy.legs.heartbeat:
            world.remove(row)
            if (outage := recent_outage(world)) and outage.gap == row.id:
                world.remove(outage)
        case agents.MissedRun() if row.at > world.now:
            world.remove(row)
            withdraw_incident(
                world, agents.MISSED_RUN, row.key_of(row.agent, row.scope), "the clock was wrong"
            )
        case agents.Schedule() if isinstance(before, agents.Schedule):
            agents.follow_clock(world, row, before.started_at)
        case scopes.ScopeStreak():
            scopes.follow_clock(world, row)
        case sensors.Sensor():
            sensors.follow_clock(world, row)
        case Topic() if row.due_at:  # It may be waiting for the end of quiet hours that have not begun.
            world.update(row, due_at=min(row.due_at, world.now + world.policy.notify.group_wait))
