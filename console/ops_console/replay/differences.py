"""The recorded history beside the replayed one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from ops_bus.config.schema import Config
from ops_bus.formatting import LOCAL, format_iso
from ops_bus.value import Value
from ops_console.replay.blind_spots import BlindSpots
from ops_console.replay.episodes import Episodes
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.loops.detectors import DETECTORS
from ops_console.rules.loops.verdicts import KIND as LOOP
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.rules.watch.nights import Night
from ops_console.store.record import Record


class Case(Value, omit_defaults=False):
    """An incident, as the replay found it or, if it did not, as it was recorded."""

    id: str
    kind: str
    run: str
    at: str | None
    reason: str
    evidence: dict[str, Any]
    label: str | None
    doubt: str = ""  # Why it could not be judged.


class Refiling(Value):
    id: str
    title: str
    severity: str
    recorded: str
    replayed: str


@dataclass
class Diff:
    events: int = 0
    kept: list[Case] = field(default_factory=list)
    gained: list[Case] = field(default_factory=list)
    lost: list[Case] = field(default_factory=list)
    unjudged: list[Case] = field(default_factory=list)
    findings: list[Refiling] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    forfeited: set[str] = field(default_factory=set)  # Ids that the policy in force endangers already.

    @property
    def endangered(self) -> list[Case]:
        """The incidents labelled `real` that would be lost, or can no longer be judged."""
        cases = (*self.lost, *self.unjudged)
        return [case for case in cases if case.label == "real" and case.id not in self.forfeited]

    @property
    def is_empty(self) -> bool:
        return not (self.gained or self.lost or self.unjudged or self.findings)


def diff_of(record: Record, scratch: Record, config: Config, blind: BlindSpots, since: float | None) -> Diff:
    diff = Diff(blind.events, caveats=list(blind.caveats(record, scratch, config)))
    recorded, replayed = Episodes(record), Episodes(scratch)
    for incident in _incidents(record, since):
        label = record.get(Label, incident.id)
        if incident.id in blind.restored:
            _judge_restored(diff, incident, label, record, config)
        elif again := replayed.counterpart(incident, recorded):
            diff.kept.append(_case(replace(again, id=incident.id), label))
        else:
            doubt = blind.doubt_about(incident, record, scratch)
            (diff.unjudged if doubt else diff.lost).append(_case(incident, label, doubt))
    for incident in _incidents(scratch, since):
        if recorded.counterpart(incident, replayed) is None:
            diff.gained.append(_case(incident, None))
    diff.findings = list(_refilings(record, scratch, since))
    return diff


def _judge_restored(
    diff: Diff, incident: Incident, label: Label | None, record: Record, config: Config
) -> None:
    """It came without the events that raised it. A loop still has its run's most extreme scores."""
    run = record.get(LoopScores, incident.run) if incident.kind == LOOP else None
    if run is None:
        doubt = "it was restored from a backup, without the events that raised it"
        diff.unjudged.append(_case(incident, label, doubt))
    elif any(
        each.fires(run.scores[each.name], config.loops) for each in DETECTORS if each.name in run.scores
    ):
        diff.kept.append(_case(incident, label))
    else:
        diff.lost.append(_case(incident, label))


def _incidents(record: Record, since: float | None) -> Iterator[Incident]:
    return (each for each in record.rows(Incident) if since is None or max(each.at, each.last_at) >= since)


def _case(incident: Incident, label: Label | None, doubt: str = "") -> Case:
    return Case(
        id=incident.id,
        kind=incident.kind,
        run=incident.run,
        at=format_iso(incident.at, LOCAL),
        reason=incident.reason,
        evidence=incident.evidence,
        label=label.value if label else None,
        doubt=doubt,
    )


def _refilings(record: Record, scratch: Record, since: float | None) -> Iterator[Refiling]:
    only_replayed = (each for each in scratch.rows(Finding) if record.get(Finding, each.id) is None)
    for findings in (record.rows(Finding), only_replayed):
        for finding in findings:
            (recorded, then), (replayed, now) = _fate(record, finding.id), _fate(scratch, finding.id)
            if recorded != replayed and (since is None or max(finding.seen_at, then, now) >= since):
                yield Refiling(
                    id=finding.id,
                    title=finding.title,
                    severity=finding.severity,
                    recorded=recorded,
                    replayed=replayed,
                )


def _fate(record: Record, finding_id: str) -> tuple[str, float]:
    """What became of a finding, and when it was filed."""
    finding = record.get(Finding, finding_id)
    if finding is None or finding.filed_at is None:
        return finding.state if finding else "not seen", 0
    night = record.get(Night, finding.night)
    if night is None:
        return "filed", finding.filed_at
    format_iso = "after" if finding.filed_at >= night.ends_at else "during"
    return f"filed {format_iso} the night of {night.date}", finding.filed_at
