"""One pass of every labeller. It only proposes: the caller publishes what the rule would accept."""

from collections import Counter
from dataclasses import dataclass, field

from ops_agents.intake import excerpt
from ops_bus.config.audit import AuditTable
from ops_bus.events.labels import LabelGiven
from ops_bus.home import Home
from ops_console.labels.labellers import Labeller, LabellerFailed
from ops_console.labels.labellers.configured import ConfiguredLabeller
from ops_console.labels.labellers.general import GeneralLabeller
from ops_console.labels.labellers.transcript import TranscriptLabeller
from ops_console.rules.labels import Label, precedence
from ops_console.store.record import Record

_MAX_REASON = 1000


@dataclass
class Turnout:
    """What came of one labeller. The last four counts add up to `examined`."""

    name: str
    rank: str
    failure: str = ""
    waiting: int = 0  # Of those examined, how many had no known label,
    settled: int = 0  # and how many of these it gave one.
    examined: int = 0
    written: int = 0
    unchanged: int = 0
    refused: int = 0
    skipped: int = 0


@dataclass
class Proposal:
    writes: list[LabelGiven] = field(default_factory=list)
    turnouts: list[Turnout] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)  # As they stand once the writes are applied.


def propose_labels(home: Home, table: AuditTable, record: Record, now: float) -> Proposal:
    """The higher ranks go first, so that no label is written only to be overwritten."""
    own = [ConfiguredLabeller(name, each, home.config.parent) for name, each in table.labellers.items()]
    labellers: list[Labeller] = [*own, TranscriptLabeller(table.transcripts), GeneralLabeller()]
    proposal = Proposal()
    for labeller in sorted(labellers, key=lambda each: each.rank != "specialized"):
        proposal.turnouts.append(_consult(labeller, record, proposal, now))
    return proposal


def _consult(labeller: Labeller, record: Record, proposal: Proposal, now: float) -> Turnout:
    targets = list(labeller.targets(record))
    standing = {each.id: proposal.labels.get(each.id) or record.get(Label, each.id) for each in targets}
    waiting = {target for target, label in standing.items() if not (label and label.is_known)}
    try:
        verdicts, failure = list(labeller.judge(record, targets)), ""
    except LabellerFailed as error:
        verdicts, failure = [], excerpt(str(error), _MAX_REASON)
    outcomes: Counter[str] = Counter()
    for verdict in verdicts:
        reason, name, rank = excerpt(verdict.reason, _MAX_REASON), labeller.name, labeller.rank
        offered = Label(id=verdict.id, at=now, reason=reason, value=verdict.value, producer=name, rank=rank)
        outcome = precedence(standing[verdict.id], offered).outcome
        outcomes[outcome] += 1
        if outcome == "written":
            proposal.labels[verdict.id] = offered
            proposal.writes.append(
                LabelGiven(target=verdict.id, value=verdict.value, rank=rank, producer=name, reason=reason)
            )
    return Turnout(
        labeller.name,
        labeller.rank,
        failure,
        waiting=len(waiting),
        settled=sum(each.id in waiting and each.value != "unknown" for each in verdicts),
        examined=len(targets),
        written=outcomes["written"],
        unchanged=outcomes["unchanged"],
        refused=outcomes["refused"],
        skipped=len(targets) - len(verdicts),
    )
