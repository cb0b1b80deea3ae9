"""The tokens and the cost that each provider's response states."""

import pytest
from msgspec.structs import astuple

from ops_agents.intake import Intake
from ops_agents.replies.providers import classify
from ops_bus.config.schema import Config
from tests.support.replies import (
    anthropic,
    chat,
    gemini,
    ollama,
    responses,
)

CACHE = {"cached_tokens": 60, "cache_write_tokens": 10}
ANTHROPIC_CACHE = {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 10}
XAI = {"prompt_tokens": 10, "completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 100}}
GEMINI_PROMPT = {"promptTokenCount": 85, "toolUsePromptTokenCount": 5, "cachedContentTokenCount": 60}


@pytest.mark.parametrize(
    ("reply", "tokens"),
    [
        (anthropic(usage={"input_tokens": 30, "output_tokens": 7} | ANTHROPIC_CACHE), (30, 7, 60, 10)),
        (
            anthropic(usage={"input_tokens": 1, "iterations": [{"type": "compaction", "input_tokens": 9}]}),
            (10, 0, 0, 0),
        ),
        (
            chat(usage={"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": CACHE}),
            (30, 7, 60, 10),
        ),
        (
            responses(usage={"input_tokens": 100, "output_tokens": 7, "input_tokens_details": CACHE}),
            (30, 7, 60, 10),
        ),
        (
            gemini(usageMetadata=GEMINI_PROMPT | {"candidatesTokenCount": 3, "thoughtsTokenCount": 4}),
            (30, 7, 60, 0),
        ),
        (ollama(), (7, 3, 0, 0)),
        (chat(usage=XAI | {"total_tokens": 115}), (10, 105, 0, 0)),
        (chat(usage=XAI), (10, 105, 0, 0)),
        (chat(usage=XAI | {"completion_tokens": 200, "total_tokens": 310}), (10, 300, 0, 0)),
        (chat(usage=XAI | {"completion_tokens": 200, "total_tokens": 210}), (10, 200, 0, 0)),
        (chat(usage={"prompt_tokens": None, "completion_tokens": -1}), (0, 0, 0, 0)),
    ],
)
def test_input_tokens_leave_out_the_cache_and_output_includes_reasoning(reply, tokens):
    assert astuple(classify(reply).usage.tokens) == tokens


SONNET = {"model": "claude-sonnet-4-5"}
PROMPT = {"prompt_tokens": 100_000}
AN_HOUR = {"ephemeral_1h_input_tokens": 100_000}
WRITTEN = {"cache_creation_input_tokens": 100_000, "cache_creation": AN_HOUR}
LITELLM_WRITTEN = {"cache_creation_tokens": 100_000, "cache_creation_token_details": AN_HOUR}
ADVICE = {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 20_000}


@pytest.mark.parametrize(
    ("reply", "usd"),
    [
        (anthropic(usage=WRITTEN), 0.6),
        (anthropic(usage={"iterations": [WRITTEN | {"type": "compaction"}]}), 0.6),
        (
            anthropic(
                usage={
                    "input_tokens": 1000,
                    "iterations": [{"type": "message", "input_tokens": 1000}, ADVICE],
                }
            ),
            0.103,
        ),
        (chat(usage=PROMPT | {"prompt_tokens_details": LITELLM_WRITTEN}), 0.6),
        (chat(usage=PROMPT | {"cost": 9}), 9),
        (chat(usage=PROMPT | {"cost": 0}), 0),
        (chat(usage=PROMPT | {"cost": {"total_cost": 9}}), 9),
        (chat(usage=PROMPT | {"cost_in_usd_ticks": 9 * 10**10}), 9),
        (
            chat(usage=PROMPT | {"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 8}}),
            9,
        ),
        (chat(usage=PROMPT | {"cost": 0, "is_byok": True}), 0.3),
        *((chat(usage=PROMPT | {"cost": bad}), 0.3) for bad in (-1, "dear", float("nan"), 1e99)),
        (responses(usage={"input_tokens": 1, "cost": 9}), 9),
        (ollama(), 0),
        (chat(usage=PROMPT) | {"system_fingerprint": "fp_ollama"}, 0),
    ],
)
def test_what_a_reply_costs(reply, usd):
    assert Intake(Config()).turn(classify(reply | SONNET)).usage.cost_usd == pytest.approx(usd)
