"""Nights as stretches of time. A night that nobody watched has no row, but still has a span."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import Amount, Period, Spend
from ops_console.rules.watch.nights import ONE_DAY, Night, end_of, night_of
from ops_console.store.record import Record


class NightSpan(NamedTuple):
    """The time that one night covers, and its rows."""

    date: str
    began_at: float
    ends_at: float
    nights: tuple[Night, ...] = ()  # More than one if `night.ends_at` was moved, or the clock.


def open_night(record: Record) -> Night | None:
    """The latest night that the rules have begun. With the watch off, it may be over by now."""
    return next(iter(record.open(Night)), None)


def span_of(*nights: Night) -> NightSpan:
    return NightSpan(nights[0].date, nights[0].at, nights[-1].ends_at, nights)


def whole_span(record: Record, night: Night) -> NightSpan:
    """With the part of it that a wrong clock ended early, if there is one."""
    return span_of(*(each for each in record.rows(Night, parent=night.date) if each.at == night.at))


def span_on(record: Record, day: date) -> NightSpan:
    if nights := list(record.rows(Night, parent=day.isoformat())):
        return span_of(*nights)
    table = record.policy().night
    return NightSpan(day.isoformat(), end_of(day - ONE_DAY, table), end_of(day, table))


def span_tonight(record: Record, now: float) -> NightSpan:
    current = [night for night in record.open(Night) if night.ends_at > now]
    return (
        whole_span(record, current[0]) if current else span_on(record, night_of(now, record.policy().night))
    )


def span_just_ended(record: Record, now: float) -> NightSpan:
    """Tonight instead, if the record has no earlier night and no import tells of the last."""
    tonight = span_tonight(record, now)
    latest = next(record.rows(Night, until=tonight.began_at, newest_first=True, limit=1), None)
    if latest and latest.ends_at >= tonight.began_at:
        return whole_span(record, latest)
    last = span_on(record, date.fromisoformat(tonight.date) - ONE_DAY)
    has_runs = any(record.rows(Run, since=last.began_at, until=last.ends_at, limit=1))
    return last if latest or has_runs else tonight


def spend_of(record: Record, period: Period, key: str) -> Spend | None:
    """`key` is the id of a run or a night. None if it has reported no usage."""
    return record.get(Spend, Spend.id_of(period, key))


def total_spent(record: Record, period: Period, keys: Iterable[str]) -> Amount:
    rows = (spend_of(record, period, key) for key in keys)
    return sum((row.amount for row in rows if row), Amount())
