"""The Prometheus endpoint.

The service serves these at `/metrics` on `metrics.listen`, with the usual `ops_process_*` metrics. Counters
are read from the record, so they survive a restart, and are absent while it cannot be read.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from ops_bus.config.schema import Config
from ops_bus.config.service import host_and_port, http_url
from ops_bus.events.turns import ReplyKind, Tokens
from ops_bus.home import Home
from ops_bus.recovery import Trouble
from ops_console.health import Health
from ops_console.kernel import Row
from ops_console.kernel.bookkeeping import Tally
from ops_console.queries.needs import needs_you
from ops_console.queries.nights import open_night, spend_of
from ops_console.queries.views import states_of
from ops_console.queries.watch import config_trouble, why_unknown
from ops_console.rules.book import INCIDENT_KINDS
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.notify.rows import Destination
from ops_console.rules.runs.endings import BOUNDS
from ops_console.rules.runs.rows import ALIVE, PRESUMED, REPORTED, RUN_STATES, Leg, Run
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.spend import Spend
from ops_console.rules.tasks.rows import Task
from ops_console.store.errors import RECORD_ERRORS
from ops_console.store.record import Record

HISTOGRAMS = {
    "leg_duration": "How long legs worked, on their own clock; for a lost one, up to its last heartbeat.",
    "handoff_duration": "Time from a handoff to the next leg's first event.",
}

MAX_AGENTS = 20


class Counter(NamedTuple):
    """A counter's help text, and its one label, if any, with the values that it can have."""

    help: str
    label: str = ""
    values: tuple[str, ...] = ()


# Prometheus sees no increase in a series that is born at 1, so every label value is listed.
COUNTERS = {
    "turns": Counter("Model replies of live runs, by what they held.", "kind", get_args(ReplyKind)),
    "nudges": Counter("Nudges that reached a model, from its leg, a rule or the operator."),
    "nudge_outcomes": Counter(
        "Nudges by what followed; worked means that the model answered.",
        "outcome",
        ("worked", "ignored", "unknown"),
    ),
    "runs_ended": Counter(
        "Endings of live runs. A run that is lost and returns ends twice.", "state", (*REPORTED, *PRESUMED)
    ),
    "tries_failed": Counter(
        "Failed tries that were to be retried. The last try counts as an ending.",
        "trouble",
        get_args(Trouble),
    ),
    "sightings": Counter("Reports of a finding, repeats included."),
    "findings_filed": Counter("Findings that reached the state filed."),
    "challenges_raised": Counter("Challenges opened, by agents or by two claims that disagree."),
    "incidents_raised": Counter(
        "Incidents opened, not counting repeats or imports.", "kind", tuple(INCIDENT_KINDS)
    ),
    "events_rejected": Counter("Events that were set aside.", "cause", ("invalid", "refused", "error")),
    "tokens": Counter("Tokens of live runs, once per message.", "kind", Tokens.__struct_fields__),
    "cost_usd": Counter("Estimated US dollars of live runs. Messages without a price add nothing."),
    "reviews": Counter("Reviews by their result.", "outcome", ("passed", "challenged", "not_reviewed")),
    "deliveries": Counter("Deliveries that a destination accepted.", "kind", ("finding", "notice", "report")),
    "delivery_failures": Counter("Deliveries that failed. Each is retried."),
    "sensor_runs": Counter("Runs of sensors by their result.", "outcome", ("ok", "failed", "lost")),
    "tasks_added": Counter("Tasks added, not counting duplicates."),
    "task_attempts": Counter(
        "Workers' attempts at tasks, by their ending.", "outcome", ("succeeded", "failed", "revoked")
    ),
    "checks": Counter("Runs of closing checks by their result.", "outcome", ("passed", "failed")),
    "hook_fires": Counter("Times that a hook of yours reported a warning or a block."),
    "label_writes": Counter(
        "Attempts to write a label, by their result.", "outcome", ("written", "unchanged", "refused")
    ),
    "unwatched_seconds": Counter("Time during which no service was watching."),
}


class RecordCollector(Collector):
    """Reads every metric from one commit of the record, at each scrape."""

    def __init__(self, home: Home, health: Health) -> None:
        self._home, self._health = home, health

    def collect(self) -> Iterator[Metric]:
        """If the record cannot be read, what the service says of itself is all that there is."""
        found, trouble = [], self._health.presence.why_not_watching()
        try:
            if self._home.database.exists():  # Or every counter would fall to 0.
                with Record.at(self._home.database) as record, record.snapshot():
                    found = [*record_gauges(self._home, record), *counters(record), _lag_gauge(record)]
        except RECORD_ERRORS as error:
            trouble = str(error)
        return iter([*found, *service_gauges(self._health, is_watching=bool(found) and not trouble)])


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
    yield CounterMetricFamily(
        "ops_events", "Events processed, the service's ticks included.", record.clock().position
    )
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


