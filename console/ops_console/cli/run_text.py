"""Runs as `runs list` and `runs show` print them for a person."""

import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import astuple

from ops_bus.formatting import (
    DAY,
    LOCAL,
    Zone,
    format_clock,
    format_cost,
    format_day,
    format_duration,
)
from ops_console.cli.output import Table, fitted
from ops_console.cli.pages import PAGE
from ops_console.queries.runs import run_details, time_taken
from ops_console.queries.tries import TROUBLES, Retries, endings_of, story_of, tries_of
from ops_console.queries.views import View
from ops_console.rules.runs.rows import Run
from ops_console.store.compression import batches
from ops_console.store.errors import NotFound
from ops_console.store.record import Record
from ops_console.text import one_line

_COLUMNS = ("ID", "AGENT", "STATE", "BEGAN", "TOOK", "TURNS", "COST")
_WIDE = 140  # From here on, a terminal has room for the reason beside the rest.
_ID_LENGTHS = (13, 18, 23)  # Those of a session's id up to each of its dashes.
_FIRST = (
    "cause",
    "id",
    "agent",
    "state",
    "reason",
    "tries",
    "retried_as",
    "retry_of",
    "verified_by",
    "command",
    "prompt",
    "last_words",
    "models",
)


def run_table(record: Record, runs: Iterable[Run]) -> Iterator[str]:
    """In pages. A narrow terminal has the reason under each run that is not simply done or running."""
    night, now = record.policy().night, max(time.time(), record.clock().now)
    zone, width = night.zone if night.timezone else LOCAL, shutil.get_terminal_size().columns
    is_narrow = sys.stdout.isatty() and width < _WIDE
    table, has_costs = Table(_COLUMNS if is_narrow else (*_COLUMNS, "WHY")), True
    for page, stories in _with_stories(record, runs):
        rows = [
            [_short_id(record, run) if is_narrow else run.id, *_cells(record, run, now, zone)] for run in page
        ]
        if is_narrow:
            lines = table.lines(row if has_costs else row[:-2] for row in rows)
            if has_costs and max(map(len, lines)) > width:  # Turns and cost give way.
                table, has_costs = Table(_COLUMNS[:-2]), False
                lines = table.lines(row[:-2] for row in rows)
            for place, (run, story) in enumerate(zip(page, stories, strict=True), len(lines) - len(page)):
                lines[place] += _beneath(run, story, width)
        else:
            lines = table.lines([*row, " · ".join(story)] for row, story in zip(rows, stories, strict=True))
        yield "\n".join(lines) + "\n"


def _with_stories(record: Record, runs: Iterable[Run]) -> Iterator[tuple[list[Run], list[list[str]]]]:
    for number, page in enumerate(batches(runs, PAGE)):
        if number < 2:  # The first page does not wait for the retries of older runs.
            retries = Retries(record, 0 if number else min(run.at for run in page))
        yield page, [story_of(run, retries, endings_of(record, run)) for run in page]


def _cells(record: Record, run: Run, now: float, zone: Zone) -> list[object]:
    return [
        run.agent,
        run.state,
        _began(run, now, zone),
        None if (took := time_taken(record, run, now)) is None else format_duration(took),
        run.turns or None,
        None if run.cost_usd is None else format_cost(run.cost_usd),
    ]


def for_people(record: Record, run: Run) -> View:
    """`run_details`, with what one looks for first at the top, and without what is not known."""
    details = run_details(record, run) | _tries(record, run)
    changes = details["changes"] or {}
    view = {name: details[name] for name in _FIRST} | {
        "commits": _listed(changes, "commits"),
        "files": _listed(changes, "files") or ("none changed" if changes else ""),
    }
    view |= {name: value for name, value in details.items() if name not in (*view, "changes")}
    view["nudge_list"] = [
        each | {"state": "answered"} if each["state"] == "worked" else each for each in details["nudge_list"]
    ]
    if view["cause"] == view["reason"]:
        del view["reason"]
    return {name: value for name, value in view.items() if value is not None}


def _tries(record: Record, run: Run) -> View:
    retry = Retries(record, run.at).latest_of(run.id)
    return {
        "tries": tries_of(run, endings_of(record, run)),
        "gave_up": None,
        "retried_as": retry and f"{retry.id} ({retry.state})",
        "setbacks": [
            {"leg": leg, "trouble": TROUBLES[trouble], "pause": format_duration(pause), "cause": cause}
            for leg, trouble, cause, pause in map(astuple, run.setbacks)
        ],
    }


def _listed(changes: View, name: str) -> str:
    more = [f"and {count:,} more"] if (count := changes.get(f"more_{name}")) else []
    return "\n".join([*map(one_line, changes.get(name, ())), *more])


def _began(run: Run, now: float, zone: Zone) -> str:
    if now - run.at > 300 * DAY:
        return format_day(run.at, zone, year=True)
    return f"{format_day(run.at, zone)} {format_clock(run.at, zone)}"


def _beneath(run: Run, story: list[str], width: int) -> str:
    is_plain = run.state in ("done", "running", "unknown")
    told = (part for part in story if not (is_plain and part == run.why))
    return "".join("\n" + fitted(f"  {one_line(part)}", width).rstrip() for part in told)


def _short_id(record: Record, run: Run) -> str:
    """One that every command takes for the whole."""
    for start in (run.id[:length] for length in _ID_LENGTHS if length < len(run.id)):
        with suppress(NotFound):
            if record.find(Run, start).id == run.id:
                return start
    return run.id
