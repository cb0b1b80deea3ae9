"""Nights: the 24 hours up to `night.ends_at`, named by the date on which they begin."""

from datetime import date, datetime, timedelta
from typing import Literal

from ops_bus.config.watch import NightTable
from ops_bus.events.watch import NightAcknowledged, NightUnacknowledged, PolicyApplied, Tick
from ops_bus.times import time_of_day
from ops_console.kernel import Row, Sender, Transitions, World, on, when_due
from ops_console.rules.watch.state import WatchState, is_watching

ONE_DAY = timedelta(days=1)


class Night(Row):
    """The time from `at` to `ends_at`. Moving `night.ends_at` can give two nights one `date`."""

    table = "night"
    parent_field = "date"
    open_states = ("unwatched", "watched")
    queues = (("tonight", ()),)
    transitions = Transitions(
        watch=({"unwatched"}, "watched"),
        end=({"watched"}, "ended"),
        miss=({"unwatched"}, "missed"),
        acknowledge=({"ended", "acknowledged"}, "acknowledged"),
        unacknowledge=({"ended", "acknowledged"}, "ended"),
    )

    state: Literal["unwatched", "watched", "ended", "missed", "acknowledged"]
    date: str
    ends_at: float
    cap: int
    filed: int = 0


def night_of(moment: float, table: NightTable) -> date:
    today = datetime.fromtimestamp(moment, table.zone).date()
    return today if moment >= end_of(today - ONE_DAY, table) else today - ONE_DAY


def end_of(night: date, table: NightTable) -> float:
    return datetime.combine(night + ONE_DAY, time_of_day(table.ends_at), table.zone).timestamp()


def has_just_ended(before: Night | None, night: Night) -> bool:
    """A night is `ended` again when its acknowledgement is taken back."""
    return before is not None and before.is_open and not night.is_open


def tonight(world: World) -> Night:
    """The current night, begun now if there is none. Not for answers or effects, which only read."""
    return world.first_in(Night, "tonight") or _begin(world)


def _begin(world: World, not_before: float = 0) -> Night:
    table = world.policy.night
    day = night_of(world.now, table)
    return world.create(
        Night,
        id=f"n-{int(world.now * 1000)}",
        at=max(not_before, end_of(day - ONE_DAY, table)),
        state="watched" if is_watching(world.get(WatchState, "watch"), world.now) else "unwatched",
        date=day.isoformat(),
        ends_at=end_of(day, table),
        due_at=end_of(day, table),
        cap=world.policy.findings.cap,
    )


@on(Tick)
def watch_tonight(world: World, event: Tick, sender: Sender) -> None:
    if (night := tonight(world)).may("watch"):
        world.move(night, "watch", "the watch is on")


@on(PolicyApplied)
def follow_policy(world: World, event: PolicyApplied, sender: Sender) -> None:
    _date_tonight(world)


def _date_tonight(world: World) -> Night:
    day = night_of(world.now, world.policy.night)
    ends_at = end_of(day, world.policy.night)
    return world.update(tonight(world), date=day.isoformat(), ends_at=ends_at, due_at=ends_at)


def follow_clock(world: World, recent: list[Night]) -> list[Night]:
    """After the calendar was set back, tonight goes on from the nights that ended too early.

    Returns those. They share their beginning and their cap with it.
    """
    current, table, cut_short = _date_tonight(world), world.policy.night, []
    for night in (each for each in recent if each.id != current.id and each.date >= current.date):
        ends_at = min(night.ends_at, world.now)
        day = night_of(ends_at - 1, table)
        world.update(night, date=day.isoformat(), at=end_of(day - ONE_DAY, table), ends_at=ends_at)
        if day.isoformat() == current.date:
            cut_short.append(night)
            world.update(night, filed=0)
    filed = current.filed + sum(night.filed for night in cut_short)
    world.update(current, at=end_of(date.fromisoformat(current.date) - ONE_DAY, table), filed=filed)
    return cut_short


@when_due(Night, calendar=True)
def end_night(world: World, night: Night) -> None:
    if night.may("end"):
        world.move(night, "end", "the night ended")
    else:
        world.move(night, "miss", "nobody watched this night")
    _begin(world, not_before=night.ends_at)


@on(NightAcknowledged)
def acknowledge_night(world: World, event: NightAcknowledged, sender: Sender) -> None:
    world.move(world.require(Night, event.night), "acknowledge", f"seen by {sender.name}")


@on(NightUnacknowledged)
def unacknowledge_night(world: World, event: NightUnacknowledged, sender: Sender) -> None:
    world.move(world.require(Night, event.night), "unacknowledge", f"not seen after all by {sender.name}")
