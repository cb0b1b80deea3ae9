"""Cost by agent and by model, over any span of time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from math import fsum, inf
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict

from ops_bus.events.turns import Tokens
from ops_bus.formatting import format_cost
from ops_bus.value import Value
from ops_console.queries.views import View
from ops_console.rules.spend import NOTHING, Amount, ByModel
from ops_console.store.record import Record

NOT_RECORDED = "not recorded"

# A run's `Spend` has the date that the run had at its first report, which an import may move.
_OF_RUNS = """
    SELECT run.parent, spend.data FROM rows AS run INDEXED BY {index}
    CROSS JOIN rows AS spend ON spend.kind = 'spend' AND spend.id = 'run/' || run.id
    WHERE run.kind = 'run' AND run.at >= ? AND run.at < ? {of_agent}
"""
_OF_ALL = _OF_RUNS.format(index="rows_by_time", of_agent="")
_OF_ONE = _OF_RUNS.format(index="rows_by_parent", of_agent="AND run.parent != '' AND run.parent = ?")


class Costs(NamedTuple):
    """What some runs cost. Each table has the dearest first, and adds up to `total`."""

    total: Amount
    by_agent: dict[str, Amount]  # Without the agents that reported no usage.
    by_model: dict[str, Amount]


class _Counted(Value, gc=False):
    """As much of a `Spend` as is needed here."""

    amount: Amount = NOTHING
    model: str = ""
    models: ByModel = {}


_decode = msgspec.json.Decoder(_Counted).decode


def costs(
    record: Record, since: float | None = None, until: float | None = None, *, agent: str = ""
) -> Costs:
    """Of the runs that began from `since` and before `until`, imported ones too. A run counts whole."""
    span = (-inf if since is None else since, inf if until is None else until)
    found = record.connection.execute(*((_OF_ONE, (*span, agent)) if agent else (_OF_ALL, span)))
    return _added_up(found)


def costs_of(record: Record, agents_by_run: Mapping[str, str]) -> Costs:
    """Of these runs, whenever they began."""
    sql = """
        SELECT run.value, spend.data FROM json_each(?) AS run
        CROSS JOIN rows AS spend ON spend.kind = 'spend' AND spend.id = 'run/' || run.key
    """
    return _added_up(record.connection.execute(sql, (msgspec.json.encode(agents_by_run).decode(),)))


def _added_up(found: Iterable[tuple[str, str]]) -> Costs:
    agents: defaultdict[str, list[Amount]] = defaultdict(list)
    models: defaultdict[str, list[Amount]] = defaultdict(list)
    for agent, data in found:
        spend = _decode(data)
        agents[agent].append(spend.amount)
        for model, part in spend.models.items() or ((spend.model, spend.amount),):
            models[model or NOT_RECORDED].append(part)
    by_agent = _dearest_first(agents)
    return Costs(_sum(by_agent.values()), by_agent, _dearest_first(models))


def _dearest_first(groups: Mapping[str, list[Amount]]) -> dict[str, Amount]:
    sums = ((name, amount) for name in sorted(groups) if (amount := _sum(groups[name])) != NOTHING)
    return dict(sorted(sums, key=lambda each: (-each[1].usd, -each[1].tokens.total)))


def _sum(amounts: Collection[Amount]) -> Amount:
    """By columns, since adding 40,000 of them one to another takes ten times as long."""
    tokens = [amount.tokens for amount in amounts]
    return Amount(
        tokens=Tokens(**{sort: sum(map(attrgetter(sort), tokens)) for sort in Tokens.__struct_fields__}),
        usd=round(fsum(map(attrgetter("usd"), amounts)), 9),
        unpriced=sum(map(attrgetter("unpriced"), amounts)),
    )


def amount_view(amount: Amount) -> View:
    """`cost_usd` is null if any of it is unknown, and `known_usd` is then a lower bound."""
    return {"cost_usd": amount.cost_usd, "known_usd": amount.usd, "tokens": asdict(amount.tokens)}


def cost_in_words(amount: Amount) -> str:
    """`$1.20`; `$1.20+` if some of it has no price; `unknown` if none has."""
    return f"{format_cost(amount.usd)}+" if amount.unpriced and amount.usd else format_cost(amount.cost_usd)
