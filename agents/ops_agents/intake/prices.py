"""Prices tokens: as reported, or else at the operator's `[prices]`, or else by the list of genai-prices."""

import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ops_bus.config.watch import PriceTable
from ops_bus.events.turns import MAX_COST, Share, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

_RELEASE = re.compile(r"([-@]\d{4}-?\d\d-?\d\d)?(\[\w+\])?$")  # As in -2024-08-06, @20250929 and [1m].

_PRICE_PERIOD = 1800  # Seconds. Prices change by date, and off-peak rates on the half hour.
_OPEN_WEIGHTS = r"\w*llama|qwen|qwq|gemma|phi|mistral|mixtral|devstral|granite|deepseek(-r1)?|gpt-oss"
_LOCAL = re.compile(
    rf"""( ollama(_chat)?/.*
         | [^/]+ : ( (\d+x|e)?[\d.]+b | \d\d+m ) (-.*)?  # A count of weights. :1m is a context window.
         | ({_OPEN_WEIGHTS}) [\d.]* (-coder)? :latest    # Gateways give paid models this tag too.
         ) (?<!cloud)                                    # Ollama's hosted models.""",
    re.VERBOSE,
)
_BEDROCK = re.compile(r"([a-z][a-z-]*\.)+(?=[a-z])")  # The region and maker in us.anthropic.claude-…


class Rates(NamedTuple):
    """US dollars for a million tokens, in a message whose prompt is longer than `above`."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    cache_write_1h: float = 0
    request: float = 0  # For the message itself.
    above: int = -1


class Prices:
    """Gives a usage its cost. `own` is the operator's `[prices]`."""

    def __init__(self, own: Mapping[str, PriceTable]) -> None:
        self._own = {model.lower(): _rates_of(price) for model, price in own.items()}

    def priced(self, usage: Usage, at: float | None = None) -> Usage:
        """The usage with its cost, at the prices of `at` or of now. With no known price it stays None."""
        if usage.cost_usd is not None or usage.is_total or not usage.model:
            return usage
        shares = []
        for share in usage.all_shares():
            if (rates := self._rates(share, at or time.time())) is None:
                return usage
            shares.append(replace(share, cost_usd=min(round(_cost(share, rates), 9), MAX_COST)))
        cost = sum(share.cost_usd or 0 for share in shares)
        return replace(usage, cost_usd=min(round(cost, 9), MAX_COST), shares=tuple(shares[1:]))

    def _rates(self, share: Share, at: float) -> Rates | None:
        for name in _names(share.model) if self._own else ():
            if name in self._own:
                return self._own[name]
        tokens = share.tokens
        prompt = tokens.input + tokens.cache_read + tokens.cache_write
        tiers = _listed_tiers(share.model.lower(), int(at // _PRICE_PERIOD))
        return next((tier for tier in tiers if prompt > tier.above), None)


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


@lru_cache(maxsize=256)
def _listed_tiers(model: str, period: int) -> tuple[Rates, ...]:
    """Highest first; none for an unknown model. Asking the library about each message is 50 times slower."""
    if _LOCAL.fullmatch(model):
        return (Rates(),)
    import genai_prices  # Slow and large, so only a process that meets usage loads it.

    for provider, name in _candidates(model):
        try:
            when = datetime.fromtimestamp(period * _PRICE_PERIOD, UTC)
            listed = genai_prices.calc_price(
                genai_prices.Usage(), name, provider_id=provider, genai_request_timestamp=when
            ).model_price
        except (LookupError, ValueError, OverflowError):
            continue
        # A router is listed with no price, and so is an open model that another host charges for.
        may_be_free = name.endswith("free") or (provider, name) == (None, model)
        if listed.input_mtok or listed.output_mtok or may_be_free:
            return _tiers_of(listed)
    return ()


def _candidates(model: str) -> Iterator[tuple[str | None, str]]:
    """The providers and models that a name may stand for, the likeliest first. None: the model's maker."""
    while "/" in model:
        prefix, _, rest = model.partition("/")
        candidates = [(prefix, rest), ("openrouter", model)]
        yield from reversed(candidates) if ":" in rest else candidates  # Its variants, such as :free.
        yield None, model
        model = rest
    if dotted := _BEDROCK.match(model):
        yield "aws", model
        model = model[dotted.end() :]
    yield None, model


def _tiers_of(listed: "ModelPrice") -> tuple[Rates, ...]:
    from genai_prices.types import TieredPrices

    fresh, cached = listed.input_mtok, (listed.cache_read_mtok, listed.cache_write_mtok)
    read, write = (fresh if each is None else each for each in cached)
    write_1h = getattr(listed, "cache_write_1h_mtok", None) or write
    prices = [fresh, listed.output_mtok, read, write, write_1h, listed.requests_kcount]

    def rates(above: int) -> Rates:
        *for_tokens, for_requests = (
            float(next((tier.price for tier in reversed(each.tiers) if tier.start <= above), each.base))
            if isinstance(each, TieredPrices)
            else float(each or 0)
            for each in prices
        )
        return Rates._make((*for_tokens, for_requests / 1000, above))

    starts = {tier.start for each in prices if isinstance(each, TieredPrices) for tier in each.tiers}
    return tuple(map(rates, sorted({-1, *starts}, reverse=True)))
