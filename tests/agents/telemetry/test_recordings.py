"""What real producers sent gives the true counts and ending, in any encoding and any order."""

import copy
import random

import pytest

from ops_agents.telemetry.otlp.request import JSON, PROTOBUF
from ops_bus.events.turns import Tokens
from tests.support.paths import SHARED_DATA
from tests.support.telemetry import RECORDINGS, one_by_one, recording

SHORT_WAITS = '[legs]\nheartbeat = "10s"\nlost_after = "20s"\nno_progress_after = "30s"'

OWN = {
    "genai-openai-twice-streaming": "done",
    "google-adk-streaming": "done",
    "google-adk-subagent": "done",
    "openinference-long": "done",
    "openllmetry-server-error": "failed",
    "pydantic-ai-private": "unknown",
    "pydantic-ai-structured": "done",
    "pydantic-ai-subagent": "done",
    "pydantic-ai-twice-healthy": "done",
    "smolagents-bad-key": "failed",
    "smolagents-subagent": "done",
    "strands-cut-off": "failed",
    "vercel-ai-side-by-side": "done silent_stop",
    "vercel-ai-step-limit": "silent_stop",
    "vercel-ai-too-many": "failed",
}
SHARED = {
    "anthropic-sdk": "silent_stop",
    "google-adk": "unknown",
    "openinference": "silent_stop",
    "openinference-hidden": "unknown",
    "openinference-limit": "done",
    "openinference-pulse": "lost",
    "openllmetry": "silent_stop",
    "otel-genai-openai": "silent_stop",
    "otel-openai-v2": "silent_stop",
    "pydantic-ai": "failed",  # It raises at the second empty reply.
    "pydantic-answer": "done",
    "pydantic-hang": "lost",
    "smolagents": "silent_stop",
    "strands": "silent_stop",
    "strands-anthropic": "done",
    "vercel-ai": "silent_stop",
}


def span_by_span(bodies):
    return [each for body in bodies for each in one_by_one(body)]


def twice_and_shuffled(bodies, seed=1):
    return random.Random(seed).sample(bodies * 2, 2 * len(bodies))


ORDERS = {
    "as sent": (PROTOBUF, list),
    "span by span": (JSON, span_by_span),
    "backwards": (JSON, reversed),
    "twice and shuffled": (PROTOBUF, twice_and_shuffled),
}


def play(standing_with, recorded, order):
    standing, (encoding, arrange) = standing_with(SHORT_WAITS), order
    standing.post(*arrange([each["body"] for each in recorded["requests"]]), encoding=encoding)
    standing.wait("45s")
    runs = standing.runs
    tokens = sum((run.tokens for run in runs), Tokens())
    assert sum(run.turns for run in runs) == recorded["turns"]
    assert tokens.total - tokens.output == recorded["input_tokens_with_cache"]
    assert all(run.cost_usd for run in runs)
    return runs, tokens


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", OWN)
def test_a_recording_gives_its_true_counts_and_ending(standing_with, name, order):
    recorded = recording(RECORDINGS / f"{name}.json.gz")
    runs, tokens = play(standing_with, recorded, ORDERS[order])
    assert sorted(run.state for run in runs) == OWN[name].split()
    if not name.startswith("smolagents"):  # Its spans do not say what came from the cache.
        assert tokens == Tokens(**recorded["tokens"])
    assert sum(run.tool_calls for run in runs) == recorded["tool_calls"]


def test_every_recording_is_played():
    assert {path.name.removesuffix(".json.gz") for path in RECORDINGS.iterdir()} == set(OWN)


@pytest.mark.parametrize("order", [*ORDERS, "spans shuffled"])
@pytest.mark.parametrize("name", SHARED)
def test_a_public_capture_gives_one_run_with_its_true_counts_and_ending(
    shared_data, standing_with, name, order
):
    arrangement = ORDERS.get(order, (JSON, lambda bodies: twice_and_shuffled(span_by_span(bodies))))
    (run,), _ = play(standing_with, recording(SHARED_DATA / f"otlp/{name}.json"), arrangement)
    assert (run.agent, run.state, run.legs) == ("site-check", SHARED[name], 1)


def test_a_reply_whose_log_record_comes_just_after_its_span_is_seen_whole(shared_data, standing):
    first, rest, _, spans = (
        each["body"] for each in recording(shared_data / "otlp/otel-openai-v2.json")["requests"]
    )
    (scoped,) = rest["resourceLogs"][0]["scopeLogs"]
    last = copy.deepcopy(rest)
    last["resourceLogs"][0]["scopeLogs"][0]["logRecords"] = [scoped["logRecords"].pop()]
    standing.post(first, rest, spans, last)
    assert (standing.run.turns, standing.run.empty_replies) == (3, 1)


def test_the_cause_is_the_providers_error(standing_with):
    recorded = recording(RECORDINGS / "smolagents-bad-key.json.gz")
    (run,), _ = play(standing_with, recorded, ORDERS["as sent"])
    assert run.cause.startswith("openai.AuthenticationError: Error code: 401 - Incorrect API key")
