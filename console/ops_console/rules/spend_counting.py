"""Counts each report of usage into its session, run, night and hour.

A message may be reported by a hook, a stream, a transcript and an import, and counts once. A program's own
running total replaces the messages before it.

For each sort of token the largest report holds. A stated cost holds whether it is higher or lower, and the
difference counts in the hour and the night in which it arrives. Imported runs add nothing to either.
"""

from operator import sub

from msgspec import Struct
from msgspec.structs import replace

from ops_bus.events.turns import UNIQUE_ID_FROM, Tokens, Usage
from ops_bus.formatting import HOUR
from ops_console.kernel import World
from ops_console.kernel.memory import Archive
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import NOTHING, Amount, ByModel, Charge, Period, Spend, Total, rounded
from ops_console.rules.spend_models import (
    apportioned,
    changes,
    name_of,
    parts_of,
    stated_parts,
    with_changes,
    with_parts,
)
from ops_console.rules.watch.nights import Night, tonight


class Addition(Struct, frozen=True, gc=False):
    """What a sum gains. A correction may be below zero."""

    amount: Amount
    by_model: ByModel


class Increase(Struct, frozen=True, gc=False):
    """What one report of usage adds."""

    run: str
    session: str
    for_run: Addition
    for_session: Addition  # More than for the run, if a counted message only now names its session.
    memo: Charge | Total | None  # What keeps the report from counting again.