def record_gauges(home: Home, record: Record) -> Iterator[Metric]:
    yield _gauge("findings_cap", "Findings that may be filed in one night.", record.policy().findings.cap)
    yield _by_state(record, Run, "Runs on record, imported ones included.", RUN_STATES)
    yield _by_state(record, Finding, "Findings on record.")
    yield _by_state(record, Challenge, "Challenges on record.")
    yield _by_state(record, Incident, "Incidents on record.")
    yield _by_state(record, Sensor, "Configured sensors.")
    yield _by_state(record, Task, "Tasks on record.")
    yield from _night_gauges(home, record)
    yield from _leg_gauges(record)


def _night_gauges(home: Home, record: Record) -> Iterator[Metric]:
    night = open_night(record)
    spend = spend_of(record, "night", night.id) if night else None
    filed, usd = night.filed if night else 0, spend.amount.usd if spend else 0
    yield _gauge("night_findings_filed", "Findings filed so far tonight.", filed)
    yield _gauge("night_cost_usd", "Estimated US dollars of tonight's priced messages.", usd)
    needs = len(needs_you(record)) + bool(why_unknown(home, record)) + bool(config_trouble(home, record))
    yield _gauge("needs_you", "Lines under Needs you in the report.", needs)
    yield _gauge(
        "destinations_failing", "Destinations whose latest attempt failed.", len(record.open(Destination))
    )


def _leg_gauges(record: Record) -> Iterator[Metric]:
    legs, watch = [leg for leg in record.open(Leg) if leg.state in ALIVE], record.clock().watch
    ages = ((leg.agent, watch - leg.seen) for leg in legs)
    shares = ((leg.agent, (leg.elapsed + watch - leg.seen) / leg.budget) for leg in legs if leg.budget)
    yield _worst("heartbeat_age_seconds", "Time since a live leg's heartbeat, outages left out", ages)
    yield _worst("budget_used_ratio", "Share of its time budget that a live leg has used", shares)


def _worst(name: str, text: str, values: Iterable[tuple[str, float]]) -> Metric:
    worst = {"": 0.0}
    for agent, value in values:
        for key in ("", agent):
            worst[key] = max(worst.get(key, 0.0), value)
    text += f": the highest of all legs, and with an agent label for the {MAX_AGENTS} highest agents."
    family = GaugeMetricFamily(f"ops_{name}", text)
    for agent in nlargest(MAX_AGENTS + 1, worst, key=worst.__getitem__):
        family.add_sample(family.name, {"agent": agent} if agent else {}, worst[agent])
    return family


def _lag_gauge(record: Record) -> Metric:
    folded_at = record.clock().heard
    lag = max(time.time() - folded_at, 0) if folded_at else 0
    return _gauge("service_lag_seconds", "Age of the latest event processed; a few seconds when idle.", lag)


def service_gauges(health: Health, *, is_watching: bool) -> Iterator[Metric]:
    yield _gauge(
        "service_watching", "1 if the service is watching, 0 if not; `status` says why.", is_watching
    )
    yield _gauge("service_backlog_messages", "Messages on the stream not yet read.", health.backlog)
    yield _gauge(
        "service_acting", "1 if this service sends notices and files findings, 0 if not.", health.is_acting
    )
    yield _gauge("service_troubles", "Troubles that `status` would list.", len(health.presence.troubles))


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"ops_{name}", text, value)


def _by_state(record: Record, kind: type[Row], text: str, states: Iterable[str] = ()) -> Metric:
    family = GaugeMetricFamily(f"ops_{kind.table}s", text, labels=["state"])
    counts = record.count_by_state(kind)
    for state in states or states_of(kind):
        family.add_metric([state], counts.get(state, 0))
    return family


@contextmanager
def serving_metrics(home: Home, config: Config, health: Health) -> Iterator[None]:
    """A port that is taken is reported, and the watch goes on without it."""
    registry = CollectorRegistry()
    registry.register(RecordCollector(home, health))
    ProcessCollector(namespace="ops", registry=registry)
    host, port = host_and_port(config.metrics.listen)
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        health.report(
            "metrics", f"no metrics at {config.metrics.listen}: {error.strerror}; see metrics.listen"
        )
        yield
        return
    health.announce(metrics_url=f"{http_url(host, server.server_port)}/metrics")
    with server:
        try:
            yield
        finally:
            server.shutdown()
