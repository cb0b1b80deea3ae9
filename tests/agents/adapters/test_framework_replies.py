"""What each framework makes of a provider's reply must be judged and priced as that reply itself."""

import agents
import anthropic
import openai
import pydantic_ai
import pytest
from langchain_core.messages import AIMessage
from msgspec.structs import astuple
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.native_tools import AdvisorTool
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider

import ops_agents
from ops_agents.adapters import Halted, openai_agents
from ops_agents.adapters.pydantic_ai import Watch
from ops_bus.events.runs import Nudged, TurnTaken
from tests.support import replies as wire
from tests.support.frameworks import FETCH, FRAMEWORKS, Play
from tests.support.web import ScriptedServer

SONNET = "claude-sonnet-4-5"
USED = {"input_tokens": 100, "output_tokens": 50, "total_tokens": 150}
CHAT_USED = {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 150}
ADVISED = {
    "input_tokens": 1000,
    "output_tokens": 0,
    "iterations": [
        {"type": kind, "model": "claude-opus-4-5", "input_tokens": tokens, "output_tokens": 0}
        | {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
        for kind, tokens in [("message", 1000), ("compaction", 9000), ("advisor_message", 20_000)]
    ],
}
FOR_AN_HOUR = {
    "input_tokens": 0,
    "output_tokens": 0,
    "cache_creation_input_tokens": 100_000,
    "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100_000},
}


class Provider(ScriptedServer):
    def openai(self):
        return openai.AsyncOpenAI(base_url=self.url, api_key="dummy", max_retries=0)


@pytest.fixture
def provider():
    with Provider() as provider, pydantic_ai.models.override_allow_model_requests(True):
        yield provider


def turns(seen):
    return [event.turn for event in seen.of(TurnTaken)]


async def played(framework, play):
    with ops_agents.leg("checker") as leg:
        return await framework(play, leg)


def message(content="So", **about):
    return AIMessage(content, response_metadata=about)


def response(*parts, **fields):
    return pydantic_ai.ModelResponse(list(parts or [pydantic_ai.TextPart("So")]), **fields)


INVALID = [{"name": "fetch", "args": '{"path', "id": "call_1", "error": None}]
UNFINISHED = [
    AIMessage("Let me look.", invalid_tool_calls=INVALID, response_metadata={"finish_reason": "tool_calls"}),
    AIMessage("", invalid_tool_calls=INVALID),
    message(finish_reason="model_length"),
    message(finish_reason="novel"),
    message(finish_reason="novel", normalized_finish_reason="other"),
    message(finish_reason="novel", normalized_finish_reason="length"),
    message(stop_reason="novel", finish_state="suspended"),
    message(status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
    message([wire.text("Looking.") | {"phase": "commentary"}], status="completed"),
    message([wire.text("Looking.") | {"phase": "commentary"}], status="completed", model_provider="openai"),
    response(pydantic_ai.TextPart("Looking.", provider_details={"phase": "commentary"})),
    response(provider_details={"finish_reason": "novel"}),
    response(finish_reason="length"),
]
FAILED = [
    (message(finish_reason="error"), "error"),
    (message(finish_reason="MALFORMED_FUNCTION_CALL"), "error"),
    (message(finish_reason="novel", normalized_finish_reason="error"), "error"),
    (message(model_provider="openai"), "error"),
    (message(stop_reason=None), "error"),
    (message(status="in_progress"), "error"),
    (message(stopReason="guardrail_intervened"), "refused"),
    (message(status="incomplete", incomplete_details={"reason": "content_filter"}), "refused"),
    (AIMessage("", additional_kwargs={"refusal": "No."}), "refused"),
    (message([{"type": "refusal", "refusal": "No."}], status="completed"), "refused"),
    (response(state="incomplete"), "error"),
    (response(provider_details={"finish_reason": "MALFORMED_FUNCTION_CALL"}), "error"),
]
WHOLE = [
    message(finish_reason="STOP", model_provider="google_genai"),
    message(finish_reason="stopstop"),
    message(finish_reason="novel", normalized_finish_reason="stop"),
    message(finish_reason=None, model_provider="openai", token_usage={}),
    message([wire.text("A.") | {"phase": "commentary"}, wire.text("B.") | {"phase": "final_answer"}]),
    response(finish_reason="stop", provider_details={"finish_reason": "COMPLETE"}),
]


def framework_of(reply):
    return Play.langchain if isinstance(reply, AIMessage) else Play.pydantic_ai


@pytest.mark.parametrize("reply", UNFINISHED)
async def test_the_model_is_asked_again_after_what_is_no_whole_answer(seen, reply):
    assert await played(framework_of(reply), Play(reply, "Done.")) == "Done."


@pytest.mark.parametrize(("reply", "kind"), FAILED)
async def test_an_error_or_a_refusal_fails_the_run_with_no_nudge(seen, reply, kind):
    await played(framework_of(reply), Play(reply))
    assert (turns(seen)[0].kind, seen.outcome, seen.of(Nudged)) == (kind, "failed", [])


@pytest.mark.parametrize("reply", WHOLE)
async def test_a_whole_answer_is_done(seen, reply):
    await played(framework_of(reply), Play(reply))
    assert seen.outcome == "done"


@pytest.mark.parametrize(
    "reply",
    [lambda: message(finish_reason="fin"), lambda: response(provider_details={"finish_reason": "fin"})],
)
async def test_a_server_with_its_own_word_for_stop_is_not_paid_without_end(seen, reply):
    await played(framework_of(reply()), Play(*(reply() for _ in range(9))))
    assert (len(turns(seen)), seen.outcome) == (3, "silent_stop")
    assert "(fin)" in seen.reason


async def test_a_call_that_could_not_be_parsed_is_not_sent_back(seen):
    with pytest.raises(Halted) as halted:
        await played(Play.langchain, Play(UNFINISHED[0], "", ""))
    (said,) = (each for each in halted.value.history if each.type == "ai")
    assert (said.text, said.invalid_tool_calls) == ("Let me look.", [])


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("text", ["Now let me fetch the cart:", "[no output]", "..."])
async def test_an_unfinished_reply_is_nudged_and_keeps_its_text(seen, framework, text):
    assert await played(framework, Play(text, FETCH, "Done.")) == "Done."
    assert (turns(seen)[0].kind, turns(seen)[0].text, len(seen.of(Nudged))) == ("empty", text, 1)


def used(prompt, output=0, total=None, **details):
    counts = {"input_tokens": prompt, "output_tokens": output, "total_tokens": total or prompt + output}
    return counts | {"input_token_details": details}


@pytest.mark.parametrize(
    ("usage", "about", "tokens", "usd"),
    [
        (used(100_000, cache_creation=0, ephemeral_1h_input_tokens=100_000), {}, (0, 0, 0, 100_000), 0.6),
        (used(100_000, cache_creation=0, ephemeral_5m_input_tokens=100_000), {}, (0, 0, 0, 100_000), 0.375),
        (used(100_000, flex_cache_read=90_000, flex=10_000), {}, (10_000, 0, 90_000, 0), 0.057),
        (used(0, 1000, total=5000), {}, (0, 5000, 0, 0), 0.075),
        (used(1000), {"usage": ADVISED}, (30_000, 0, 0, 0), 0.13),
        (used(1000), {"token_usage": {"cost": 9}}, (1000, 0, 0, 0), 9),
        (used(1000), {"model_name": "deepseek-r1", "model_provider": "ollama"}, (1000, 0, 0, 0), 0),
    ],
)
async def test_langchains_usage(seen, usage, about, tokens, usd):
    about = {"model_name": SONNET, "finish_reason": "stop"} | about
    await played(Play.langchain, Play(AIMessage("Done.", usage_metadata=usage, response_metadata=about)))
    (turn,) = turns(seen)
    assert (astuple(turn.usage.tokens), turn.usage.cost_usd) == (tokens, pytest.approx(usd))


async def through_pydantic(model, *capabilities):
    with ops_agents.leg("checker") as leg:
        return (await pydantic_ai.Agent(model).run("Check.", capabilities=[Watch(leg), *capabilities])).output


@pytest.mark.parametrize(("usage", "tokens", "usd"), [(FOR_AN_HOUR, 100_000, 0.6), (ADVISED, 30_000, 0.13)])
async def test_pydantic_with_anthropic(seen, provider, usage, tokens, usd):
    provider.script = [wire.anthropic(wire.text("Done."), model=SONNET, usage=usage)]
    client = anthropic.AsyncAnthropic(base_url=provider.url, api_key="dummy", timeout=30)
    settings = {"max_tokens": 100}
    model = AnthropicModel(
        "claude-sonnet-4-6", provider=AnthropicProvider(anthropic_client=client), settings=settings
    )
    await through_pydantic(model, pydantic_ai.capabilities.NativeTool(AdvisorTool(model="claude-opus-4-5")))
    (turn,) = turns(seen)
    assert (sum(astuple(turn.usage.tokens)), turn.usage.cost_usd) == (tokens, pytest.approx(usd))


async def test_pydantic_keeps_the_cost_that_openrouter_reports(seen, provider):
    provider.script = [wire.chat("Done.", usage=CHAT_USED | {"cost": 9}) | {"provider": "any"}]
    await through_pydantic(
        OpenRouterModel("a/b", provider=OpenRouterProvider(openai_client=provider.openai()))
    )
    assert turns(seen)[0].usage.cost_usd == 9


async def test_pydantic_with_ollama_is_free(seen, provider):
    provider.script = [wire.chat("Done.", usage=CHAT_USED) | {"model": "deepseek-r1:8b"}]
    await through_pydantic(OpenAIChatModel("a", provider=OllamaProvider(openai_client=provider.openai())))
    assert turns(seen)[0].usage.cost_usd == 0


async def test_pydantic_goes_on_after_openais_commentary(seen, provider):
    said = wire.said("Looking.", phase="commentary"), wire.said("Done.")
    provider.script = [wire.responses(each, created_at=1) for each in said]
    model = OpenAIResponsesModel("gpt-5.2", provider=OpenAIProvider(openai_client=provider.openai()))
    assert await through_pydantic(model) == "Done."


async def through_agents_sdk(provider, kind=agents.OpenAIResponsesModel, max_tokens=None, **options):
    agent = agents.Agent(
        "checker",
        model=kind("gpt-4o", provider.openai()),
        model_settings=agents.ModelSettings(max_tokens=max_tokens),
        tools=[agents.function_tool(Play().fetch)],
    )
    with ops_agents.leg("checker") as leg:
        return (await openai_agents.run(leg, agent, "Check.", **options)).final_output


def openai_response(*items, **fields):
    details = {
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return wire.responses(*items, usage=USED | details, **fields)


CUT_OFF = openai_response(wire.REASONING, status="incomplete", reason="max_output_tokens", id="resp_2")


@pytest.mark.parametrize(
    ("options", "sent", "previous"),
    [
        (dict, ["user", "function_call", "function_call_output", "user"], None),
        (
            lambda: {"session": agents.SQLiteSession("one")},
            ["user", "function_call", "function_call_output", "user"],
            None,
        ),
        (lambda: {"auto_previous_response_id": True}, ["function_call_output", "user"], "resp_1"),
    ],
)
async def test_a_cut_off_reply_in_the_agents_sdk_is_a_turn_with_its_usage_and_a_nudge(
    seen, provider, options, sent, previous
):
    provider.script = [openai_response(wire.FUNCTION_CALL), CUT_OFF, openai_response(wire.said("Done."))]
    assert await through_agents_sdk(provider, **options()) == "Done."
    assert [(turn.kind, turn.usage.tokens.output) for turn in turns(seen)] == [
        ("tools", 50),
        ("empty", 50),
        ("text", 50),
    ]
    last = provider.requests[-1].json
    assert [item.get("role") or item["type"] for item in last["input"]] == sent
    assert (last.get("previous_response_id"), seen.outcome) == (previous, "done")


async def test_two_cut_off_replies_in_the_agents_sdk_are_a_silent_stop(seen, provider):
    provider.script = [CUT_OFF, CUT_OFF]
    with pytest.raises(Halted, match="cut off"):
        await through_agents_sdk(provider)
    assert seen.outcome == "silent_stop"


@pytest.mark.parametrize(("said", "kind"), [("", "empty"), ("So", "truncated")])
async def test_a_cut_off_chat_completion_in_the_agents_sdk_is_continued(seen, provider, said, kind):
    provider.script = [wire.chat(said, "length", usage=CHAT_USED), wire.chat("Done.")]
    assert await through_agents_sdk(provider, agents.OpenAIChatCompletionsModel, max_tokens=50) == "Done."
    assert (turns(seen)[0].kind, turns(seen)[0].usage.tokens.output) == (kind, 50)


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (openai_response(status="failed", error={"code": "server_error", "message": "Oops"}), "error"),
        (openai_response(status="incomplete", reason="content_filter"), "refused"),
        (openai_response(wire.FUNCTION_CALL | {"name": "no_such_tool"}), "tools"),
    ],
)
async def test_the_agents_sdks_other_errors_pass_through_and_count_once(seen, provider, reply, kind):
    provider.script = [reply]
    with pytest.raises(agents.ModelBehaviorError):
        await through_agents_sdk(provider)
    assert [(turn.kind, turn.usage.tokens.output) for turn in turns(seen)] == [(kind, 50)]
    assert seen.outcome == "failed"
