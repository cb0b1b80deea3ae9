"""Runs every labeller once. It writes nothing: the caller publishes the labels that the rule would accept."""

import signal
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ops_agents.intake import excerpt
from ops_bus.config.service import AuditTable
from ops_bus.events.labels import LabelGiven, LabellersRan
from ops_bus.home import Home
from ops_console.config import load_config
from ops_console.labels.labellers import ConfiguredLabeller, GeneralLabeller, Labeller, LabellerFailed
from ops_console.labels.transcript import TranscriptLabeller
from ops_console.rules.labels import Label, precedence
from ops_console.store.record import Record

_MAX_REASON = 1000


@dataclass
class LabellerCounts:
    """What one labeller did in a pass. The last four counts add up to `examined`."""

    name: str
    rank: str
    failure: str
    waiting: int  # Of those examined, how many had no known label,
    settled: int  # and how many of these it gave one.
    examined: int
    written: int
    unchanged: int
    refused: int
    skipped: int


@dataclass
class LabellingPass:
    """The labels that one pass of all the labellers would write."""

    writes: list[LabelGiven] = field(default_factory=list)
    counts: list[LabellerCounts] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)  # As they will be once the writes are applied.


def propose_labels(home: Home, table: AuditTable, record: Record, now: float) -> LabellingPass:
    """The higher ranks go first, so that no label is written only to be overwritten."""
    own = [ConfiguredLabeller(name, each, home.config.parent) for name, each in table.labellers.items()]
    labellers: list[Labeller[Any]] = [*own, TranscriptLabeller(table.transcripts), GeneralLabeller()]
    labelling = LabellingPass()
    for labeller in sorted(labellers, key=lambda each: each.rank != "specialized"):
        labelling.counts.append(_run_labeller(labeller, record, labelling, now))
    return labelling


def _run_labeller(
    labeller: Labeller[Any], record: Record, labelling: LabellingPass, now: float
) -> LabellerCounts:
    targets = list(labeller.targets(record))
    current = {each.id: labelling.labels.get(each.id) or record.get(Label, each.id) for each in targets}
    waiting = {target for target, label in current.items() if not (label and label.is_known)}
    try:
        verdicts, failure = list(labeller.judge(record, targets)), ""
    except LabellerFailed as error:
        verdicts, failure = [], excerpt(str(error), _MAX_REASON)
    outcomes: Counter[str] = Counter()
    for verdict in verdicts:
        reason, name, rank = excerpt(verdict.reason, _MAX_REASON), labeller.name, labeller.rank
        offered = Label(id=verdict.id, at=now, reason=reason, value=verdict.value, producer=name, rank=rank)
        outcome = precedence(current[verdict.id], offered)
        outcomes[outcome] += 1
        if outcome == "written":
            labelling.labels[verdict.id] = offered
            labelling.writes.append(
                LabelGiven(target=verdict.id, value=verdict.value, rank=rank, producer=name, reason=reason)
            )
    return LabellerCounts(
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


def main(folder: str, config: str) -> None:
    """Prints the labels to write and the event that closes the pass, as one JSON array."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinding ends a labeller's command too.
    home = Home(Path(folder), Path(config))
    with Record.at(home.database) as record:
        labelling = propose_labels(home, load_config(home.config).audit, record, time.time())
    failures = {each.name: each.failure for each in labelling.counts if each.failure}
    sys.stdout.buffer.write(msgspec.json.encode([*labelling.writes, LabellersRan(failures=failures)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