def charge_live_run(world: World, run_id: str, usage: Usage) -> Amount | None:
    """Add what is new in a report to the run, the hour and the night, and return that."""
    if added := charge_run(world, run_id, usage):
        night, hour = tonight(world), int(world.now // HOUR * HOUR)
        _add(world, "hour", hour, hour, added)
        _add(world, "night", night.id, night.at, added)
    return added


def carry_spend(world: World, earlier: Night) -> None:
    """Tonight goes on from a night that ended too early, and so does its limit."""
    if spend := world.get(Spend, Spend.id_of("night", earlier.id)):
        world.remove(spend)
        _add(world, "night", tonight(world).id, tonight(world).at, spend.amount)


def charge_run(world: World, run_id: str, usage: Usage) -> Amount | None:
    """Add to the run what is new in a report, and return that."""
    increase = increase_of(world, run_id, usage)
    if increase is None:
        return None
    run, added = world.require(Run, increase.run), increase.for_run
    if increase.memo:
        world.put(replace(increase.memo, at=world.now))
    if increase.session:
        _add_by_model(world, "session", f"{run.id}/{increase.session}", run.at, increase.for_session)
    adds_anything = added.amount != NOTHING
    if adds_anything or added.by_model:  # A total may move a cost between models, and leave their sum.
        total = _add_by_model(world, "run", run.id, run.at, added)
        world.update(run, tokens=total.tokens, cost_usd=total.cost_usd)
    return added.amount if adds_anything else None


def _add(world: World, period: Period, key: object, began: float, added: Amount) -> None:
    spend = _sum_before(world, period, key, began, added)
    world.put(replace(spend, amount=spend.amount + added))


def _add_by_model(world: World, period: Period, key: object, began: float, added: Addition) -> Amount:
    spend = _sum_before(world, period, key, began, added.amount)
    return world.put(with_changes(spend, spend.amount + added.amount, added.by_model)).amount


def _sum_before(world: World, period: Period, key: object, began: float, added: Amount) -> Spend:
    spend_id = Spend.id_of(period, key)
    spend = world.get(Spend, spend_id) or Spend(id=spend_id, at=began, state=period)
    return replace(spend, peak_usd=max(spend.peak_usd, spend.amount.usd)) if added.usd < 0 else spend


def increase_of(rows: World | Archive, run: str, usage: Usage) -> Increase | None:
    """What the report would add, or None. It only reads."""
    return _increase_by_total(rows, run, usage) if usage.is_total else _increase_by_message(rows, run, usage)


def presumed_usd(tokens: Tokens) -> float:
    """What tokens with no price count as towards a dollar limit: more than most models cost."""
    for_millions = tokens.input * 10 + tokens.output * 50 + tokens.cache_read + tokens.cache_write * 12.5
    return rounded(for_millions / 1e6)


def _increase_by_message(rows: World | Archive, run: str, usage: Usage) -> Increase | None:
    charge_id = usage.message if len(usage.message) >= UNIQUE_ID_FROM else f"{run}/{usage.message}"
    if usage.message and (known := rows.get(Charge, charge_id)):
        return _increase_by_repeat(rows, run, usage, known)
    return _increase_by_first(rows, run, usage, charge_id)


def _increase_by_first(rows: World | Archive, run: str, usage: Usage, charge_id: str) -> Increase | None:
    cost = usage.cost_usd
    amount = _grown(NOTHING, usage) if cost is None else Amount(tokens=usage.tokens, usd=rounded(cost))
    if amount == NOTHING:
        return None
    total, model = rows.get(Total, _spend_id(run, usage.session)), name_of(usage.model)
    after_total = total.number if total else 0
    charge = Charge(
        id=charge_id, run=run, amount=amount, model=model, session=usage.session, after_total=after_total
    )
    parts = {model: amount}
    if usage.shares:
        charge = with_parts(charge, amount, parts := apportioned(amount, stated_parts(usage)))
    added = Addition(amount, parts)
    return Increase(run, usage.session, added, added, charge if usage.message else None)


def _increase_by_repeat(rows: World | Archive, run: str, usage: Usage, charge: Charge) -> Increase | None:
    joins_session = bool(usage.session) and not charge.session and charge.run == run
    amount = _grown(charge.amount, usage)
    if amount == charge.amount and not joins_session:
        return None
    session = usage.session if joins_session else charge.session
    total = _latest_total(rows, charge.run, session)
    after_total = total.number if joins_session else charge.after_total
    parts = _parts_of_message(charge, usage, amount)
    added = Addition(amount - charge.amount, changes(parts_of(charge), parts))
    if after_total < total.last_with_cost:
        added = Addition(NOTHING, {})
    elif after_total < total.number:
        by_model = {model: _without_tokens(part) for model, part in added.by_model.items()}
        added = Addition(_without_tokens(added.amount), by_model)
    memo = with_parts(replace(charge, session=session, after_total=after_total), amount, parts)
    return Increase(charge.run, session, added, Addition(amount, parts) if joins_session else added, memo)


def _without_tokens(amount: Amount) -> Amount:
    return replace(amount, tokens=NOTHING.tokens)


def _parts_of_message(before: Charge, usage: Usage, amount: Amount) -> ByModel:
    """The first report that names a model holds, unless a later one tells of shares."""
    if usage.shares:
        return apportioned(amount, stated_parts(usage))
    if before.model or before.models:
        return apportioned(amount, parts_of(before))
    return apportioned(amount, {usage.model: amount})


def _grown(before: Amount, usage: Usage) -> Amount:
    """A message's amount after one more report of it. Streams report a part first."""
    tokens, usd = before.tokens.joined(usage.tokens, max), rounded(max(before.usd, usage.cost_usd or 0))
    if usage.cost_usd is None and (tokens != before.tokens or before.unpriced):
        return Amount(tokens=tokens, usd=usd, unpriced=1, presumed_usd=max(presumed_usd(tokens) - usd, 0))
    return Amount(tokens=tokens, usd=usd)


def _increase_by_total(rows: World | Archive, run: str, usage: Usage) -> Increase | None:
    latest, tokens, usd = _latest_total(rows, run, usage.session), usage.tokens.total, usage.cost_usd
    first_cost = usd is not None and latest.last_with_cost < latest.number and tokens == latest.tokens
    if (tokens, usd or 0) <= (latest.tokens, latest.usd) and not first_cost:
        return None
    before = rows.get(Spend, latest.id) or Spend(id=latest.id, state="run")
    total = replace(latest, number=latest.number + 1, tokens=tokens, usd=usd or 0)
    if usd is not None:
        total = replace(total, last_with_cost=total.number)
    amount = _settled(before.amount, usage)
    added = Addition(
        amount - before.amount, changes(parts_of(before), _parts_of_total(before, usage, amount))
    )
    return Increase(run, usage.session, added, added, total)


def _parts_of_total(before: Spend, total: Usage, amount: Amount) -> ByModel:
    """A whole total that gives each model's cost is believed. Any other is divided as its messages were."""
    is_whole = total.cost_usd is not None and total.tokens.total >= before.amount.tokens.total
    if (is_whole and total.shares) or not (before.model or before.models):
        return apportioned(amount, stated_parts(total))
    return apportioned(amount, parts_of(before))


def _settled(before: Amount, total: Usage) -> Amount:
    tokens = before.tokens.joined(total.tokens, max)
    if total.cost_usd is not None:
        # One that lacks messages, such as those of an execution that was killed, takes nothing back.
        least = before.usd if total.tokens.total < before.tokens.total else 0
        return Amount(tokens=tokens, usd=rounded(max(total.cost_usd, least)))
    if before.cost_usd is not None:
        return replace(before, tokens=tokens)
    presumed = before.presumed_usd + presumed_usd(tokens.joined(before.tokens, sub))
    return replace(before, tokens=tokens, unpriced=before.unpriced or 1, presumed_usd=presumed)


def _latest_total(rows: World | Archive, run: str, session: str) -> Total:
    spend_id = _spend_id(run, session)
    return rows.get(Total, spend_id) or Total(id=spend_id)


def _spend_id(run: str, session: str) -> str:
    return Spend.id_of("session", f"{run}/{session}") if session else Spend.id_of("run", run)
