"""What a CLI says that a session has spent in all, which is more than its messages show."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import add

from msgspec.structs import replace

from ops_agents.clis.reader import Reader
from ops_bus.events.turns import Tokens, Usage


def total_since(readers: Iterable[Reader], since: float) -> Usage | None:
    """The highest running total, less what was spent before `since`. None if either is unknown."""
    readers = list(readers)
    totals = [each for reader in readers for each in reader.totals]
    earlier = [total for at, total in totals if at is not None and at < since]
    later = [total for at, total in totals if at is None or at >= since]
    has_past = any(
        reader.has_unknown_past or (reader.first_message_at or since) < since for reader in readers
    )
    if not later or (has_past and not earlier):
        return None
    total = max(later, key=lambda each: each.tokens.total)
    if not earlier or earlier[-1].tokens.total > total.tokens.total:  # Older versions begin anew on resuming.
        return total
    before = earlier[-1]
    is_priced = total.cost_usd is not None and before.cost_usd is not None
    cost = max((total.cost_usd or 0) - (before.cost_usd or 0), 0) if is_priced else None
    return replace(total, tokens=total.tokens.beyond(before.tokens), cost_usd=cost)


def remainders(stated: Mapping[str, Tokens], counted: Mapping[str, Tokens]) -> Iterator[Usage]:
    """For each model, the tokens that no message accounts for. A message may name its model another way."""
    others = (tokens for model, tokens in counted.items() if model not in stated)
    unmatched = reduce(lambda one, other: one.joined(other, add), others, Tokens())
    for model, tokens in sorted(stated.items(), key=lambda each: -each[1].total):
        missing = tokens.beyond(counted.get(model, Tokens()))
        missing, unmatched = missing.beyond(unmatched), unmatched.beyond(missing)
        if missing.total:
            yield Usage(tokens=missing, model=model)
