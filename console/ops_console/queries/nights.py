"""Nights as stretches of time. A night that nobody watched has no row, but still has a span."""

from collections.abc import Iterable
from datetime import date
from itertools import chain
from math import inf, nextafter
from typing import NamedTuple

from ops_bus.formatting import DAY
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import Amount, Period, Spend
from ops_console.rules.watch.nights import ONE_DAY, Night, end_of, night_of
from ops_console.store.record import Record

_LONGEST_RUN = 7 * DAY  # One that took longer counts only in the night on which it began, unless it failed.
_ENDED_IN = "json_extract(data, '$.ended_at') >= ? AND json_extract(data, '$.ended_at') < ?"
_RECENT = (
    f"SELECT data FROM rows INDEXED BY rows_by_time WHERE kind = 'run' AND at >= ? AND at < ? AND {_ENDED_IN}"
)
_FAILED_LATE = f"""
    SELECT data FROM rows INDEXED BY rows_by_state
    WHERE kind = 'run' AND state != '' AND state IN {BAD_ENDINGS} AND at < ? AND {_ENDED_IN}
"""
# After an outage of the bus many things have one time, and the later row is then the later run.
_NEXT_SUCCESS = """
    SELECT data FROM rows INDEXED BY rows_by_parent
    WHERE kind = 'run' AND parent != '' AND parent = ?1 AND at >= ?2 AND state = 'done'
        AND coalesce(json_extract(data, '$.scope'), '') = ?3
        AND (at > ?2 OR rowid > (SELECT rowid FROM rows WHERE kind = 'run' AND id = ?4))
    ORDER BY at LIMIT 1
"""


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
    return last if latest or any(not run.is_open for run in runs_in(record, last)) else tonight


def span_at(record: Record, moment: float) -> NightSpan:
    return span_on(record, night_of(moment, record.policy().night))


def span_since(record: Record, since: float, now: float) -> NightSpan:
    """The period up to and including now, with the nights that it touches."""
    nights = tuple(each for each in record.rows(Night, since=since - 2 * DAY) if each.ends_at > since)
    return NightSpan(night_of(since, record.policy().night).isoformat(), since, nextafter(now, inf), nights)


def span_of_history(record: Record) -> NightSpan | None:
    """The night of the latest run, if that was imported."""
    latest = next(record.rows(Run, newest_first=True, limit=1), None)
    return span_at(record, ended_at(latest)) if latest and latest.imported else None


def span_of_unseen_import(record: Record, now: float) -> NightSpan | None:
    """Last night or tonight, if an import tells of it; else the night with which imported history ends.

    Acknowledging a night puts away all up to its end.
    """
    seen = next(record.rows(Night, state="acknowledged", newest_first=True, limit=1), None)
    last, tonight = span_just_ended(record, now), span_tonight(record, now)
    recent = (span for span in (last, tonight) if any(run.imported for run in runs_in(record, span)))
    spans = filter(None, chain(recent, [span_of_history(record)]))
    return next((span for span in spans if seen is None or span.ends_at > seen.ends_at), None)


def has_live_runs(record: Record) -> bool:
    sql = "SELECT data FROM rows WHERE kind = 'run' AND json_extract(data, '$.imported') IS NULL LIMIT 1"
    return any(record.select(Run, sql))


def runs_in(record: Record, span: NightSpan) -> list[Run]:
    """The runs that began in the span, and earlier ones that ended in it or are still open."""
    since, until, long_before = span.began_at, span.ends_at, span.began_at - _LONGEST_RUN
    return [
        *(run for run in record.open(Run) if run.at < since),
        *record.select(Run, _FAILED_LATE, long_before, since, until),
        *record.select(Run, _RECENT, long_before, since, since, until),
        *record.rows(Run, since=since, until=until),
    ]


def ended_at(run: Run) -> float:
    """A recording may have no times, and is then dated at its import."""
    return run.ended_at or run.at


def next_success(record: Record, run: Run) -> float | None:
    """When a run of its job that began after it had ended first ended well."""
    found = record.select(Run, _NEXT_SUCCESS, run.agent, ended_at(run), run.scope, run.id)
    return next(map(ended_at, found), None)


def spend_of(record: Record, period: Period, key: str) -> Spend | None:
    """`key` is the id of a run or a night. None if it has reported no usage."""
    return record.get(Spend, Spend.id_of(period, key))


def total_spent(record: Record, period: Period, keys: Iterable[str]) -> Amount:
    rows = (spend_of(record, period, key) for key in keys)
    return sum((row.amount for row in rows if row), Amount())
