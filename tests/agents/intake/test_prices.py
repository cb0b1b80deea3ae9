from contextlib import suppress
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

import ops_agents
from ops_agents.intake import Intake
from ops_bus.config.file import BadConfig, parse_config
from ops_bus.config.schema import Config, config_from, policy_of
from ops_bus.events.history import UsageImported
from ops_bus.events.runs import TurnTaken, UsageReported
from ops_bus.events.turns import Share, Tokens, Usage
from tests.support.replies import anthropic, text

priced = Intake(Config()).usage


def test_each_sort_of_token_has_its_own_price():
    tokens = Tokens(input=1000, output=100, cache_read=10_000, cache_write=2000)
    cost = priced(Usage(tokens=tokens, model="claude-sonnet-4-20250514")).cost_usd
    assert cost == pytest.approx((1000 * 3 + 100 * 15 + 10_000 * 0.3 + 2000 * 3.75) / 1e6)


@pytest.mark.parametrize("prompt", [300, 200_000, 200_001, 900_000])
def test_every_listed_model_costs_what_the_library_says(prompt):
    tokens = Tokens(input=prompt - 200, output=77, cache_read=150, cache_write=50)
    billed = genai_prices.Usage(
        input_tokens=prompt, output_tokens=77, cache_read_tokens=150, cache_write_tokens=50
    )
    at, compared = datetime(2026, 12, 1, 17, tzinfo=UTC), 0
    for model in {model.id for provider in get_snapshot().providers for model in provider.models}:
        if model.endswith(":free"):  # Without the provider, the library takes it for the paid one.
            continue
        with suppress(LookupError):
            listed = genai_prices.calc_price(billed, model, genai_request_timestamp=at).total_price
            cost = priced(Usage(tokens=tokens, model=model), at=at.timestamp()).cost_usd
            assert cost == pytest.approx(float(listed), abs=1e-9), model
            compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    "model",
    [
        "",
        "a-model-of-our-own",
        "\x00([",
        "team/smart",
        "/",
        "openrouter/auto",
        "gpt-oss:120b-cloud",
        "ollama/x:cloud",
    ],
)
def test_a_model_with_no_price_has_no_cost(model):
    assert priced(Usage(tokens=Tokens(input=1000), model=model)).cost_usd is None


@pytest.mark.parametrize(
    ("model", "usd"),
    [
        ("anthropic/claude-sonnet-4.5", 0.3),
        ("anthropic/claude-sonnet-4-5", 0.3),
        ("openrouter/anthropic/claude-sonnet-4.5", 0.3),
        ("litellm/vertex_ai/claude-sonnet-4-5@20250929", 0.3),
        ("team-gateway/Claude-Sonnet-4-5", 0.3),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.33),
        ("bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.3),
        ("amazon.nova-pro-v1:0", 0.08),
        ("gemini/gemini-2.0-flash", 0.01),
        ("models/gemini-2.0-flash", 0.01),
        ("azure/gpt-4.1", 0.2),
        ("deepseek/deepseek-r1:free", 0),
        ("deepseek-r1:8b", 0),
        ("deepseek-r1:latest", 0),
        ("gemma3:270m", 0),
        ("qwen2.5:1.5b-instruct-q4_K_M", 0),
        ("ollama_chat/deepseek-r1", 0),
    ],
)
def test_a_model_is_found_under_the_names_of_gateways_and_clouds_and_a_local_one_is_free(model, usd):
    assert priced(Usage(tokens=Tokens(input=100_000), model=model)).cost_usd == pytest.approx(usd)


@pytest.mark.parametrize(
    "model",
    [
        *("claude-opus-4-1:latest", "gateway/claude-opus-4-1:latest", "claude-sonnet-4-5:1m", "smart:latest"),
        *("together/llama3.3:70b", "together/gemma-3", "mistral-medium:latest", "ollama/gpt-oss:120b-cloud"),
    ],
)
def test_a_model_that_may_be_paid_for_is_never_free(model):
    assert priced(Usage(tokens=Tokens(input=100_000), model=model)).cost_usd != 0


OWN = """
[prices."gpt-4o"]
input = 1
output = 20
[prices."team/Smart"]
input = 1
output = 20
cache_read = 0
cache_write = 300
cache_write_1h = 4000
[prices."llama:8b"]
input = 1
output = 20
cache_write = 300
"""
MILLIONS = Tokens(input=10**6, output=10**6, cache_read=10**6, cache_write=2 * 10**6)


@pytest.mark.parametrize(
    ("model", "usd"),
    [
        ("gpt-4o", 24),
        ("azure/gpt-4o-2024-08-06", 24),
        ("team/smart", 4321),
        ("ollama/llama:8b", 622),
        ("gpt-4o-mini", 0.15 + 0.6 + 0.075 + 0.3),
        ("smart", None),
    ],
)
def test_the_operators_price_beats_the_list(model, usd):
    intake, usage = Intake(parse_config(OWN)), Usage(tokens=MILLIONS, model=model, cache_write_1h=10**6)
    for kind in (UsageReported, UsageImported):
        assert intake.admit(kind(run="r", usage=usage)).usage.cost_usd == pytest.approx(usd)


def test_a_reported_cost_beats_the_operators_price_and_a_total_is_never_priced():
    intake = Intake(parse_config(OWN))
    assert intake.usage(Usage(tokens=MILLIONS, model="gpt-4o", cost_usd=0)).cost_usd == 0
    assert intake.usage(Usage(tokens=MILLIONS, model="gpt-4o", is_total=True)).cost_usd is None


def test_a_leg_uses_the_operators_price():
    with ops_agents.testing.watch(OWN) as seen, ops_agents.leg("checker") as leg:
        leg.turn(anthropic(text("Done."), model="team/smart"))
    assert seen.of(TurnTaken)[0].turn.usage.cost_usd == pytest.approx((10 + 5 * 20) / 1e6)


def test_prices_survive_as_policy():
    assert config_from(policy_of(parse_config(OWN))).prices == parse_config(OWN).prices


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ("input = 1", "prices.my-model: set both input and output"),
        ("input = -1\noutput = 1", "prices.my-model.input: Expected `float` >= 0"),
        ("input = 1\noutput = nan", "prices.my-model.output: "),
        ("input = 1\noutput = inf", "prices.my-model.output: "),
        ('input = "$3"\noutput = 1', "prices.my-model.input: Expected `float"),
        ("input = 1\noutput = 1\ncached_read = 1", "the nearest is prices.my-model.cache_read"),
    ],
)
def test_a_bad_price_is_refused_by_name(settings, error):
    with pytest.raises(BadConfig, match=error):
        parse_config(f'{OWN}[prices."my-model"]\n{settings}')


@pytest.mark.parametrize(("advisor", "usd"), [("claude-opus-4-5", 0.06 + 0.2), ("novel", None)])
def test_another_models_share_has_its_own_price(advisor, usd):
    share = Share(tokens=Tokens(input=40_000), model=advisor)
    usage = Usage(tokens=Tokens(input=100_000), model="claude-haiku-4-5", shares=(share,))
    assert priced(usage).cost_usd == pytest.approx(usd)
    assert priced(usage).shares[0].cost_usd == (usd and pytest.approx(0.2))
