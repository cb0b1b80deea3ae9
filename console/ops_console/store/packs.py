"""A pack is one compressed row that holds old events, byte for byte.

The log is cut into stretches, and each stretch into packs by run. So one run is in few packs, however many
were at work beside it, and the log is put back in order one stretch at a time.
"""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count, groupby, repeat
from operator import itemgetter
from typing import Any

from ops_console.kernel.fold import LogEntry
from ops_console.store.compression import PACK, Table, batches, compressed, expanded
from ops_console.store.transaction import Statements

STRETCH = 8192  # Events.

_STRETCH_BYTES = 16 * 2**20  # A reader holds a whole stretch, and one event may have 256 KiB.
_HEAD = LogEntry._fields.index("body")  # The columns before it are kept as they are.
# What looks like a field's name in MessagePack. A wrong guess costs some room, and loses nothing.
_NAME = re.compile(b"(%b)" % b"|".join(b"%c[a-z_]{%d}" % (0xA0 + size, size) for size in range(2, 17)))


def packing(connection: sqlite3.Connection, first: int, last: int) -> Statements:
    """What moves the events at these positions into packs."""
    within = "FROM events WHERE position BETWEEN ? AND ?"
    entries = map(LogEntry._make, connection.execute(f"SELECT * {within} ORDER BY position", (first, last)))
    numbers = count(connection.execute("SELECT coalesce(max(number), 0) + 1 FROM event_packs").fetchone()[0])
    packs, runs = [], []
    for stretch in _stretches(entries):
        bounds = (stretch[0].position, stretch[-1].position, stretch[-1].at)
        for pack in batches(sorted(stretch, key=lambda entry: entry.run or ""), PACK):
            number, types = next(numbers), json.dumps(sorted({entry.type for entry in pack}))
            packs.append((number, *bounds, types, compressed(_tables_of(pack))))
            runs += [(run, number) for run in {entry.run for entry in pack} if run]
    return [
        ("INSERT INTO event_packs VALUES (?, ?, ?, ?, ?, ?)", packs),
        ("INSERT INTO packed_runs VALUES (?, ?)", sorted(runs)),
        (f"DELETE {within}", [(first, last)]),
    ]


def entries(
    connection: sqlite3.Connection, run: str | None, types: Collection[str], after: int, through: float
) -> Iterator[LogEntry]:
    """The packed events after one position and through another, in order: all, or those of a run or types."""
    terms = ["last > :after AND first <= :through"]
    if run:
        terms.append("number IN (SELECT pack FROM packed_runs WHERE run = :run)")
    if types:
        terms.append("EXISTS (SELECT 1 FROM json_each(types) JOIN json_each(:types) USING (value))")
    # Either order keeps a stretch together, and spares SQLite a sort of the packs' data.
    order = "number" if run else "last"
    sql = f"SELECT last, data FROM event_packs WHERE {' AND '.join(terms)} ORDER BY {order}"
    values = {"after": after, "through": through, "run": run, "types": json.dumps(list(types))}
    stretches = groupby(connection.execute(sql, values), itemgetter(0))
    return (
        entry
        for _, packs in stretches
        for entry in sorted(_entries_in((data for _, data in packs), run, types), key=itemgetter(0))
        if after < entry.position <= through
    )


def end_of_stretch(connection: sqlite3.Connection, position: int) -> float | None:
    """The time of the last event that was packed with this position."""
    sql = "SELECT last_at FROM event_packs WHERE last >= ? ORDER BY last LIMIT 1"
    found = connection.execute(sql, (position,)).fetchone()
    return found[0] if found else None


def _stretches(entries: Iterable[LogEntry]) -> Iterator[list[LogEntry]]:
    stretch, size = [], 0
    for entry in entries:
        stretch.append(entry)
        size += len(entry.body)
        if len(stretch) == STRETCH or size >= _STRETCH_BYTES:
            yield stretch
            stretch, size = [], 0
    if stretch:
        yield stretch


def _tables_of(pack: Iterable[LogEntry]) -> list[Table]:
    """One for each shape of event. Bodies are cut at their fields' names, so that each field is a column."""
    shapes = defaultdict(list)
    for entry in pack:
        pieces = _NAME.split(entry.body)
        shapes[entry.type, *pieces[1::2]].append((*entry[:_HEAD], *pieces))
    return [_with_template(list(zip(*rows, strict=True))) for rows in shapes.values()]


def _with_template(columns: Sequence[Sequence[Any]]) -> Table:
    """The pieces that are the same in every body become a template, with `%b` for each of the others."""
    template, varying = [], []
    for pieces in columns[_HEAD:]:
        if len(set(pieces)) == 1:
            template.append(pieces[0].replace(b"%", b"%%"))
        else:
            template.append(b"%b")
            varying.append(pieces)
    return [b"".join(template), *columns[:_HEAD], *varying]


def _entries_in(packs: Iterable[bytes], run: str | None, types: Collection[str]) -> Iterator[LogEntry]:
    for data in packs:
        for template, *columns in expanded(data):
            head, varying = columns[:_HEAD], columns[_HEAD:]
            *_, tags, runs = head
            if types and tags[0] not in types:
                continue
            if run:  # A table is in order of runs.
                start = runs.index(run) if run in runs else 0
                wanted = slice(start, start + runs.count(run))
                head, varying = [each[wanted] for each in head], [each[wanted] for each in varying]
            bodies = map(template.__mod__, zip(*varying, strict=True)) if varying else repeat(template % ())
            yield from map(LogEntry._make, zip(*head, bodies, strict=False))
