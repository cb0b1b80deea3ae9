"""The contract of a labeller, the built-in one for incidents, and the one that runs a configured command."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from math import inf
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from ops_agents import process
from ops_agents.bounded import checked_json, numbered_lines
from ops_agents.legs.joining import detached
from ops_bus.config.service import LabellerTable
from ops_bus.events.labels import FireOutcome, IncidentVerdict, Rank
from ops_bus.value import Value
from ops_console.queries.incidents import target_view
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import FIRE_OUTCOMES, INCIDENT_VERDICTS, Fire
from ops_console.rules.loops.verdicts import GRACE, LoopScores
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import Leg, Run
from ops_console.store.record import Record

Target = TypeVar("Target", bound=Incident | Fire)

Judgement = tuple[IncidentVerdict, str] | None  # None: it is too early to say.

MAX_OUTPUT_BYTES = 256 * 2**20  # A first pass judges all of history.


class LabellerVerdict(Value):
    """The label that a labeller offers for the incident or fire with this id."""

    id: str
    value: IncidentVerdict | FireOutcome
    reason: str = ""


class LabellerFailed(Exception):
    """A labeller could not finish. None of its verdicts count, and the other labellers go on."""


class Labeller(Protocol[Target]):
    """Judges incidents or fires."""

    name: str
    rank: Rank

    def targets(self, record: Record) -> Iterator[Target]:
        """Yields every incident or fire within its scope, labelled or not."""

    def judge(self, record: Record, targets: Sequence[Target]) -> Iterator[LabellerVerdict]:
        """Yields at most one verdict for each target; one without keeps its label. Raises LabellerFailed."""


class GeneralLabeller:
    """Judges an incident by what happened next: did the leg return, did the nudge work?"""

    name = "general"
    rank: Rank = "auto"

    def targets(self, record: Record) -> Iterator[Incident]:
        """Leaves out imported incidents: no one was told of them, so nothing followed."""
        for incident in record.rows(Incident):
            if incident.kind in _JUDGES and (run := record.get(Run, incident.run)) and not run.imported:
                yield incident

    def judge(self, record: Record, targets: Sequence[Incident]) -> Iterator[LabellerVerdict]:
        for incident in targets:
            run = record.get(Run, incident.run)
            if run and (judgement := _JUDGES[incident.kind](record, incident, run)):
                yield LabellerVerdict(id=incident.id, value=judgement[0], reason=judgement[1])


class ConfiguredLabeller:
    """Runs the command of one `[audit.labellers]` table, and checks what it prints."""

    def __init__(self, name: str, table: LabellerTable, folder: Path) -> None:
        self.name = name
        self.rank: Rank = table.rank
        self._table = table
        self._folder = folder

    def targets(self, record: Record) -> Iterator[Incident | Fire]:
        only = self._table.only
        if self._table.labels == "fires":
            return (fire for fire in record.rows(Fire) if not only or fire.hook in only)
        return (incident for incident in record.rows(Incident) if not only or incident.kind in only)

    def judge(self, record: Record, targets: Sequence[Incident | Fire]) -> Iterator[LabellerVerdict]:
        if not targets:
            return
        lines = (msgspec.json.encode(target_view(record, each)) + b"\n" for each in targets)
        result = asyncio.run(
            process.run(
                self._table.command,
                timeout=self._table.timeout,
                stdin=b"".join(lines),
                cwd=self._folder,
                env=detached(),
                limit=MAX_OUTPUT_BYTES,
            )
        )
        if result.error:
            raise LabellerFailed(result.error)
        yield from self._verdicts(result.output, {target.id for target in targets})

    def _verdicts(self, output: bytes, asked: set[str]) -> Iterator[LabellerVerdict]:
        values = FIRE_OUTCOMES if self._table.labels == "fires" else INCIDENT_VERDICTS
        for number, line in numbered_lines(BytesIO(output), MAX_OUTPUT_BYTES):
            try:
                verdict = msgspec.json.decode(checked_json(line), type=LabellerVerdict)
                if verdict.id not in asked:
                    raise ValueError(f"{verdict.id} was not given, or came twice")
                if verdict.value not in values:
                    raise ValueError(f"the value must be one of {', '.join(values)}")
            except (msgspec.DecodeError, ValueError) as error:
                raise LabellerFailed(f"line {number} of its output: {error}") from error
            asked.remove(verdict.id)
            yield verdict


def _did_it_return(record: Record, incident: Incident, run: Run) -> Judgement:
    leg = record.get(Leg, incident.key)
    if leg is None:
        return None
    if leg.state == incident.kind and incident.cleared_at is None:
        return "real", f"nothing was heard after leg {leg.number} fell silent"
    if incident.kind == "lost":
        return "false_positive", "the leg was heard from again"
    return "false_positive", "the successor started after all"


def _was_it_nudged_in_vain(record: Record, incident: Incident, run: Run) -> Judgement:
    if any(nudge.state == "ignored" for nudge in record.rows(Nudge, parent=run.id)):
        return "real", "the nudge did not work: the agent stayed silent"
    return "unknown", "no nudge was ignored, so the silence may have been meant"


def _did_it_need_help(record: Record, incident: Incident, run: Run) -> Judgement:
    if incident.cleared_at is None:
        return None
    if _nudges_between(record, run, incident.at, incident.cleared_at):
        return "real", "the leg stood still until it was nudged"
    leg = record.get(Leg, incident.key)
    if leg and leg.state in (*BAD_ENDINGS, "stopped") and (leg.ended_at or 0) <= incident.cleared_at:
        return "real", f"the leg never went on, and ended {leg.state}"
    return "false_positive", "the leg went on by itself"


def _did_the_loop_end(record: Record, incident: Incident, run: Run) -> Judgement:
    if run.is_open:
        return None
    scores = record.get(LoopScores, run.id)
    went_on = scores is not None and scores.sightings > GRACE
    if run.state != "done" and went_on:
        return "real", f"it looped on, and ended {run.state}"
    if run.state != "done":
        return "unknown", f"it ended {run.state}"
    if not went_on and any(each.state == "worked" for each in _nudges_between(record, run, incident.at)):
        return "real", "the nudge worked: the repeating stopped, and the run finished"
    return "unknown", "the run finished, and no nudge is known to have helped"


def _nudges_between(record: Record, run: Run, since: float, until: float = inf) -> list[Nudge]:
    nudges = record.rows(Nudge, parent=run.id, since=since)
    return [each for each in nudges if each.by != "leg" and each.at <= until]


_JUDGES: dict[str, Callable[[Record, Incident, Run], Judgement]] = {
    "lost": _did_it_return,
    "handoff_dropped": _did_it_return,
    "silent_stop": _was_it_nudged_in_vain,
    "no_progress": _did_it_need_help,
    "loop": _did_the_loop_end,
}
