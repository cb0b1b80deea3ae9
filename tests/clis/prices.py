"""What the model server's replies would have cost."""

import genai_prices

# US dollars a million tokens of each sort, as Claude Code charges for a model that the price list lacks.
_UNLISTED = {"claude-opus-5-6": (4, 20, 0.2, 5)}


def cost(api, model, tokens):
    """None if no price is known."""
    if rates := _UNLISTED.get(model):
        return sum(rate * count for rate, count in zip(rates, tokens, strict=True)) / 1e6
    usage = genai_prices.Usage(
        input_tokens=tokens.input + tokens.cache_read + tokens.cache_write,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    try:
        return float(genai_prices.calc_price(usage, model, provider_id=api.provider).total_price)
    except LookupError:
        return None
