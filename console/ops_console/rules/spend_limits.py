"""Warns as a run or a night nears its spend limit, and at the limit tells its runs to wrap up.

A dollar limit can only guess at a model with no price, so each such model is one incident.

Raising a limit does not take back an order that was already given.
"""

from typing import NamedTuple

from msgspec.structs import replace

from ops_bus.events.jobs import ResumeOrdered
from ops_bus.events.runs import MessageReturned, TurnTaken, UsageReported
from ops_bus.events.turns import Usage
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import format_dollars
from ops_console.kernel import Refused, Row, Sender, World, on, on_change
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import (
    Incident,
    IncidentKind,
    clear_incident,
    find_incident,
    raise_incident,
    withdraw_incident,
)
from ops_console.rules.runs.orders import order_to_end
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import Amount, Spend, night_is_spent, rounded
from ops_console.rules.spend_counting import charge_live_run
from ops_console.rules.tasks.leases import is_urgent
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.rules.watch.nights import Night, tonight

SPEND = IncidentKind(
    "spend",
    raised="A run or a night reaches `spend.warn_at` of its limit, or a run passed its limit unstopped.",
    clears="It ends, or you raise the limit. For an ended run, you acknowledge it.",
)
UNPRICED = IncidentKind(
    "unpriced",
    raised="A model with no price is used under a dollar limit.",
    clears="You add it to `[prices]`, or the program states its cost.",
)
_MOST_MODELS = 8  # Of one run. A gateway may make up a name for each reply.


class LimitUse(NamedTuple):
    """How much of a limit is used. It is in dollars or in tokens."""

    share: float
    amount: Amount
    usd: float = 0
    tokens: int = 0

    @property
    def words(self) -> str:
        amount = self.amount
        if not self.usd:
            return f"{amount.tokens.total:,} of the {self.tokens:,} tokens allowed" if self.tokens else ""
        words = f"{format_dollars(amount.cautious_usd)} of the {format_dollars(self.usd)} allowed"
        if amount.presumed_usd:
            guess = format_dollars(amount.presumed_usd)
            words += f" ({guess} is a cautious guess for a model missing from [prices])"
        return words


class Unpriced(Row):
    """The models that have left a run's cost unknown. Its id is the run's."""

    table = "unpriced"

    incidents: dict[str, str] = {}  # By model. Empty until the operator is told.
    may_get_total: bool = True  # Only an agent program's session states one.


@on(TurnTaken, UsageReported)
def count_live_usage(world: World, event: TurnTaken | UsageReported, sender: Sender) -> None:
    usage = event.turn.usage if isinstance(event, TurnTaken) else event.usage
    if usage is None or (added := charge_live_run(world, event.run, usage)) is None:
        return
    run = world.require(Run, event.run)
    if added.unpriced > 0:
        _note_unpriced(world, run.id, usage)
    elif added.unpriced < 0 and run.cost_usd is not None:
        _forget_unpriced(world, run.id)
    # Lifting the last limit has taken back what it raised, but for runs that had ended.
    if world.policy.limits_spend or not run.is_open:
        _hold_run_to_limit(world, run)
        _hold_night_to_limit(world)


def _hold_run_to_limit(world: World, run: Run) -> None:
    limits, spend = world.policy.spend, world.get(Spend, Spend.id_of("run", run.id))
    if spend is None or run.imported:
        return
    usd = _dollars_for(world, run)
    use = _use(spend.amount, usd, limits.tokens_per_run)
    if not run.is_open:
        _judge_ended_run(world, run, spend, use)
    elif _reaches_limit(world, spend, use, "the run has used", run):
        _wrap_up(world, run, f"This run has used {use.words}.")
    if usd or limits.per_night:
        _tell_of_unpriced(world, run, world.require(Spend, spend.id))


@on(MessageReturned)
def tell_of_unstoppable_run(world: World, event: MessageReturned, sender: Sender) -> None:
    """A run at its limit counts on its ending to tell of that, and this one goes on."""
    message = world.require(InboxMessage, event.message).message
    spend = world.get(Spend, Spend.id_of("run", message.run)) if message.kind == "wrap_up" else None
    if spend and (run := world.require(Run, message.run)).is_open:
        use = _use(spend.amount, _dollars_for(world, run), world.policy.spend.tokens_per_run)
        used = f"has used {use.words}" if use.share >= 1 else "is past tonight's limit"
        clear_incident(world, SPEND, spend.id, "the limit was reached")  # Its warning may be acknowledged.
        _raise(world, spend, use, f"the run {used}, and goes on: {event.reason}", run)


