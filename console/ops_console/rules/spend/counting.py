"""A message may be reported by a hook, a stream, a transcript and an import. It counts once."""

from collections.abc import Callable

from msgspec.structs import replace

from ops_bus.events.runs import TurnTaken, UsageReported
from ops_bus.events.turns import Usage
from ops_bus.subjects import Sender
from ops_console.rules.kernel import World, on
from ops_console.rules.nights import tonight
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend.limits import hold_night_to_limit, hold_run_to_limit
from ops_console.rules.spend.rows import NOTHING, Amount, Charge, Period, Spend, joined

HOUR = 3600
_UNIQUE_FROM = 16  # Characters. Local servers hand out shorter ids, such as chatcmpl-7, again and again.

GetCharge = Callable[[type[Charge], str], Charge | None]


@on(TurnTaken, UsageReported)
def count_live_usage(world: World, event: TurnTaken | UsageReported, sender: Sender) -> None:
    usage = event.turn.usage if isinstance(event, TurnTaken) else event.usage
    if usage is None or (added := charge_run(world, event.run, usage)) is None:
        return
    night, hour = tonight(world), int(world.now // HOUR * HOUR)
    _add(world, "hour", hour, hour, added)
    _add(world, "night", night.id, night.at, added)
    hold_run_to_limit(world, world.require(Run, event.run))
    hold_night_to_limit(world, night)


def charge_run(world: World, run_id: str, usage: Usage) -> Amount | None:
    """Add to the run what is new in a report, and return that."""
    charge, added = weigh(world.get, run_id, usage)
    if added == NOTHING:
        return None
    if usage.message:
        world.put(replace(charge, at=world.now))
    run = world.require(Run, charge.run)
    total = _add(world, "run", run.id, run.at, added)
    world.update(run, tokens=total.tokens, cost_usd=total.cost_usd)
    return added


def weigh(get: GetCharge, run_id: str, usage: Usage) -> tuple[Charge, Amount]:
    """The message's charge after this report, and by how much it grew. Streams report a part first."""
    charge_id = usage.message if len(usage.message) >= _UNIQUE_FROM else f"{run_id}/{usage.message}"
    known = get(Charge, charge_id) if usage.message else None
    if known is None:
        is_unpriced = usage.cost_usd is None and usage.tokens != NOTHING.tokens
        whole = Amount(tokens=usage.tokens, usd=round(usage.cost_usd or 0.0, 9), unpriced=int(is_unpriced))
        return Charge(id=charge_id, run=run_id, amount=whole), whole
    before = known.amount
    tokens = joined(before.tokens, usage.tokens, max)
    is_unpriced = usage.cost_usd is None and (tokens != before.tokens or bool(before.unpriced))
    after = Amount(
        tokens=tokens, usd=round(max(before.usd, usage.cost_usd or 0), 9), unpriced=int(is_unpriced)
    )
    return replace(known, amount=after), after - before


def _add(world: World, period: Period, key: object, began: float, added: Amount) -> Amount:
    spend_id = Spend.id_of(period, key)
    spend = world.get(Spend, spend_id) or Spend(id=spend_id, at=began, state=period)
    return world.put(replace(spend, amount=spend.amount + added)).amount
