"""Reads what a model span used and cost."""

from ops_agents.replies.fields import count_at, field, text_at
from ops_agents.replies.usage import dollars, model_name, tokens_including_cache
from ops_agents.telemetry.otlp.records import Attributes
from ops_bus.events.turns import Usage

INPUT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
_WRITTEN = (
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "llm.token_count.prompt_details.cache_write",
)
_MODEL = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")
_PROVIDER = ("gen_ai.provider.name", "gen_ai.system", "llm.provider")
_LONGEST_NAME = 200


def usage_in(attributes: Attributes) -> Usage | None:
    prompt, output, read, written = (_count(attributes, names) for names in (INPUT, _OUTPUT, _READ, _WRITTEN))
    if not (prompt or output):
        return None
    if prompt < read + written:  # Older instrumentations leave the cache out, as Anthropic's API does.
        prompt += read + written
    return Usage(
        tokens=tokens_including_cache(prompt, output, read, written),
        model=model_name(text_at(attributes, *_MODEL)[:_LONGEST_NAME], text_at(attributes, *_PROVIDER)),
        cost_usd=dollars(field(attributes, "gen_ai.usage.cost", "llm.cost.total")) or None,
    )


def _count(attributes: Attributes, names: tuple[str, ...]) -> int:
    """Some senders have only text for values."""
    text = text_at(attributes, *names)
    return int(text) if text.isdecimal() and len(text) < 12 else count_at(attributes, *names)