def _dollars_for(world: World, run: Run) -> float:
    agent = world.policy.agents.get(run.agent)
    return world.policy.spend.per_run if agent is None or agent.spend_per_run is None else agent.spend_per_run


@on(ResumeOrdered)
def refuse_to_resume_past_limit(world: World, event: ResumeOrdered, sender: Sender) -> None:
    """A limit orders a wrap-up only as it is reached, so nothing would hold the next leg."""
    run, spend = world.require(Run, event.run), world.get(Spend, Spend.id_of("run", event.run))
    use = spend and _use(spend.amount, _dollars_for(world, run), world.policy.spend.tokens_per_run)
    if use and use.share >= 1:
        raise Refused(f"run {run.id} has used {use.words}: raise the limit first, or retry it as a new run")


def _judge_ended_run(world: World, run: Run, spend: Spend, use: LimitUse) -> None:
    """It is too late to warn or to wrap up. A limit that was passed and did not end the run is news."""
    level, reason = _level(world, use), f"the run ended {run.state} after using {use.words}"
    has_overrun = level == "over" and run.state != "over_spend"
    if has_overrun and spend.level == "ended_over":
        _restate(world, spend, use, reason)
    elif has_overrun:
        # A warning that was acknowledged must not take this in.
        clear_incident(world, SPEND, spend.id, f"the run ended {run.state}")
        _raise(world, world.update(spend, level="ended_over"), use, reason, run)
    elif spend.level != "fine":
        if level == "fine":
            _take_back(world, spend)
        clear_incident(world, SPEND, spend.id, f"the run ended {run.state}")
        world.update(spend, level=level)


def _hold_night_to_limit(world: World) -> None:
    limits, spend = world.policy.spend, world.get(Spend, Spend.id_of("night", tonight(world).id))
    if spend is None:
        return
    use = _use(spend.amount, limits.per_night, limits.tokens_per_night)
    if _reaches_limit(world, spend, use, "tonight's runs have used"):
        for run in world.open(Run):
            if _is_bound_by_night(world, run):
                _wrap_up(world, run, f"Tonight's runs have used {use.words}.")


@on(TurnTaken, UsageReported)
def hold_latecomer_to_limit(world: World, event: TurnTaken | UsageReported, sender: Sender) -> None:
    limits = world.policy.spend
    if (limits.per_night or limits.tokens_per_night) and night_is_spent(world):
        run = world.require(Run, event.run)
        if run.is_open and _is_bound_by_night(world, run):
            _wrap_up(world, run, "Tonight's runs have reached their spend limit.")


def _is_bound_by_night(world: World, run: Run) -> bool:
    """A run that calls no model, such as a backup, saves nothing by stopping."""
    attempt = world.get(Attempt, run.id)
    if attempt and is_urgent(world, world.require(Task, attempt.task)):
        return False
    return bool(run.turns or world.get(Spend, Spend.id_of("run", run.id)))


@on(PolicyApplied)
def follow_new_limits(world: World, event: PolicyApplied, sender: Sender) -> None:
    _hold_night_to_limit(world)
    for run in world.open(Run):
        _hold_run_to_limit(world, run)


@on_change(Run)
def follow_run(world: World, before: Run | None, run: Run) -> None:
    has_spent = run.cost_usd or run.tokens.total  # Or looking for its sum would read the record in vain.
    if has_spent and not (run.is_open and before and before.is_open):
        _hold_run_to_limit(world, run)


@on_change(Night)
def end_nights_warning(world: World, before: Night | None, night: Night) -> None:
    if not night.is_open:
        clear_incident(world, SPEND, Spend.id_of("night", night.id), "the night ended")


def _use(amount: Amount, usd: float, tokens: int) -> LimitUse:
    """Of the limit that is nearest."""
    of_dollars = rounded(amount.cautious_usd / usd) if usd else 0
    if tokens and (not usd or amount.tokens.total / tokens >= of_dollars):
        return LimitUse(amount.tokens.total / tokens, amount, tokens=tokens)
    return LimitUse(of_dollars, amount, usd)


def _level(world: World, use: LimitUse) -> str:
    if use.share >= 1:
        return "over"
    return "warned" if use.share >= world.policy.spend.warn_at else "fine"


