"""Reads what a response used and cost. Most providers and gateways report it in OpenAI's shape."""

from decimal import Decimal

from ops_agents.replies.fields import count_at, field, text_at
from ops_bus.events.turns import MAX_COST, Tokens, Usage

_TICKS = 10**10  # In a US dollar, at xAI.


def usage_of(response: object) -> Usage | None:
    """Of OpenAI's Chat or Responses, which differ only in what they call the counts."""
    if (usage := field(response, "usage")) is None:
        return None
    details = field(usage, "prompt_tokens_details", "input_tokens_details")
    prompt = count_at(usage, "prompt_tokens", "input_tokens")
    read = count_at(details, "cached_tokens")
    written = count_at(details, "cache_write_tokens") or count_at(details, "cache_creation_tokens")
    is_ollama = text_at(response, "system_fingerprint") == "fp_ollama"
    return Usage(
        tokens=tokens_including_cache(prompt, whole_output(usage, read + written), read, written),
        model=model_name(text_at(response, "model"), "ollama" if is_ollama else ""),
        message=text_at(response, "id"),
        cost_usd=reported_cost(usage),
        cache_write_1h=count_at(field(details, "cache_creation_token_details"), "ephemeral_1h_input_tokens"),
    )


def whole_output(usage: object, cached: int) -> int:
    """With the reasoning, which xAI and Gemini leave out of the output and count only in the total."""
    output = count_at(usage, "completion_tokens", "output_tokens")
    details = field(usage, "completion_tokens_details", "output_tokens_details")
    reasoning = count_at(details, "reasoning_tokens")
    unexplained = count_at(usage, "total_tokens") - count_at(usage, "prompt_tokens", "input_tokens") - output
    if unexplained > 0 and unexplained != cached:  # Some gateways leave the cache out of the prompt.
        return output + unexplained
    return output + reasoning if reasoning > output else output


def reported_cost(usage: object) -> float | None:
    """What a gateway or provider says that it charged, in US dollars."""
    if ticks := dollars(field(usage, "cost_in_usd_ticks"), per_dollar=_TICKS):
        return ticks
    stated = field(usage, "cost")
    cost = dollars(stated if isinstance(stated, int | float | Decimal) else field(stated, "total_cost"))
    if cost is None or not field(usage, "is_byok"):
        return cost
    # With the user's own key, OpenRouter's cost is only its fee.
    upstream = dollars(field(field(usage, "cost_details"), "upstream_inference_cost"))
    return None if upstream is None else dollars(cost + upstream)


def tokens_including_cache(prompt: int, output: int, read: int, written: int = 0) -> Tokens:
    """For providers that count the cache inside the prompt."""
    return Tokens(input=max(prompt - read - written, 0), output=output, cache_read=read, cache_write=written)


def dollars(amount: object, per_dollar: int = 1) -> float | None:
    """The amount in US dollars, or None if it is no plausible sum of money."""
    if not isinstance(amount, int | float | Decimal) or amount != amount:  # The last is NaN.
        return None
    return float(amount) / per_dollar if 0 <= amount <= MAX_COST * per_dollar else None


def model_name(model: str, provider: str) -> str:
    """Ollama's models are told apart, since they are free and bear the names of hosted ones."""
    return f"ollama/{model}" if provider == "ollama" else model
