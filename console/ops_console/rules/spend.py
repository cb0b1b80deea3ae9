"""Counts what runs spend, by message, session, run, night and hour.

A message may be reported by a hook, a stream, a transcript and an import, and counts once. A program's own
running total replaces the messages before it.
"""

from operator import add, sub
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ops_bus.events.turns import Tokens, Usage
from ops_bus.formatting import HOUR
from ops_bus.value import Value
from ops_console.kernel import Row, World
from ops_console.kernel.memory import Archive
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night, tonight

Period = Literal["session", "run", "night", "hour"]

# What a row can hold and still be read back.
_MOST_TOKENS = Tokens(input=10**12, output=10**12, cache_read=10**12, cache_write=10**12)
_UNIQUE_FROM = 16  # Characters. Local servers hand out shorter ids, such as chatcmpl-7, again and again.


class Amount(Value):
    """Tokens, and what they cost as far as that is known."""

    tokens: Tokens = Tokens()
    usd: float = 0.0  # Of the messages that have a price.
    unpriced: int = 0  # Messages that have none.
    presumed_usd: float = 0.0  # What those count as towards a limit.

    @property
    def cost_usd(self) -> float | None:
        """None if any part of the cost is unknown. `usd` is then a lower bound."""
        return None if self.unpriced or self == NOTHING else self.usd

    @property
    def cautious_usd(self) -> float:
        """What counts towards a dollar limit."""
        return round(self.usd + self.presumed_usd, 9)

    def __add__(self, other: "Amount") -> "Amount":
        """A correction that comes after its hour or night takes back no more than the next one holds."""
        tokens = self.tokens.joined(other.tokens, add)
        if tokens.total > _MOST_TOKENS.input:
            tokens = tokens.joined(_MOST_TOKENS, min)
        return Amount(
            tokens=tokens,
            usd=max(round(self.usd + other.usd, 9), 0.0),
            unpriced=max(self.unpriced + other.unpriced, 0),
            presumed_usd=max(round(self.presumed_usd + other.presumed_usd, 9), 0.0),
        )

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(
            tokens=self.tokens.joined(other.tokens, sub),
            usd=round(self.usd - other.usd, 9),
            unpriced=self.unpriced - other.unpriced,
            presumed_usd=round(self.presumed_usd - other.presumed_usd, 9),
        )


NOTHING = Amount()


class Charge(Row):
    """What has been counted for one model message."""

    table = "charge"

    run: str
    amount: Amount
    session: str = ""
    after_total: int = 0  # The number of its session's latest total at its first report. Later ones cover it.


class Total(Row):
    """The latest running total that a program has stated. Its id is that of the `Spend` which it replaced."""

    table = "total"

    number: int = 0
    last_with_cost: int = 0  # The number of the latest one that stated a cost.
    tokens: int = 0
    usd: float = 0.0


class Spend(Row):
    """The sum of a run or a session in it, or of live runs in a night or an hour. `at` is when that began."""

    table = "spend"

    state: Period
    amount: Amount = Amount()
    level: Literal["fine", "warned", "over", "ended_over"] = "fine"  # The last: and not stopped by the limit.
    peak_usd: float = 0.0  # What `amount.usd` was before a total lowered it, for counters that must not fall.

    @staticmethod
    def id_of(period: Period, key: object) -> str:
        """`key` is the id of a run or a night, `run/session`, or the start of an hour in whole seconds."""
        return f"{period}/{key}"


class Increase(NamedTuple):
    """What one report of usage adds."""

    run: str
    session: str
    for_run: Amount
    for_session: Amount  # More than for the run, if a message that was counted only now names its session.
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
    run = world.require(Run, increase.run)
    if increase.memo:
        world.put(replace(increase.memo, at=world.now))
    if increase.session:
        _add(world, "session", f"{run.id}/{increase.session}", run.at, increase.for_session)
    if increase.for_run == NOTHING:
        return None
    total = _add(world, "run", run.id, run.at, increase.for_run)
    world.update(run, tokens=total.tokens, cost_usd=total.cost_usd)
    return increase.for_run


def night_is_spent(world: World) -> bool:
    """Whether tonight has reached its limit. It only reads."""
    night = next(world.queue(Night, "tonight"), None)
    spend = world.get(Spend, Spend.id_of("night", night.id)) if night else None
    return spend is not None and spend.level == "over"


