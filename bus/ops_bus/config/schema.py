"""The whole config, and the part of it that is published as policy."""

from functools import cached_property
from typing import Any

import msgspec

from ops_bus.config.agents import AgentTable
from ops_bus.config.overrides import Overrides
from ops_bus.config.service import (
    AuditTable,
    BusTable,
    FilingTable,
    MetricsTable,
    NotifyTable,
    OtlpTable,
    RecordTable,
)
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

LEGS_KEYS_OF_HOSTS = ("heartbeat", "max_legs")


class Config(Table, dict=True):
    """Settings live in `config.toml`, which `ops-console config init` writes. An edit takes effect with
    `config apply`; `[bus]` and `[metrics]` need `down` and `up`. The file may have 1 MiB.

    A duration is seconds, or text such as `"90s"`, `"5m"` or `"1h30m"`. Ambiguous text such as `"3M"` or
    `"1:30"` is refused. A command is a list of words, or text that is split into words.
    """

    night: NightTable = NightTable()
    findings: FindingsTable = FindingsTable()
    legs: LegsTable = LegsTable()
    replies: RepliesTable = RepliesTable()
    challenges: ChallengesTable = ChallengesTable()
    metrics: MetricsTable = MetricsTable()
    otlp: OtlpTable = OtlpTable()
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

    def __post_init__(self) -> None:
        _ = self.own_legs  # Keys that are valid apart may not be valid together.

    def legs_of(self, agent: str) -> LegsTable:
        """[legs], with what [agents.NAME.legs] sets."""
        return self.own_legs.get(agent, self.legs)

    def terms_of(self, agent: str) -> dict[str, Any]:
        """For a command that is not the agent's table's. A job's check belongs to the job's own command."""
        table = self.agents.get(agent)
        return table.terms if table and not table.command else {}

    def loops_of(self, agent: str) -> LoopsTable:
        """[loops], with what [agents.NAME.loops] sets."""
        return self._own_loops.get(agent, self.loops)

    @cached_property
    def own_legs(self) -> dict[str, LegsTable]:
        """`legs_of` each agent that sets any key."""
        tables = {}
        for name, agent in self.agents.items():
            try:
                if agent.legs.given:
                    tables[name] = agent.legs.over(self.legs)
            except ValueError as error:
                raise ValueError(
                    f"agents.{name}.legs: {error}; what it does not set follows [legs]"
                ) from None
        return tables

    @cached_property
    def fastest_legs(self) -> LegsTable:
        """The table with the shortest heartbeat. Ticks and sidecars serve all agents, so keep its pace."""
        return min((self.legs, *self.own_legs.values()), key=lambda each: each.heartbeat)

    @cached_property
    def limits_spend(self) -> bool:
        """Whether any run or night has a limit on its dollars or tokens."""
        spend, own = self.spend, (agent.spend_per_run for agent in self.agents.values())
        return any((spend.per_run, spend.per_night, spend.tokens_per_run, spend.tokens_per_night, *own))

    @cached_property
    def _own_loops(self) -> dict[str, LoopsTable]:
        return {name: agent.loops.over(self.loops) for name, agent in self.agents.items()}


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


def host_part_of(value: object) -> dict[str, Any]:
    """The `host_only` settings that are not at their defaults, in their tables."""
    if isinstance(value, dict):
        return {name: part for name, each in value.items() if (part := host_part_of(each))}
    if not isinstance(value, Table):
        return {}
    given = [(setting, getattr(value, setting.name)) for setting in settings_of(type(value))]
    own = {setting.name: each for setting, each in given if setting.host_only and each != setting.default}
    return host_part_of({setting.name: each for setting, each in given if setting.table}) | own


def applied_by_hosts(config: Config) -> dict[str, object]:
    """The part of the policy that agents and sidecars take from their own host's file."""
    return {
        **{f"legs.{key}": _published(getattr(config.legs, key)) for key in LEGS_KEYS_OF_HOSTS},
        **{
            f"agents.{name}.legs.{key}": _published(value)
            for name, agent in config.agents.items()
            for key, value in agent.legs.given.items()
            if key in LEGS_KEYS_OF_HOSTS
        },
        "replies.max_nudges": config.replies.max_nudges,
        "record.text": config.record.text,
        **{f"prices.{model}": policy_of(price) for model, price in config.prices.items()},
        **{f"sensors.{name}.timeout": float(each.timeout) for name, each in config.sensors.items()},
        **{f"checks.{name}.timeout": float(each.timeout) for name, each in config.checks.items()},
    }


def disagreements(one: dict[str, object], other: dict[str, object]) -> dict[str, tuple[object, object]]:
    """Where two results of `applied_by_hosts` differ. An agent's key that one lacks follows its [legs]."""
    found = {}
    for key in one | other:
        general = ".".join(key.split(".")[-2:]) if key.startswith("agents.") else key
        first, second = (each.get(key, each.get(general)) for each in (one, other))
        if first is not None and second is not None and first != second:
            found[key] = first, second
    return found


def _published(value: object) -> Any:
    if isinstance(value, Overrides):
        return _published(value.given)
    if isinstance(value, Table):
        return policy_of(value)
    if isinstance(value, dict):
        return {name: _published(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_published(item) for item in value]
    return float(value) if isinstance(value, Duration) else value
