"""Gauges. No run or leg id is a label, so the number of series does not grow with use."""

import time
from collections.abc import Iterable, Iterator
from heapq import nlargest

from prometheus_client.core import GaugeMetricFamily, Metric

from ops_console.health import Health
from ops_console.kernel import Row
from ops_console.queries.needs import needs_you
from ops_console.queries.nights import open_night
from ops_console.queries.spend import spend_of
from ops_console.queries.views import states_of
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.notify.rows import Destination
from ops_console.rules.runs.rows import ALIVE, RUN_STATES, Leg, Run
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks.rows import Task
from ops_console.store.record import Record

MAX_AGENTS = 20


def record_gauges(record: Record) -> Iterator[Metric]:
    yield _gauge("findings_cap", "Findings that may be filed in one night.", record.policy().findings.cap)
    yield _by_state(record, Run, "Runs on record, imported ones included.", RUN_STATES)
    yield _by_state(record, Finding, "Findings on record. The waiting ones are the cap's queue.")
    yield _by_state(record, Challenge, "Challenges on record.")
    yield _by_state(record, Incident, "Incidents on record.")
    yield _by_state(record, Sensor, "Configured sensors.")
    yield _by_state(record, Task, "Tasks on record.")
    yield from _night_gauges(record)
    yield from _leg_gauges(record)


def _night_gauges(record: Record) -> Iterator[Metric]:
    night = open_night(record)
    spend = spend_of(record, "night", night.id) if night else None
    filed, usd = night.filed if night else 0, spend.amount.usd if spend else 0
    yield _gauge("night_findings_filed", "Findings filed so far tonight.", filed)
    yield _gauge("night_cost_usd", "Estimated US dollars of tonight's priced messages.", usd)
    yield _gauge("needs_you", "Lines under Needs you on the first screen.", len(needs_you(record)))
    yield _gauge(
        "destinations_failing", "Destinations whose latest attempt failed.", len(record.open(Destination))
    )


def _leg_gauges(record: Record) -> Iterator[Metric]:
    legs, watch = [leg for leg in record.open(Leg) if leg.state in ALIVE], record.clock().watch
    ages = ((leg.agent, watch - leg.seen) for leg in legs)
    shares = ((leg.agent, (leg.elapsed + watch - leg.seen) / leg.budget) for leg in legs if leg.budget)
    yield _worst("heartbeat_age_seconds", "Watch time since a live leg's heartbeat", ages)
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


def service_gauges(record: Record, health: Health) -> Iterator[Metric]:
    folded_at = record.clock().now
    lag = max(time.time() - folded_at, 0) if folded_at else 0
    yield _gauge("service_lag_seconds", "Age of the latest event folded; a tick period at rest.", lag)
    yield _gauge("service_backlog_messages", "Messages on the stream not yet read.", health.backlog)
    yield _gauge("service_acting", "1 if this service performs effects, 0 if not.", health.is_acting)
    yield _gauge("service_troubles", "Troubles that `status` would list.", len(health.troubles))


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"ops_{name}", text, value)


def _by_state(record: Record, kind: type[Row], text: str, states: Iterable[str] = ()) -> Metric:
    family = GaugeMetricFamily(f"ops_{kind.table}s", text, labels=["state"])
    counts = record.count_by_state(kind)
    for state in states or states_of(kind):
        family.add_metric([state], counts.get(state, 0))
    return family
