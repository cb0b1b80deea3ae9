"""What is new in a report of usage is added to its session, run, night and hour."""

from msgspec.structs import replace

from ops_bus.events.runs import TurnTaken, UsageReported
from ops_bus.events.turns import Usage
from ops_bus.subjects import Sender
from ops_console.kernel import World, on
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend.limits import hold_night_to_limit, hold_run_to_limit
from ops_console.rules.spend.rows import NOTHING, Amount, Period, Spend
from ops_console.rules.spend.unpriced import forget_unpriced, note_unpriced
from ops_console.rules.spend.weighing import weigh
from ops_console.rules.watch.nights import tonight

HOUR = 3600


@on(TurnTaken, UsageReported)
def count_live_usage(world: World, event: TurnTaken | UsageReported, sender: Sender) -> None:
    usage = event.turn.usage if isinstance(event, TurnTaken) else event.usage
    if usage is None or (added := charge_run(world, event.run, usage)) is None:
        return
    night, hour = tonight(world), int(world.now // HOUR * HOUR)
    _add(world, "hour", hour, hour, added)
    _add(world, "night", night.id, night.at, added)
    run = world.require(Run, event.run)
    if added.unpriced > 0:
        note_unpriced(world, run.id, usage)
    elif added.unpriced < 0 and run.cost_usd is not None:
        forget_unpriced(world, run.id)
    hold_run_to_limit(world, run)
    hold_night_to_limit(world, night)


def charge_run(world: World, run_id: str, usage: Usage) -> Amount | None:
    """Add to the run what is new in a report, and return that."""
    news = weigh(world, run_id, usage)
    if news is None:
        return None
    run = world.require(Run, news.run)
    if news.memo:
        world.put(replace(news.memo, at=world.now))
    if news.session:
        _add(world, "session", f"{run.id}/{news.session}", run.at, news.for_session)
    if news.for_run == NOTHING:
        return None
    total = _add(world, "run", run.id, run.at, news.for_run)
    world.update(run, tokens=total.tokens, cost_usd=total.cost_usd)
    return news.for_run


def _add(world: World, period: Period, key: object, began: float, added: Amount) -> Amount:
    spend_id = Spend.id_of(period, key)
    spend = world.get(Spend, spend_id) or Spend(id=spend_id, at=began, state=period)
    if added.usd < 0:
        spend = replace(spend, peak_usd=max(spend.peak_usd, spend.amount.usd))
    return world.put(replace(spend, amount=spend.amount + added)).amount
