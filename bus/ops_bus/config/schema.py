"""The whole config, and the part of it that is published as policy."""

from typing import Any

import msgspec

from ops_bus.config.agents import AgentTable
from ops_bus.config.service import AuditTable, BusTable, FilingTable, MetricsTable, NotifyTable, RecordTable
from ops_bus.config.table import Table, settings_of
from ops_bus.config.watch import (
    ChallengesTable,
    FindingsTable,
    LegsTable,
    LoopsTable,
    NightTable,
    PriceTable,
    RepliesTable,
    ReviewTable,
    SpendTable,
)
from ops_bus.config.work import CheckTable, SensorTable, TasksTable, WorkerTable
from ops_bus.events.base import Name
from ops_bus.times import Duration


class Config(Table):
    """The whole of config.toml."""

    night: NightTable = NightTable()
    findings: FindingsTable = FindingsTable()
    legs: LegsTable = LegsTable()
    replies: RepliesTable = RepliesTable()
    challenges: ChallengesTable = ChallengesTable()
    metrics: MetricsTable = MetricsTable()
    bus: BusTable = BusTable()
    record: RecordTable = RecordTable()
    loops: LoopsTable = LoopsTable()
    spend: SpendTable = SpendTable()
    filing: FilingTable = FilingTable()
    notify: NotifyTable = NotifyTable()
    review: ReviewTable = ReviewTable()
    tasks: TasksTable = TasksTable()
    audit: AuditTable = AuditTable()
    agents: dict[Name, AgentTable] = {}
    prices: dict[str, PriceTable] = {}
    sensors: dict[Name, SensorTable] = {}
    workers: dict[Name, WorkerTable] = {}
    checks: dict[Name, CheckTable] = {}


def config_from(data: dict[str, Any]) -> Config:
    """Raises msgspec.ValidationError."""
    return msgspec.convert(data, Config, dec_hook=lambda _duration, value: Duration.parse(value))


def policy_of(table: Table) -> dict[str, Any]:
    """Every setting but the `host_only` ones. Defaults are included, so a new default rewrites no history."""
    return {
        setting.name: _published(getattr(table, setting.name))
        for setting in settings_of(type(table))
        if not setting.host_only
    }


def applied_by_hosts(config: Config) -> dict[str, object]:
    """The part of the policy that agents and sidecars take from their own host's file."""
    return {
        "legs.heartbeat": float(config.legs.heartbeat),
        "legs.max_legs": config.legs.max_legs,
        "replies.max_nudges": config.replies.max_nudges,
        "record.text": config.record.text,
        **{f"prices.{model}": policy_of(price) for model, price in config.prices.items()},
        **{f"sensors.{name}.timeout": float(each.timeout) for name, each in config.sensors.items()},
        **{f"checks.{name}.timeout": float(each.timeout) for name, each in config.checks.items()},
    }


def _published(value: object) -> Any:
    if isinstance(value, Table):
        return policy_of(value)
    if isinstance(value, dict):
        return {name: _published(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_published(item) for item in value]
    return float(value) if isinstance(value, Duration) else value
