"""Rows that come back from a backup. Like imported history, they alert no one and set no deadline."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from ops_bus.events.watch import RowRestored
from ops_console.kernel import Refused, Row, Sender, World, on
from ops_console.kernel.bookkeeping import Note
from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.findings.cap import allot_slots
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.findings.sightings import Gist
from ops_console.rules.incidents import Incident, LatestEpisode
from ops_console.rules.labels import Fire
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.rules.notify.rows import UNDELIVERED, Delivery, Parcel
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import OPEN, Leg, Run, Session
from ops_console.rules.schedules.sensors import SensorRun
from ops_console.rules.spend import Spend
from ops_console.rules.tasks.proposals import Proposal
from ops_console.rules.tasks.rows import LEASED, UNCLOSED, Attempt, Task, TaskKey
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.outages import Consequence
from ops_console.rules.watch.state import Gap

# What the rules never remove, and a user would miss. Labels are apart: they have a rule of their own.
RECORDS: tuple[type[Row], ...] = (
    Attempt,
    Challenge,
    Claim,
    Finding,
    Fire,
    Incident,
    Leg,
    Nudge,
    Review,
    Run,
    Sighting,
    Task,
)
# What those need to be read and reported, or to be recognised when they come again.
COMPANIONS: tuple[type[Row], ...] = (
    *(LatestEpisode, Consequence, Delivery, Gap, Gist, LoopScores, Night, Note),
    *(Parcel, Proposal, SensorRun, Revision, Session, Spend, TaskKey),
)
_RESTORED = {kind.table: kind for kind in RECORDS + COMPANIONS}

# Work in progress cannot go on in another record: for each kind, the states of such work and where it rests.
_RESTS_AS: dict[type[Row], tuple[Collection[str], str]] = {
    Run: (OPEN, "unknown"),
    Leg: (OPEN, "unknown"),
    Nudge: (("waiting",), "unknown"),
    # Any other would take in the next occurrence of its cause, and nobody would hear of that.
    Incident: (("open", "silenced", "acknowledged", "cleared"), "closed"),
    Finding: (("admitted",), "waiting"),
    Challenge: (("open", "answered"), "unanswered"),
    Review: (("pending",), "not_reviewed"),
    Task: (UNCLOSED, "blocked"),
    Attempt: (LEASED, "revoked"),
    Night: (("ended",), "acknowledged"),
    Parcel: (("new",), "kept"),
    Delivery: (UNDELIVERED, "cancelled"),
    SensorRun: (("running",), "lost"),
}


def row_of(event: RowRestored) -> Row:
    if event.kind not in _RESTORED:
        raise Refused(f"rows of kind {event.kind!r} are not restored")
    try:
        return msgspec.json.decode(event.data, type=_RESTORED[event.kind])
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
    in_progress, state = _RESTS_AS.get(type(row), ((), ""))
    if row.state in in_progress:
        why = row.reason if isinstance(row, Incident) else f"restored from a backup, where it was {row.state}"
        row = replace(row, state=state, reason=why)
    return replace(row, due=None, due_at=None)
