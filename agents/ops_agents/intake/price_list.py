"""Looks up a model's rates in the price list that ships with genai-prices, under any of its names."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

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


def listed_rates(model: str, prompt: int, at: float) -> Rates | None:
    """For a message with `prompt` tokens, at that time. None for a model that is not listed."""
    tiers = _tiers(model.lower(), int(at // _PRICE_PERIOD))
    return next((tier for tier in tiers if prompt > tier.above), None)


@lru_cache(maxsize=256)
def _tiers(model: str, period: int) -> tuple[Rates, ...]:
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
        if (
            listed.input_mtok
            or listed.output_mtok
            or name.endswith("free")
            or (provider, name) == (None, model)
        ):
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

    read, write = (
        listed.input_mtok if each is None else each
        for each in (listed.cache_read_mtok, listed.cache_write_mtok)
    )
    write_1h = getattr(listed, "cache_write_1h_mtok", None) or write
    prices = [listed.input_mtok, listed.output_mtok, read, write, write_1h, listed.requests_kcount]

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
