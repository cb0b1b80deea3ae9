"""Rows that come back from a backup. Like imported history, they alert no one and set no deadline."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from ops_bus.events.audits import RowRestored
from ops_bus.subjects import Sender
from ops_console.rules.delivery.rows import UNDELIVERED
from ops_console.rules.findings.cap import allot_slots
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.kernel import Refused, Row, World, on
from ops_console.rules.kernel.book import row_kinds
from ops_console.rules.nights import Night
from ops_console.rules.runs.rows import OPEN
from ops_console.rules.tasks.rows import UNCLOSED

# What the rules never remove, and a user would miss. Labels are apart: they have a rule of their own.
RECORDS = (
    *("run", "leg", "nudge", "incident", "fire"),
    *("finding", "sighting", "challenge", "claim", "review", "task", "attempt"),
)
# What those need to be read and reported, or to be recognised when they come again.
COMPANIONS = (
    *("cause", "consequence", "gist", "loop_scores", "note", "revision", "session", "task_key", "proposal"),
    *("night", "gap", "spend", "parcel", "delivery", "reading"),
)

# Work in progress cannot go on in another record: by table, the states of such work and where it rests.
_RESTS_AS: dict[str, tuple[Collection[str], str]] = {
    "run": (OPEN, "unknown"),
    "leg": (OPEN, "unknown"),
    "nudge": (("waiting",), "unknown"),
    # Any other would take in the next occurrence of its cause, and nobody would hear of that.
    "incident": (("open", "silenced", "acknowledged", "cleared"), "closed"),
    "finding": (("admitted",), "waiting"),
    "challenge": (("open", "answered"), "unanswered"),
    "review": (("pending",), "not_reviewed"),
    "task": (UNCLOSED, "blocked"),
    "attempt": (("leased", "working", "settling", "finishing"), "revoked"),
    "night": (("ended",), "acknowledged"),
    "parcel": (("new",), "kept"),
    "delivery": (UNDELIVERED, "cancelled"),
    "reading": (("running",), "lost"),
}


def kinds_of(tables: tuple[str, ...]) -> list[type[Row]]:
    return [kind for table, kind in sorted(row_kinds().items()) if table in tables]


def row_of(event: RowRestored) -> Row:
    if event.kind not in RECORDS + COMPANIONS or event.kind not in row_kinds():
        raise Refused(f"rows of kind {event.kind!r} are not restored")
    try:
        return msgspec.json.decode(event.data, type=row_kinds()[event.kind])
    except msgspec.DecodeError as error:
        raise Refused(f"not a {event.kind}: {error}") from error


def may_return(row: Row) -> bool:
    """A home has a current night of its own."""
    return not (isinstance(row, Night) and row.is_open)


@on(RowRestored)
def restore_row(world: World, event: RowRestored, sender: Sender) -> None:
    row = _at_rest(row_of(event))
    if may_return(row) and world.get(type(row), row.id) is None:
        world.memory.set_quietly(type(row), row.id, None, row)
        if isinstance(row, Finding):
            allot_slots(world)


def _at_rest(row: Row) -> Row:
    in_progress, state = _RESTS_AS.get(row.table, ((), ""))
    if row.state in in_progress:
        why = row.reason if isinstance(row, Incident) else f"restored from a backup, where it was {row.state}"
        row = replace(row, state=state, reason=why)
    return replace(row, due=None, due_at=None)
