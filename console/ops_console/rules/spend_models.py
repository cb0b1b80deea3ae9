"""Divides an amount among the models that used it, so that the parts always add up to it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

from msgspec.structs import astuple, replace

from ops_bus.events.turns import Tokens, Usage
from ops_console.rules.spend import NANO, NOTHING, Amount, ByModel, Charge, Spend, rounded

Counted = TypeVar("Counted", Charge, Spend)

MAX_MODELS = 16  # Of one run. A gateway may make up a name for each reply.
OTHER_MODELS = "other models"
_MAX_NAME = 100


def name_of(model: str) -> str:
    return model[:_MAX_NAME]


def parts_of(row: Charge | Spend) -> ByModel:
    return row.models or ({} if row.amount == NOTHING else {row.model: row.amount})


def with_parts(row: Counted, amount: Amount, parts: ByModel) -> Counted:
    """Most rows have one model, and store only its name."""
    if len(parts) > 1:
        return replace(row, amount=amount, model="", models=parts)
    return replace(row, amount=amount, model=next(iter(parts), ""), models={})


def stated_parts(usage: Usage) -> ByModel:
    """What a report says of each model. A part whose own cost it does not give is unpriced."""
    parts: ByModel = {}
    for share in usage.all_shares():
        if share.tokens.total or not usage.shares:
            cost = None if usage.cost_usd is None else share.cost_usd
            part = Amount(tokens=share.tokens, usd=cost or 0, unpriced=int(cost is None))
            parts[share.model] = parts.get(share.model, NOTHING) + part
    return parts


def changes(before: ByModel, after: ByModel) -> ByModel:
    changed = {model: after.get(model, NOTHING) - before.get(model, NOTHING) for model in before | after}
    return {model: change for model, change in changed.items() if change != NOTHING}


def with_changes(spend: Spend, amount: Amount, by_model: ByModel) -> Spend:
    """The row with a new amount, which these changes brought about."""
    if len(by_model) == 1 and spend.model in by_model and not spend.models:
        return replace(spend, amount=amount)
    parts = dict(parts_of(spend))
    for model, change in by_model.items():
        name = model if model in parts or len(parts) < MAX_MODELS else OTHER_MODELS
        part = parts.get(name, NOTHING) + change
        parts[name] = replace(part, tokens=part.tokens.joined(NOTHING.tokens, max))  # Or it is unreadable.
    parts = {model: part for model, part in parts.items() if part != NOTHING}
    return with_parts(spend, amount, parts if _add_up(amount, parts) else apportioned(amount, parts))


def _add_up(amount: Amount, parts: ByModel) -> bool:
    """They do, unless a correction took back more than a model had."""
    return (
        sum((part.tokens for part in parts.values()), Tokens()) == amount.tokens
        and rounded(sum(part.usd for part in parts.values())) == amount.usd
        and any(part.unpriced for part in parts.values()) == bool(amount.unpriced)
    )


def apportioned(amount: Amount, parts: ByModel) -> ByModel:
    """The amount, divided in the proportions of these parts."""
    names = [name_of(model) for model in parts] or [""]
    if len(names) == 1:
        return {names[0]: amount}
    known = list(parts.values())
    sizes = [part.tokens.total for part in known]
    sorts = zip(
        astuple(amount.tokens), zip(*(astuple(part.tokens) for part in known), strict=True), strict=True
    )
    tokens = zip(*(_divided(count, weights, sizes) for count, weights in sorts), strict=True)
    usd = _divided(round(amount.usd * NANO), _cost_weights(amount, known), sizes)
    is_anyones = not any(part.unpriced for part in known)
    divided: ByModel = {}
    for name, part, counts, cost in zip(names, known, tokens, usd, strict=True):
        divided[name] = divided.get(name, NOTHING) + Amount(
            tokens=Tokens(**dict(zip(Tokens.__struct_fields__, counts, strict=True))),
            usd=cost / NANO,
            unpriced=part.unpriced or int(is_anyones) if amount.unpriced else 0,
        )
    return divided


def _cost_weights(amount: Amount, parts: list[Amount]) -> list[int]:
    """What the priced parts leave of a cost is that of the unpriced. If they leave none, tokens decide."""
    costs = [round(part.usd * NANO) for part in parts]
    left = round(amount.usd * NANO) - sum(costs)
    unpriced = [max(part.tokens.total, 1) if part.unpriced else 0 for part in parts]
    if any(unpriced) and left > 0:
        return [cost + more for cost, more in zip(costs, _divided(left, unpriced), strict=True)]
    return [part.tokens.total for part in parts] if any(unpriced) and not amount.unpriced else costs


def _divided(whole: int, *choices: Sequence[int]) -> list[int]:
    """Whole numbers that add up, by the first weights that are not all zero, or else evenly."""
    weights = next(filter(any, choices), [1] * len(choices[0]))
    marks = [whole * reached // sum(weights) for reached in accumulate(weights, initial=0)]
    return [end - start for start, end in pairwise(marks)]