def _reaches_limit(world: World, spend: Spend, use: LimitUse, who_used: str, run: Run | None = None) -> bool:
    """Keep the level and its one incident up to date. True only as the limit is reached."""
    level = _level(world, use)
    if level == spend.level:
        if level != "fine" and _was_overstated(world, spend):
            _restate(world, spend, use, f"{who_used} {use.words}")
        return False
    world.update(spend, level=level)
    if level == "fine":
        _take_back(world, spend)
    elif level == "warned" or run is None:  # A run at its limit ends `over_spend`, which is an incident.
        _raise(world, spend, use, f"{who_used} {use.words}", run)
    return level == "over"


def _raise(world: World, spend: Spend, use: LimitUse, reason: str, run: Run | None) -> None:
    agent, run_id, scope = (run.agent, run.id, run.scope) if run else ("", "", "")
    evidence = _evidence(spend, use)
    raise_incident(world, SPEND, spend.id, reason, agent=agent, run=run_id, scope=scope, evidence=evidence)


def _restate(world: World, spend: Spend, use: LimitUse, reason: str) -> None:
    if incident := find_incident(world, SPEND, spend.id):
        world.update(incident, reason=reason, evidence=_evidence(spend, use))


def _was_overstated(world: World, spend: Spend) -> bool:
    """Whether a program's own total has come to less than the estimate in the incident."""
    incident = find_incident(world, SPEND, spend.id)
    return incident is not None and spend.amount.cautious_usd < incident.evidence.get("usd", 0)


def _take_back(world: World, spend: Spend) -> None:
    if _was_overstated(world, spend):
        withdraw_incident(world, SPEND, spend.id, "the reported cost is lower than the estimate")
    else:
        clear_incident(world, SPEND, spend.id, "the limit was raised")


def _evidence(spend: Spend, use: LimitUse) -> dict[str, float]:
    amount = spend.amount
    return {"usd": amount.cautious_usd, "tokens": amount.tokens.total, "share": round(use.share, 3)}


def _wrap_up(world: World, run: Run, why: str) -> None:
    text = f"{why} Wrap up now: say what is done and what is left."
    order_to_end(world, world.require(Run, run.id), "wrap_up", text)


def _note_unpriced(world: World, run_id: str, usage: Usage) -> None:
    known = world.get(Unpriced, run_id) or Unpriced(id=run_id, at=world.now)
    if usage.model not in known.incidents and len(known.incidents) < _MOST_MODELS:
        incidents = known.incidents | {usage.model: ""}
        may_get_total = known.may_get_total and bool(usage.session)
        world.put(replace(known, incidents=incidents, may_get_total=may_get_total))


def _tell_of_unpriced(world: World, run: Run, spend: Spend) -> None:
    """For a run under a dollar limit. A program that may yet state its cost has until it nears the limit."""
    known = world.get(Unpriced, run.id) if spend.amount.unpriced else None
    if known is None or (known.may_get_total and run.is_open and spend.level == "fine"):
        return
    if untold := [model for model, incident in known.incidents.items() if not incident]:
        told = {model: _raise_unpriced(world, run, model).id for model in untold}
        world.update(known, incidents=known.incidents | told)


def _forget_unpriced(world: World, run_id: str) -> None:
    """The run's whole cost is known after all. An incident stays if other runs have a part in it."""
    if (known := world.get(Unpriced, run_id)) is None:
        return
    world.update(known, incidents={}, may_get_total=True)
    for incident_id in filter(None, known.incidents.values()):
        incident = world.get(Incident, incident_id)
        if incident and incident.occurrences > 1:
            world.update(incident, occurrences=incident.occurrences - 1)
        elif incident and incident.state != "closed":
            withdraw_incident(world, UNPRICED, incident.key, "the run's cost was reported")


@on(PolicyApplied)
def follow_new_prices(world: World, event: PolicyApplied, sender: Sender) -> None:
    for model in world.policy.prices:
        clear_incident(world, UNPRICED, model, "the model has a price")


def _raise_unpriced(world: World, run: Run, model: str) -> Incident:
    what, fix = f"{model} has no price", f'add [prices."{model}"] with its input and output to config.toml'
    if not model:
        what, fix = "usage that names no model has no price", "report its cost, or a model for [prices]"
    reason = f"{what}, so the dollar limits count it at a cautious guess: {fix}"
    evidence = {"model": model}
    return raise_incident(world, UNPRICED, model, reason, agent=run.agent, run=run.id, evidence=evidence)
