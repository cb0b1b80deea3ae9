"""Whether anything but routine has been committed since a bookmark. Heartbeats and turns never pause."""

import json
from collections.abc import Collection
from typing import NamedTuple

from ops_bus.events.codec import tag_of
from ops_bus.events.runs import ToolUsed, TurnTaken, UsageReported
from ops_console.kernel.bookkeeping import Note
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.store.pulses import PERIODIC
from ops_console.store.record import Record

_ROUTINE = (*PERIODIC, *map(tag_of, (TurnTaken, ToolUsed, UsageReported)))
# What the rules add when a routine event has consequences. Each change of state leaves a note.
_VERDICTS = (Note.table, Incident.table, InboxMessage.table)
# The `+` keeps SQLite to the few rows after the bookmark, and off an index of all rows by kind.
_ANY_NEWS = """
    SELECT EXISTS (
        SELECT 1 FROM events WHERE position > :position AND (
            type NOT IN (SELECT value FROM json_each(:routine))
            OR +run IN (SELECT value FROM json_each(:runs))
        )
    ) OR EXISTS (SELECT 1 FROM rows WHERE rowid > :row AND +kind IN (SELECT value FROM json_each(:verdicts)))
"""


class Bookmark(NamedTuple):
    """The ends of the log and of the rows at one moment."""

    position: int = 0
    row: int = 0


def bookmark(record: Record) -> Bookmark:
    row = record.scalar("SELECT coalesce(max(rowid), 0) FROM rows")
    return Bookmark(record.clock().position, row)


def has_news(record: Record, since: Bookmark, runs_in_view: Collection[str]) -> bool:
    lists = {"routine": _ROUTINE, "verdicts": _VERDICTS, "runs": list(runs_in_view)}
    values = since._asdict() | {name: json.dumps(each) for name, each in lists.items()}
    return bool(record.connection.execute(_ANY_NEWS, values).fetchone()[0])
