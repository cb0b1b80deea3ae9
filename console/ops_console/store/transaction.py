"""What one commit writes: the events, the rows that they changed, and the cursor."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec

from ops_console.kernel import Row, World
from ops_console.kernel.fold import LogEntry
from ops_console.store.charge_columns import CHARGE, checksum_of, columns_of

Statements = list[tuple[str, Sequence[Sequence[Any]]]]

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
    removed, rewritten, indexed, charged, recharged = [], [], [], [], []
    for before, after in world.memory.changes():
        if after is None:
            assert before is not None
            removed.append((before.table, before.id))
        elif after.table == CHARGE:
            charged.append(columns_of(after))
            if before is not None:
                recharged.append((checksum_of(after.id), after.id))
        elif before is not None and _index_of(before) == _index_of(after):
            rewritten.append((_encode(after).decode(), after.table, after.id))  # Touches no index.
        else:
            indexed.append((after.table, after.id, *_index_of(after), _encode(after).decode()))
    candidates: Statements = [
        *_in_bulk("INSERT INTO events VALUES {}", entries),
        ("DELETE FROM rows WHERE kind = ? AND id = ?", removed),
        ("UPDATE rows SET data = ? WHERE kind = ? AND id = ?", rewritten),
        *_in_bulk(_UPSERT, indexed),
        ("DELETE FROM charges WHERE checksum = ? AND id = ?", recharged),
        *_in_bulk("INSERT INTO charges VALUES {}", charged),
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


def _index_of(row: Row) -> tuple[int, str, str, float]:
    return int(row.is_resident), row.state, row.parent, row.at  # SQLite is given a bool more slowly.
