"""Counters, from the tallies that the rules keep. Each known label value starts at zero."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple, get_args

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

from ops_bus.events.turns import ReplyKind, Tokens
from ops_console.kernel.bookkeeping import Tally
from ops_console.rules.book import INCIDENT_KINDS
from ops_console.rules.runs.endings import BOUNDS
from ops_console.rules.runs.rows import PRESUMED, REPORTED
from ops_console.rules.spend import Spend
from ops_console.store.record import Record


class Counter(NamedTuple):
    """A counter's help text, and its one label, if any, with the values that it can have."""

    help: str
    label: str = ""
    values: tuple[str, ...] = ()


# Prometheus sees no increase in a series that is born at 1, so every label value is listed.
COUNTERS = {
    "turns": Counter("Model replies of live runs, by what they held.", "kind", get_args(ReplyKind)),
    "nudges": Counter("Nudges that reached a model, from its leg, a rule or the operator."),
    "nudge_outcomes": Counter("Nudges by what followed them.", "outcome", ("worked", "ignored", "unknown")),
    "runs_ended": Counter(
        "Endings of live runs. A run that is lost and returns ends twice.", "state", (*REPORTED, *PRESUMED)
    ),
    "sightings": Counter("Reports of a finding, repeats included."),
    "findings_filed": Counter("Findings that reached the state filed."),
    "challenges_raised": Counter("Challenges opened, by agents or by two claims that disagree."),
    "incidents_raised": Counter(
        "Incidents opened, not counting repeats or imports.", "kind", tuple(INCIDENT_KINDS)
    ),
    "events_rejected": Counter("Events that changed nothing.", "cause", ("invalid", "refused", "error")),
    "tokens": Counter("Tokens of live runs, once per message.", "kind", Tokens.__struct_fields__),
    "cost_usd": Counter("Estimated US dollars of live runs. Messages without a price add nothing."),
    "reviews": Counter("Cold reviews by their ending.", "outcome", ("passed", "challenged", "not_reviewed")),
    "deliveries": Counter("Things that a destination took.", "kind", ("finding", "notice", "report")),
    "delivery_failures": Counter("Attempts that a destination did not take. Each is retried."),
    "sensor_runs": Counter("Runs of sensors by their result.", "outcome", ("ok", "failed", "lost")),
    "tasks_added": Counter("Tasks added, not counting duplicates."),
    "task_attempts": Counter(
        "Workers' attempts at tasks, by their ending.", "outcome", ("succeeded", "failed", "revoked")
    ),
    "checks": Counter("Runs of closing checks by their result.", "outcome", ("passed", "failed")),
    "hook_fires": Counter("Fires that hooks reported."),
    "label_writes": Counter(
        "Labels offered, by what came of it.", "outcome", ("written", "unchanged", "refused")
    ),
    "unwatched_seconds": Counter("Time between two ticks that came too far apart."),
}
HISTOGRAMS = {
    "leg_duration": "How long legs worked, on their own clock; for a lost one, up to its last heartbeat.",
    "handoff_duration": "Time from a handoff to the first event of the successor.",
}


def counters(record: Record) -> Iterator[Metric]:
    tallies: defaultdict[str, list[Tally]] = defaultdict(list)
    for tally in (*record.rows(Tally), *_spent(record)):
        tallies[tally.name].append(tally)
    for name, (text, label, known) in COUNTERS.items():
        values = dict.fromkeys(known if label else [""], 0.0)
        values |= {tally.labels.get(label, ""): tally.value for tally in tallies[name]}
        family = CounterMetricFamily(f"ops_{name}", text, labels=[label] if label else [])
        for value, count in values.items():
            family.add_metric([value] if label else [], count)
        yield family
    yield CounterMetricFamily("ops_events", "Events folded, ticks included.", record.clock().position)
    for name, text in HISTOGRAMS.items():
        yield _histogram(name, text, tallies)


def _spent(record: Record) -> Iterator[Tally]:
    """The nights' totals are kept anyway, so spend needs no tallies of its own."""
    nights = list(record.rows(Spend, state="night"))
    yield Tally(id="", name="cost_usd", value=sum(max(each.amount.usd, each.peak_usd) for each in nights))
    for kind in Tokens.__struct_fields__:
        count = sum(getattr(each.amount.tokens, kind) for each in nights)
        yield Tally(id="", name="tokens", labels={"kind": kind}, value=count)


def _histogram(name: str, text: str, tallies: defaultdict[str, list[Tally]]) -> Metric:
    counts = {int(tally.labels["index"]): tally.value for tally in tallies[f"{name}_bucket"]}
    edges = [*(str(float(bound)) for bound in BOUNDS[name]), "+Inf"]
    buckets = list(zip(edges, accumulate(counts.get(index, 0) for index in range(len(edges))), strict=True))
    return HistogramMetricFamily(
        f"ops_{name}_seconds", text, buckets, sum(each.value for each in tallies[f"{name}_sum"])
    )
