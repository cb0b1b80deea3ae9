"""A pack is one compressed row that holds old events, byte for byte.

The log is cut into stretches, and each stretch into packs by run. So one run is in few packs, however many
were at work beside it, and the log is put back in order one stretch at a time.
"""

import json
import re
import sqlite3
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count, groupby, repeat
from operator import itemgetter
from typing import Any

from ops_console.kernel.fold import LogEntry
from ops_console.store.compression import PACK, Table, batches, compressed, expanded
from ops_console.store.transaction import Statements

STRETCH = 8192  # Events.

_Columns = tuple[Any, ...]
_POSITION = itemgetter(0)
_STRETCH_BYTES = 16 * 2**20  # A reader holds a whole stretch, and one event may have 256 KiB.
_HEAD = LogEntry._fields.index("body")  # The columns before it are kept as they are.
# What looks like a field's name in MessagePack. A wrong guess costs some room, and loses nothing.
_NAME = re.compile(b"(%b)" % b"|".join(b"%c[a-z_]{%d}" % (0xA0 + size, size) for size in range(2, 17)))


def packing(connection: sqlite3.Connection, first: int, last: int) -> Statements:
    """What moves the events at these positions into packs."""
    within = "FROM events WHERE position BETWEEN ? AND ?"
    entries = as_entries(connection.execute(f"SELECT * {within} ORDER BY position", (first, last)))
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
    in_order = (_in_order(packs, run, types, after, through) for _, packs in stretches)
    return as_entries(chain.from_iterable(in_order))


def as_entries(rows: Iterable[_Columns]) -> Iterator[LogEntry]:
    """As `LogEntry._make` would, without a call into Python for each."""
    return map(tuple.__new__, repeat(LogEntry), rows)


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


def _in_order(
    packs: Iterable[_Columns], run: str | None, types: Collection[str], after: int, through: float
) -> list[_Columns]:
    rows: list[_Columns] = []
    for _, data in packs:
        for table in expanded(data):
            rows += _rows_of(table, run, types)
    rows.sort(key=_POSITION)
    return rows[bisect(rows, after, key=_POSITION) : bisect(rows, through, key=_POSITION)]


def _rows_of(table: Table, run: str | None, types: Collection[str]) -> Iterable[_Columns]:
    template, *columns = table
    *_, tags, runs = columns[:_HEAD]
    if (types and tags[0] not in types) or (run and run not in runs):
        return ()
    if run:  # A table is in order of runs.
        start, length = runs.index(run), runs.count(run)
        columns = [column[start : start + length] for column in columns]
    varying = zip(*columns[_HEAD:], strict=True) if columns[_HEAD:] else repeat(())
    return zip(*columns[:_HEAD], map(template.__mod__, varying), strict=False)
