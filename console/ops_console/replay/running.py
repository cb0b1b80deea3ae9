"""Runs the real rules over the whole log, in a temporary record. No effect runs; the home is only read."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from math import inf
from typing import Any

from msgspec.structs import replace

from ops_bus.config.file import with_local_timezone
from ops_bus.config.schema import Config, config_from, policy_of
from ops_bus.formatting import LOCAL, format_iso
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_bus.value import Value
from ops_console.kernel import World
from ops_console.kernel.bookkeeping import Policy
from ops_console.kernel.fold import fold_entry
from ops_console.replay.blind_spots import BlindSpots
from ops_console.replay.idling import next_deadlines, pass_over
from ops_console.rules.book import BOOK
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident, LatestEpisode
from ops_console.rules.labels import Label
from ops_console.rules.loops.detectors import DETECTORS
from ops_console.rules.loops.verdicts import LOOP, LoopScores
from ops_console.rules.watch.nights import Night
from ops_console.store.files import temporary_record
from ops_console.store.pulses import thinned_log
from ops_console.store.record import Record

Progress = Callable[[int, int], None]  # The position reached, and the last one.

_EVENTS_PER_REPORT = 1000
_EVENTS_PER_COMMIT = 10_000


class _ReplayedWorld(World):
    is_shown = False

    def load_policy(self) -> None:
        """Keeps the recorded sensors, workers and checks, since the bids in the log fit no others."""
        super().load_policy()
        applied, tried = self.get(Policy, "policy"), self.policy
        then = config_from(applied.settings if applied else {})
        sensors = {
            name: replace(table, incident_after=tried.sensors.get(name, table).incident_after)
            for name, table in then.sensors.items()
        }
        self.policy = replace(tried, sensors=sensors, workers=then.workers, checks=then.checks)

    def count(self, name: str, by: float = 1, /, **labels: str) -> None:
        """No rule reads a metric, and keeping them is a quarter of all the rows that a fold changes."""


class ComparedIncident(Value, omit_defaults=False):
    """An incident, as the replay found it or, if it did not, as it was recorded."""

    id: str
    kind: str
    run: str
    at: str | None
    reason: str
    evidence: dict[str, Any]
    label: str | None
    doubt: str = ""  # Why it could not be judged.


class ComparedFinding(Value):
    """A finding that the replay filed otherwise than the record did."""

    id: str
    title: str
    severity: str
    recorded: str
    replayed: str


@dataclass
class Diff:
    """The result of a replay: incidents by what became of them, and the findings that differ."""

    events: int = 0
    kept: list[ComparedIncident] = field(default_factory=list)
    gained: list[ComparedIncident] = field(default_factory=list)
    lost: list[ComparedIncident] = field(default_factory=list)
    unjudged: list[ComparedIncident] = field(default_factory=list)
    findings: list[ComparedFinding] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    forfeited: set[str] = field(default_factory=set)  # Ids that the policy in force endangers already.

    @property
    def endangered(self) -> list[ComparedIncident]:
        """The incidents labelled `real` that would be lost, or can no longer be judged."""
        cases = (*self.lost, *self.unjudged)
        return [case for case in cases if case.label == "real" and case.id not in self.forfeited]

    @property
    def is_empty(self) -> bool:
        return not (self.gained or self.lost or self.unjudged or self.findings)


class _Episodes:
    """Matches the incidents of one record with those of another.

    An id holds the number of its episode. A threshold that drops the first episode of a cause gives that id
    to the second, so the same id is not always the same incident: the times decide.
    """

    def __init__(self, record: Record) -> None:
        self._record = record
        self._of = lru_cache(maxsize=256)(self._read)

    def counterpart(self, incident: Incident, source: "_Episodes") -> Incident | None:
        """The episode here that held while `incident`, which is one of `source`'s, did."""
        same = self._record.get(Incident, incident.id)
        if same and _overlap(same, incident):
            return same
        ours, theirs = (each._of(incident.kind, incident.key) for each in (self, source))
        if incident.run and len(ours) == len(theirs) == 1:
            return ours[0]  # Of one run or leg, whenever it was noticed.
        begun = bisect_right(ours, _end_of(incident), key=lambda each: each.at)
        return ours[begun - 1] if begun and _overlap(ours[begun - 1], incident) else None

    def _read(self, kind: str, key: str) -> list[Incident]:
        cause = self._record.get(LatestEpisode, content_id("i", kind, key))
        ids = (content_id("i", kind, key, number + 1) for number in range(cause.episode if cause else 0))
        found = filter(None, (self._record.get(Incident, each) for each in ids))
        return sorted(found, key=lambda each: each.at)


