"""What the watch could not see, so that "found nothing" is never mistaken for "was not looking"."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from ops_bus.formatting import (
    DAY,
    counted,
    format_ago,
    format_clock,
    format_day,
    format_day_clock,
    format_duration,
)
from ops_console.kernel.bookkeeping import OutboxProgress, Rejection
from ops_console.queries.challenges import target_of
from ops_console.queries.nights import NightSpan
from ops_console.queries.watch import NOT_BEGUN, OFF, unwatched, watch_state
from ops_console.report.model import BlindSpot, BlindSpotKind
from ops_console.rules.challenges.rows import Review
from ops_console.rules.findings.rows import GONE
from ops_console.rules.incidents import Incident
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import MissedRun
from ops_console.rules.watch.state import is_watching
from ops_console.store.record import Record

_MAX_GAPS = 5


def blind_spots(
    record: Record, span: NightSpan, now: float, runs: Sequence[Run], is_period: bool
) -> list[BlindSpot]:
    live = [run for run in runs if not run.imported]
    found: dict[BlindSpotKind, Iterator[str]] = {
        "not_watching": _gaps(record, span, now, is_period),
        "events_missing": _missing_events(record, span),
        "events_rejected": _rejections(record, span),
        "did_not_run": _missing_runs(record, span, now, runs, is_period),
        "no_input": chain(_unseen_endings(live), _idle_detectors(record, live)),
        "not_reviewed": _unreviewed(record, span),
    }
    return [BlindSpot(kind=kind, text=text) for kind, texts in found.items() for text in texts]


def hooks_that_are_off() -> list[BlindSpot]:
    """As they are now. Nothing records since when."""
    from ops_console.queries.hooks import faults_of_hooks  # Slow: it imports every CLI.

    return [
        BlindSpot(kind="hooks_off", text=f"{cli} is attached, but is not watched now: {found}; {remedy}")
        for cli, found, remedy in faults_of_hooks()
    ]


def _gaps(record: Record, span: NightSpan, now: float, is_period: bool) -> Iterator[str]:
    zone = record.policy().night.zone
    watch = watch_state(record)
    longest_first = sorted(unwatched(record, span, now), key=lambda gap: gap.since - gap.until)
    for since, until, why in sorted(longest_first[:_MAX_GAPS]):
        if why == NOT_BEGUN and watch:
            began = f"{format_clock(watch.at, zone)} on {format_day(watch.at, zone)}"
            yield f"not watching until the watch first ran, at {began}"
        else:
            began = (format_day_clock if is_period else format_clock)(since, zone)
            text = f"not watching for {format_duration(until - since)} from {began}"
            yield text if why == "not watching" else f"{text}: {why}"
    if rest := longest_first[_MAX_GAPS:]:
        total = format_duration(sum(until - since for since, until, _ in rest))
        yield f"not watching for another {total}, in {counted(len(rest), 'shorter gap')}"
    if watch and watch.ticked_at >= span.ends_at and not is_watching(watch, now):
        # What needs you may be stale.
        yield f"not watching now, since {format_ago(watch.ticked_at, now)}: {OFF}"


def _missing_events(record: Record, span: NightSpan) -> Iterator[str]:
    """Events are numbered in their outbox file, so one that is lost shows once a later one has come."""
    missing: Counter[str] = Counter()
    for source in record.rows(OutboxProgress, since=span.began_at, until=span.ends_at):
        sender = source.id.partition("/")[0].replace(".", " ")
        missing[sender] += sum(after[0] - before[1] for before, after in pairwise([(0, 0), *source.ranges]))
    for sender, count in (+missing).most_common():
        yield f"{counted(count, 'event')} from {sender} never arrived"
    for incident in record.rows(Incident, since=span.began_at, until=span.ends_at):
        if incident.kind == "blind_spot":  # The stream itself lost events.
            yield incident.reason


def _rejections(record: Record, span: NightSpan) -> Iterator[str]:
    """A refusal of the operator's own command was shown to them at the time, unless an import was queued."""
    by_sender = defaultdict(list)
    for rejection in record.rows(Rejection, since=span.began_at, until=span.ends_at):
        sender = rejection.subject.removeprefix("ops.log.").replace(".", " ")
        was_shown = rejection.state == "refused" and sender.startswith("operator")
        if not was_shown or rejection.type == "turn_imported":
            by_sender[sender].append(rejection.reason)
    for sender, reasons in by_sender.items():
        yield f"{counted(len(reasons), 'event')} from {sender} set aside; the latest: {reasons[-1]}"


def _missing_runs(
    record: Record, span: NightSpan, now: float, runs: Sequence[Run], is_period: bool
) -> Iterator[str]:
    absences = record.rows(MissedRun, since=span.began_at, until=span.ends_at)
    counts: Counter[str] = Counter()
    scopes: defaultdict[str, set[str]] = defaultdict(set)
    for absence in absences:
        counts[absence.agent] += 1
        scopes[absence.agent].add(absence.scope or "")
    for agent, count in sorted(counts.items()):
        named = scopes[agent] - {""}
        where = f"{', some' * ('' in scopes[agent])} in {_named(named)}" if named else ""
        yield f"{agent} missed {counted(count, 'scheduled run')}{where}"
    before = record.rows(Run, since=span.began_at - DAY, until=span.began_at)
    scheduled = {name for name, table in record.policy().agents.items() if table.is_scheduled}
    silent = {run.agent for run in before if not run.imported} - {run.agent for run in runs} - scheduled
    if silent and is_period:
        yield f"ran the day before this period, but not in it: {_named(silent)}"
    elif silent:
        verdict = "not this one" if now >= span.ends_at else "not yet this one"
        yield f"ran the night before, but {verdict}: {_named(silent)}"


def _unseen_endings(runs: Sequence[Run]) -> Iterator[str]:
    by_agent = defaultdict(list)
    for run in runs:
        if run.state == "unknown":
            by_agent[run.agent].append(run)
    for agent, unseen in sorted(by_agent.items()):
        latest = max(unseen, key=lambda run: run.at)
        yield f"{counted(len(unseen), 'run')} of {agent} ended unknown; the latest: {latest.reason}"


def _idle_detectors(record: Record, runs: Sequence[Run]) -> Iterator[str]:
    """Names an agent only if none of its runs gave the detector anything."""
    agents = {run.agent for run in runs}
    scored = {run.agent for run in runs if (each := record.get(LoopScores, run.id)) and each.scores}
    fed = {
        "no turns reported, so empty replies went unseen": {run.agent for run in runs if run.turns},
        "nothing for the loop detectors to score": scored,
        "no usage reported, so spend went uncounted": {
            run.agent for run in runs if run.tokens.input or run.tokens.output
        },
    }
    if silent := agents.difference(*fed.values()):
        yield f"no turns, tool calls or usage reported, so only the ending was seen: {_named(silent)}"
    for lack, with_input in fed.items():
        if without := agents - silent - with_input:
            yield f"{lack}: {_named(without)}"


def _unreviewed(record: Record, span: NightSpan) -> Iterator[str]:
    """Counts only the statements that still stand as they were sent for review."""
    reviews = record.rows(Review, state="not_reviewed", since=span.began_at, until=span.ends_at)
    if missed := [review for review in reviews if _still_stands(record, review)]:
        yield f"{counted(len(missed), 'review')} gave no verdict; the latest: {missed[-1].reason}"


def _still_stands(record: Record, review: Review) -> bool:
    target = target_of(record, review)
    return target is not None and target.revision == review.revision and target.state not in GONE


def _named(agents: set[str]) -> str:
    return ", ".join(sorted(agents))