def _add(world: World, period: Period, key: object, began: float, added: Amount) -> Amount:
    spend_id = Spend.id_of(period, key)
    spend = world.get(Spend, spend_id) or Spend(id=spend_id, at=began, state=period)
    if added.usd < 0:
        spend = replace(spend, peak_usd=max(spend.peak_usd, spend.amount.usd))
    return world.put(replace(spend, amount=spend.amount + added)).amount


def increase_of(rows: World | Archive, run: str, usage: Usage) -> Increase | None:
    """What the report would add, or None. It only reads."""
    return _increase_by_total(rows, run, usage) if usage.is_total else _increase_by_message(rows, run, usage)


def presumed_usd(tokens: Tokens) -> float:
    """What tokens with no price count as towards a dollar limit: more than most models cost."""
    for_millions = tokens.input * 10 + tokens.output * 50 + tokens.cache_read + tokens.cache_write * 12.5
    return round(for_millions / 1e6, 9)


def _increase_by_message(rows: World | Archive, run: str, usage: Usage) -> Increase | None:
    charge_id = usage.message if len(usage.message) >= _UNIQUE_FROM else f"{run}/{usage.message}"
    known = rows.get(Charge, charge_id) if usage.message else None
    charge = known or Charge(id=charge_id, run=run, amount=NOTHING)
    joins_session = bool(usage.session) and not charge.session and charge.run == run
    amount = _grown(charge.amount, usage)
    if amount == charge.amount and not (known and joins_session):
        return None
    session = usage.session if joins_session else charge.session
    total = _latest_total(rows, charge.run, session)
    after_total = total.number if known is None or joins_session else known.after_total
    added = amount - charge.amount
    if after_total < total.last_with_cost:
        added = NOTHING
    elif after_total < total.number:
        added = replace(added, tokens=NOTHING.tokens)
    memo = replace(charge, amount=amount, session=session, after_total=after_total) if usage.message else None
    return Increase(charge.run, session, added, amount if joins_session else added, memo)


def _grown(before: Amount, usage: Usage) -> Amount:
    """A message's amount after one more report of it. Streams report a part first."""
    tokens, usd = before.tokens.joined(usage.tokens, max), round(max(before.usd, usage.cost_usd or 0), 9)
    if usage.cost_usd is None and (tokens != before.tokens or before.unpriced):
        return Amount(tokens=tokens, usd=usd, unpriced=1, presumed_usd=max(presumed_usd(tokens) - usd, 0))
    return Amount(tokens=tokens, usd=usd)


def _increase_by_total(rows: World | Archive, run: str, usage: Usage) -> Increase | None:
    latest, tokens, usd = _latest_total(rows, run, usage.session), usage.tokens.total, usage.cost_usd
    first_cost = usd is not None and latest.last_with_cost < latest.number and tokens == latest.tokens
    if (tokens, usd or 0) <= (latest.tokens, latest.usd) and not first_cost:
        return None
    spend = rows.get(Spend, latest.id)
    before = spend.amount if spend else NOTHING
    total = replace(latest, number=latest.number + 1, tokens=tokens, usd=usd or 0)
    if usd is not None:
        total = replace(total, last_with_cost=total.number)
    added = _settled(before, usage) - before
    return Increase(run, usage.session, added, added, total)


def _settled(before: Amount, total: Usage) -> Amount:
    tokens = before.tokens.joined(total.tokens, max)
    if total.cost_usd is not None:
        # One that lacks messages, such as those of an execution that was killed, takes nothing back.
        least = before.usd if total.tokens.total < before.tokens.total else 0
        return Amount(tokens=tokens, usd=round(max(total.cost_usd, least), 9))
    if before.cost_usd is not None:
        return replace(before, tokens=tokens)
    presumed = before.presumed_usd + presumed_usd(tokens.joined(before.tokens, sub))
    return replace(before, tokens=tokens, unpriced=before.unpriced or 1, presumed_usd=presumed)


def _latest_total(rows: World | Archive, run: str, session: str) -> Total:
    spend_id = Spend.id_of("session", f"{run}/{session}") if session else Spend.id_of("run", run)
    return rows.get(Total, spend_id) or Total(id=spend_id)
