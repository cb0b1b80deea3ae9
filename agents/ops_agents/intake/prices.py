"""What tokens cost, from the price list that ships with genai-prices."""

import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from ops_bus.events.turns import Usage

_MAX_COST = 1e6  # What an event can carry. Only a broken count of tokens comes near it.
_PRICE_PERIOD = 1800  # Seconds. Prices change by date, and off-peak rates on the half hour.


class _Rates(NamedTuple):
    """US dollars for a million tokens, in a message whose prompt is longer than `above`."""

    above: int
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    request: float  # For the message itself.


def priced(usage: Usage, at: float | None = None) -> Usage:
    """The usage with its cost, at the prices of `at` or of now. Without a known price the cost stays None."""
    if usage.cost_usd is not None or usage.is_total or not usage.model:
        return usage
    tokens, period = usage.tokens, int((at or time.time()) // _PRICE_PERIOD)
    prompt = tokens.input + tokens.cache_read + tokens.cache_write
    rates = next((tier for tier in _tiers(usage.model, period) if prompt > tier.above), None)
    if rates is None:
        return usage
    for_an_hour = min(usage.cache_write_1h, tokens.cache_write)
    for_millions = (
        tokens.input * rates.input
        + tokens.output * rates.output
        + tokens.cache_read * rates.cache_read
        + (tokens.cache_write - for_an_hour) * rates.cache_write
        + for_an_hour * rates.cache_write_1h
    )
    return replace(usage, cost_usd=min(round(for_millions / 1e6 + rates.request, 9), _MAX_COST))


@lru_cache(maxsize=256)
def _tiers(model: str, period: int) -> tuple[_Rates, ...]:
    """Highest first; none for an unknown model. Asking the library about each message is 50 times slower."""
    import genai_prices  # Slow and large, so only a process that meets usage loads it.
    from genai_prices.types import TieredPrices

    try:
        when = datetime.fromtimestamp(period * _PRICE_PERIOD, UTC)
        listed = genai_prices.calc_price(
            genai_prices.Usage(), model, genai_request_timestamp=when
        ).model_price
    except (LookupError, ValueError, OverflowError):
        return ()
    read, write = (
        listed.input_mtok if each is None else each
        for each in (listed.cache_read_mtok, listed.cache_write_mtok)
    )
    write_1h = getattr(listed, "cache_write_1h_mtok", None) or write
    prices = [listed.input_mtok, listed.output_mtok, read, write, write_1h, listed.requests_kcount]

    def rates(above: int) -> _Rates:
        *for_tokens, for_requests = (
            float(next((tier.price for tier in reversed(each.tiers) if tier.start <= above), each.base))
            if isinstance(each, TieredPrices)
            else float(each or 0)
            for each in prices
        )
        return _Rates._make((above, *for_tokens, for_requests / 1000))

    starts = {tier.start for each in prices if isinstance(each, TieredPrices) for tier in each.tiers}
    return tuple(map(rates, sorted({-1, *starts}, reverse=True)))
