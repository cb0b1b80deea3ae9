"""Prices tokens: as reported, or else at the operator's `[prices]`, or else at the list price."""

import re
import time
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from ops_agents.intake.price_list import Rates, listed_rates
from ops_bus.config.watch import PriceTable
from ops_bus.events.turns import MAX_COST, Share, Usage

_RELEASE = re.compile(r"([-@]\d{4}-?\d\d-?\d\d)?(\[\w+\])?$")  # As in -2024-08-06, @20250929 and [1m].


class Prices:
    """Gives a usage its cost. `own` is the operator's `[prices]`."""

    def __init__(self, own: Mapping[str, PriceTable]) -> None:
        self._own = {model.lower(): _rates_of(price) for model, price in own.items()}

    def priced(self, usage: Usage, at: float | None = None) -> Usage:
        """The usage with its cost, at the prices of `at` or of now. With no known price it stays None."""
        if usage.cost_usd is not None or usage.is_total or not usage.model:
            return usage
        cost = 0.0
        for share in (_own_share(usage), *usage.shares):
            if (rates := self._rates(share, at or time.time())) is None:
                return usage
            cost += _cost(share, rates)
        return replace(usage, cost_usd=min(round(cost, 9), MAX_COST))

    def _rates(self, share: Share, at: float) -> Rates | None:
        for name in _names(share.model) if self._own else ():
            if name in self._own:
                return self._own[name]
        tokens = share.tokens
        return listed_rates(share.model, tokens.input + tokens.cache_read + tokens.cache_write, at)


def _names(model: str) -> Iterator[str]:
    """The whole name first, then without its date, and without each provider in front."""
    parts = model.lower().split("/")
    for start in range(len(parts)):
        yield (name := "/".join(parts[start:]))
        yield _RELEASE.sub("", name)


def _rates_of(price: PriceTable) -> Rates:
    fresh = price.input or 0
    read, write = (fresh if each is None else each for each in (price.cache_read, price.cache_write))
    write_1h = write if price.cache_write_1h is None else price.cache_write_1h
    return Rates(fresh, price.output or 0, read, write, write_1h)


def _own_share(usage: Usage) -> Share:
    tokens, for_an_hour = usage.tokens, usage.cache_write_1h
    for other in usage.shares:
        tokens = tokens.beyond(other.tokens)
        for_an_hour = max(for_an_hour - other.cache_write_1h, 0)
    return Share(tokens=tokens, model=usage.model, cache_write_1h=for_an_hour)


def _cost(share: Share, rates: Rates) -> float:
    tokens = share.tokens
    for_an_hour = min(share.cache_write_1h, tokens.cache_write)
    for_millions = (
        tokens.input * rates.input
        + tokens.output * rates.output
        + tokens.cache_read * rates.cache_read
        + (tokens.cache_write - for_an_hour) * rates.cache_write
        + for_an_hour * rates.cache_write_1h
    )
    return for_millions / 1e6 + rates.request
