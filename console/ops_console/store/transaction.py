"""What one commit writes: the events, the rows that they changed, and the cursor."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec

from ops_console.kernel import Row, World
from ops_console.kernel.fold import LogEntry
from ops_console.store.charge_columns import CHARGE, checksum_of, columns_of

Statements = list[tuple[str, Sequence[Sequence[Any]]]]

# Any failure undoes the whole transaction. OR FAIL spares SQLite a copy of each page to undo one statement.
_ADD_EVENTS = "INSERT OR FAIL INTO events VALUES {}"
_ADD_CHARGES = "INSERT OR FAIL INTO charges VALUES {}"
_ADD_ROWS = "INSERT OR FAIL INTO rows VALUES {} ON CONFLICT DO NOTHING"
_UPSERT = """
    INSERT INTO rows VALUES {}
    ON CONFLICT (kind, id) DO UPDATE SET (resident, state, parent, at, data)
        = (excluded.resident, excluded.state, excluded.parent, excluded.at, excluded.data)
"""  # It keeps the rowid, which orders rows of the same time.
# Many rows in one statement cost half as much as one statement for each.
_MOST_VALUES = 999  # Before 3.32, SQLite takes no more.
_encode = msgspec.json.Encoder().encode


class StreamMark(msgspec.Struct, frozen=True, gc=False):
    """The last message folded. Its timestamp tells this stream from a restored or re-created one."""

    sequence: int = 0
    stamp: int = 0  # Nanoseconds.


def statements(world: World, entries: Sequence[LogEntry], mark: StreamMark) -> Statements:
    added, removed, rewritten, indexed, charged, recharged = [], [], [], [], [], []
    for before, after in world.memory.changes():
        if after is None:
            assert before is not None
            removed.append((before.table, before.id))
        elif after.table == CHARGE:
            charged.append(columns_of(after))
            if before is not None:
                recharged.append((checksum_of(after.id), after.id))
        elif before is None:
            added.append(_columns_of_row(after))
        elif _index_of(before) == _index_of(after):
            rewritten.append((_encode(after).decode(), after.table, after.id))  # Touches no index.
        else:
            indexed.append(_columns_of_row(after))
    candidates: Statements = [
        *_in_bulk(_ADD_EVENTS, entries),
        ("DELETE FROM rows WHERE kind = ? AND id = ?", removed),
        ("UPDATE rows SET data = ? WHERE kind = ? AND id = ?", rewritten),
        *_in_bulk(_UPSERT, indexed),
        *_in_bulk(_ADD_ROWS, added),
        ("DELETE FROM charges WHERE checksum = ? AND id = ?", recharged),
        *_in_bulk(_ADD_CHARGES, charged),
        (
            "UPDATE cursor SET (position, now, watch, heard, sequence, stamp) = (?, ?, ?, ?, ?, ?)",
            [(*world.clock, mark.sequence, mark.stamp)],
        ),
    ]
    return [(sql, values) for sql, values in candidates if values]


def _in_bulk(insert: str, rows: Sequence[Sequence[Any]]) -> Statements:
    if not rows:
        return []
    bulk = min(100, _MOST_VALUES // len(rows[0]))
    marks, rest = f"({', '.join('?' * len(rows[0]))})", len(rows) - len(rows) % bulk
    bulks = [list(chain.from_iterable(rows[start : start + bulk])) for start in range(0, rest, bulk)]
    return [(insert.format(", ".join([marks] * bulk)), bulks), (insert.format(marks), rows[rest:])]


def _columns_of_row(row: Row) -> tuple[object, ...]:
    resident = int(row.is_resident)  # Python is slow to give SQLite a bool.
    return row.table, row.id, resident, row.state, row.parent, row.at, _encode(row).decode()


def _index_of(row: Row) -> tuple[bool, str, str, float]:
    return row.is_resident, row.state, row.parent, row.at