def try_config(
    home: Home, config: Config, *, since: float | None = None, on_progress: Progress | None = None
) -> Diff:
    """Returns what would have been different with this config in force from the start."""
    with Record.at(home.database) as record:
        policy = config_from(policy_of(with_local_timezone(config)))  # As the live rules would get it.
        return replay(record, policy, since=since, on_progress=on_progress)


def check_policy(home: Home, config: Config, *, on_progress: Progress | None = None) -> Diff:
    """Tries a config before it is applied. What the policy in force loses too is not held against it.

    Otherwise one forced change, or one restore, would make every later change need forcing.
    """
    diff = try_config(home, config, on_progress=on_progress)
    if diff.endangered:
        with Record.at(home.database) as record:
            in_force = replay(record, record.policy(), on_progress=on_progress)
        diff.forfeited = {case.id for case in diff.endangered} & {case.id for case in in_force.endangered}
    return diff


def replay(
    record: Record, config: Config, *, since: float | None = None, on_progress: Progress | None = None
) -> Diff:
    """`since` narrows the report. The fold always starts at the beginning, since state does."""
    with record.snapshot(), temporary_record() as scratch:
        world = _ReplayedWorld(BOOK, scratch, scratch.clock(), overriding=config)
        blind_spots, last = BlindSpots(record, scratch, config), record.clock().position
        for number, (entry, skipped) in enumerate(thinned_log(record, lambda: next_deadlines(world))):
            if on_progress and number % _EVENTS_PER_REPORT == 0:
                on_progress(world.position, last)
            if skipped:
                blind_spots.events += skipped
                pass_over(world, entry)
            else:
                blind_spots.inspect(entry, world)
                fold_entry(world, entry)
            if number % _EVENTS_PER_COMMIT == 0:
                scratch.commit(world)
        scratch.commit(world)
        return _diff_of(record, scratch, config, blind_spots, since)


def _diff_of(record: Record, scratch: Record, config: Config, blind: BlindSpots, since: float | None) -> Diff:
    diff = Diff(blind.events, caveats=list(blind.caveats()))
    recorded, replayed = _Episodes(record), _Episodes(scratch)
    for incident in _incidents(record, since):
        label = record.get(Label, incident.id)
        if incident.id in blind.restored:
            _judge_restored(diff, incident, label, record, config)
        elif again := replayed.counterpart(incident, recorded):
            diff.kept.append(_compared(replace(again, id=incident.id), label))
        else:
            doubt = blind.doubt_about(incident)
            (diff.unjudged if doubt else diff.lost).append(_compared(incident, label, doubt))
    for incident in _incidents(scratch, since):
        if recorded.counterpart(incident, replayed) is None:
            diff.gained.append(_compared(incident, None))
    diff.findings = list(_changed_findings(record, scratch, since))
    return diff


def _judge_restored(
    diff: Diff, incident: Incident, label: Label | None, record: Record, config: Config
) -> None:
    """A restored incident has no events to replay. Only a loop can be judged, by its run's stored scores."""
    loop = record.get(LoopScores, incident.run) if incident.kind == LOOP.name else None
    loops = config.loops_of(incident.agent)
    if loop is None:
        doubt = "it was restored from a backup, without the events that raised it"
        diff.unjudged.append(_compared(incident, label, doubt))
    elif any(each.fires(loop.scores[each.name], loops) for each in DETECTORS if each.name in loop.scores):
        diff.kept.append(_compared(incident, label))
    else:
        diff.lost.append(_compared(incident, label))


def _incidents(record: Record, since: float | None) -> Iterator[Incident]:
    return (each for each in record.rows(Incident) if since is None or max(each.at, each.last_at) >= since)


def _compared(incident: Incident, label: Label | None, doubt: str = "") -> ComparedIncident:
    return ComparedIncident(
        id=incident.id,
        kind=incident.kind,
        run=incident.run,
        at=format_iso(incident.at, LOCAL),
        reason=incident.reason,
        evidence=incident.evidence,
        label=label.value if label else None,
        doubt=doubt,
    )


def _changed_findings(record: Record, scratch: Record, since: float | None) -> Iterator[ComparedFinding]:
    only_replayed = (each for each in scratch.rows(Finding) if record.get(Finding, each.id) is None)
    for finding in chain(record.rows(Finding), only_replayed):
        (recorded, then), (replayed, now) = _fate(record, finding.id), _fate(scratch, finding.id)
        if recorded != replayed and (since is None or max(finding.seen_at, then, now) >= since):
            yield ComparedFinding(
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
    when = "after" if finding.filed_at >= night.ends_at else "during"
    return f"filed {when} the night of {night.date}", finding.filed_at


def _overlap(one: Incident, other: Incident) -> bool:
    return one.at <= _end_of(other) and other.at <= _end_of(one)


def _end_of(incident: Incident) -> float:
    if incident.cleared_at is not None:
        return max(incident.cleared_at, incident.at)
    return max(incident.last_at, incident.at) if incident.state == "closed" else inf
