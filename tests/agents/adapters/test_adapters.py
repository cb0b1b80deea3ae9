import importlib
import re
import runpy
import sys

import agents
import pydantic
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from pydantic_ai.models.test import TestModel as EchoModel

import ops_agents
from ops_agents.adapters import Halted, langgraph, openai_agents
from ops_agents.adapters.pydantic_ai import Watch
from ops_bus.events.runs import MessageReceived, Nudged, ToolUsed, TurnTaken
from ops_bus.events.turns import Tokens
from tests.support.frameworks import FETCH, FRAMEWORKS, Play
from tests.support.paths import ROOT

each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)


class Verdict(pydantic.BaseModel):
    broken: bool


async def watched(framework, play, **options):
    with ops_agents.leg("checker", budget="5m") as leg:
        return await framework(play, leg, leg.checkpoint, **options)


@each_framework
async def test_turns_tool_results_and_tokens_are_reported(seen, framework):
    assert await watched(framework, Play(FETCH, "The cart is broken.")) == "The cart is broken."
    turns, [used] = [event.turn for event in seen.of(TurnTaken)], seen.of(ToolUsed)
    assert [turn.kind for turn in turns] == ["tools", "text"]
    assert [turn.usage.tokens for turn in turns] == [Tokens(input=40, output=10, cache_read=60)] * 2
    assert turns[0].usage.cost_usd > 0
    assert (used.call.name, used.call.result) == ("fetch", "500 at /cart")
    assert used.call.measures.call == turns[0].tools[0].measures.call
    assert seen.outcome == "done"


@each_framework
async def test_each_empty_reply_between_work_gets_a_nudge(seen, framework):
    play = Play("", FETCH, " ", FETCH, "", "Done.")
    assert await watched(framework, play) == "Done."
    assert [len(heard) for heard in play.heard] == [1, 2, 2, 3, 3, 4]
    assert "was empty" in play.heard[1][-1]
    assert (len(seen.of(Nudged)), seen.outcome) == (3, "done")


@each_framework
async def test_a_second_empty_reply_is_a_silent_stop(seen, framework):
    with pytest.raises(Halted, match="Two empty replies"):
        await watched(framework, Play(FETCH, "", "", "Never asked for."))
    assert (len(seen.of(Nudged)), seen.outcome) == (1, "silent_stop")


@each_framework
@pytest.mark.parametrize("kind", ["nudge", "challenge"])
async def test_a_message_reaches_the_model_once_and_stays_in_its_history(seen, framework, kind):
    seen.send(kind, "Is it a bot?")
    play = Play(FETCH, FETCH, "No.")
    await watched(framework, play)
    assert play.heard == [["Check."], ["Check.", "Is it a bot?"], ["Check.", "Is it a bot?"]]


@each_framework
async def test_a_waiting_nudge_reopens_an_answer(seen, framework):
    seen.send("nudge", "And the cart?")
    assert await watched(framework, Play("Fine.", "Fine too.")) == "Fine too."


@each_framework
async def test_a_stop_prevents_the_next_model_call(seen, framework):
    play = Play(FETCH, "Never asked for.", during_tool=lambda: seen.send("stop", "Enough."))
    with pytest.raises(Halted, match="Enough"):
        await watched(framework, play)
    assert (len(play.heard), seen.outcome) == (1, "stopped")


@each_framework
async def test_a_spend_limit_grants_one_last_turn_and_its_answer(seen, framework):
    seen.send("wrap_up", "Wrap up.")
    assert await watched(framework, Play(FETCH, "Summary.")) == "Summary."
    assert seen.outcome == "over_spend"


@each_framework
async def test_a_last_turn_runs_no_tools(seen, framework):
    seen.send("wrap_up", "Wrap up.")
    with pytest.raises(Halted):
        await watched(framework, Play(FETCH, FETCH))
    assert (len(seen.of(ToolUsed)), seen.outcome) == (1, "over_spend")


@each_framework
async def test_a_spent_budget_is_out_of_time_not_a_failure(seen, framework):
    with pytest.raises(Halted, match="budget"):
        await watched(framework, Play(FETCH, "Never asked for.", during_tool=lambda: seen.advance(200)))
    assert seen.outcome == "out_of_time"


@each_framework
async def test_the_history_of_a_halt_resumes_in_the_next_leg_with_its_mail(seen, framework):
    seen.send("nudge", "And the cart?")
    with ops_agents.leg("checker", budget="5m") as leg:
        with pytest.raises(Halted) as halted:
            await framework(Play(FETCH, during_tool=lambda: seen.advance(200)), leg)
        leg.handoff(halted.value.history, start=["successor"])
    assert "500 at /cart" in repr(halted.value.history)
    second = Play("Done.")
    await watched(framework, second)
    assert (second.heard, seen.outcome) == ([["Check.", "And the cart?"]], "done")


@each_framework
async def test_an_api_error_fails_the_run_with_no_nudge(seen, framework):
    with pytest.raises(ConnectionError):
        await watched(framework, Play(ConnectionError("overloaded")))
    assert (seen.outcome, seen.of(Nudged)) == ("failed", [])


async def test_openai_keeps_the_callers_hooks_and_filter(seen):
    called = []

    class Hooks(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            called.append("start")

        async def on_tool_end(self, context, agent, tool, result):
            called.append("end")

    def note(data):
        called.append("filter")
        return data.model_data

    config = agents.RunConfig(call_model_input_filter=note)
    await watched(Play.openai_agents, Play(FETCH, "Done."), hooks=Hooks(), run_config=config)
    assert called == ["filter", "start", "end", "filter"]


async def test_openai_does_not_repeat_what_a_session_or_the_server_keeps(seen):
    stored, chained = Play("", "Done."), Play("", "Done.")
    await watched(Play.openai_agents, stored, session=agents.SQLiteSession("one"))
    await watched(Play.openai_agents, chained, auto_previous_response_id=True)
    assert (len(stored.heard[1]), len(chained.heard[1])) == (2, 1)


async def test_openai_nudges_the_agent_that_was_handed_the_work(seen):
    second = agents.Agent("second", model=Play("", "Done.").openai_model())
    first = agents.Agent("first", model=Play(("transfer_to_second", {})).openai_model(), handoffs=[second])
    with ops_agents.leg("checker") as leg:
        assert (await openai_agents.run(leg, first, "Check.")).final_output == "Done."


async def test_openai_pauses_for_an_approval_and_resumes_in_the_leg(seen):
    play = Play(FETCH, "", "Done.")
    tools = [agents.function_tool(play.fetch, needs_approval=True)]
    agent = agents.Agent("checker", model=play.openai_model(), tools=tools)
    with ops_agents.leg("checker") as leg:
        paused = await openai_agents.run(leg, agent, "Check.")
        state = paused.to_state()
        state.approve(paused.interruptions[0])
        await openai_agents.run(leg, agent, state)
    assert (play.script, seen.outcome) == ([], "done")


async def test_a_tool_whose_result_is_the_output_is_done(seen):
    play = Play(FETCH)
    tools = [agents.function_tool(play.fetch)]
    agent = agents.Agent("a", model=play.openai_model(), tools=tools, tool_use_behavior="stop_on_first_tool")
    with ops_agents.leg("checker") as leg:
        await openai_agents.run(leg, agent, "Check.")
    assert seen.outcome == "done"

    play = Play(FETCH)
    with ops_agents.leg("checker") as leg:
        tools = [tool(play.fetch, return_direct=True)]
        create_agent(play.langchain_model(), tools, middleware=[langgraph.Watch(leg)]).invoke(
            {"messages": "Go."}
        )
    assert (seen.outcome, len(seen.of(ToolUsed))) == ("done", 2)


async def test_structured_output_is_an_answer_that_a_nudge_can_reopen(seen):
    seen.send("nudge", "Sure?")
    play = Play(("final_result", {"broken": False}), ("final_result", {"broken": True}))
    assert await watched(Play.pydantic_ai, play, output_type=Verdict) == Verdict(broken=True)
    assert seen.outcome == "done"

    seen.send("nudge", "Sure?")
    model = Play(("Verdict", {"broken": False}), ("Verdict", {"broken": True})).langchain_model()
    with ops_agents.leg("checker") as leg:
        agent = create_agent(model, response_format=ToolStrategy(Verdict), middleware=[langgraph.Watch(leg)])
        assert agent.invoke({"messages": "Check."})["structured_response"].broken
    assert seen.outcome == "done"


@pytest.mark.parametrize(
    ("framework", "reply"),
    [
        (
            Play.pydantic_ai,
            pydantic_ai.ModelResponse([pydantic_ai.ThinkingPart("Hm")], finish_reason="length"),
        ),
        (Play.langchain, AIMessage([{"type": "reasoning"}], response_metadata={"stop_reason": "max_tokens"})),
    ],
)
async def test_a_reply_cut_off_in_thought_is_nudged(seen, framework, reply):
    assert await watched(framework, Play(reply, "Done.")) == "Done."
    assert [nudged.cause for nudged in seen.of(Nudged)] == ["cut off while reasoning"]


async def test_a_refusal_is_not_nudged(seen):
    await watched(Play.langchain, Play(AIMessage("", response_metadata={"stop_reason": "refusal"})))
    assert (seen.outcome, seen.of(Nudged)) == ("failed", [])


async def test_pydantic_streams_are_watched(seen):
    agent = pydantic_ai.Agent(EchoModel(), tools=[Play().fetch])
    with ops_agents.leg("checker") as leg:
        async with agent.run_stream("Check.", capabilities=[Watch(leg)]) as stream:
            await stream.get_output()
    assert (len(seen.of(TurnTaken)), len(seen.of(ToolUsed)), seen.outcome) == (2, 1, "done")


async def test_a_nudge_that_a_streamed_answer_leaves_no_place_for_stays_pending(seen):
    with ops_agents.leg("checker") as leg:
        seen.send("nudge", "Look again.")
        async with pydantic_ai.Agent(EchoModel()).run_stream("Check.", capabilities=[Watch(leg)]) as stream:
            await stream.get_output()
        assert seen.of(MessageReceived) == []


@pytest.mark.parametrize(
    ("adapter", "library", "extra"),
    [
        ("openai_agents", "agents", "openai-agents"),
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("langgraph", "langchain.agents.middleware", "langgraph"),
    ],
)
def test_a_missing_extra_names_the_install_command(monkeypatch, adapter, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"ops_agents.adapters.{adapter}")
    with pytest.raises(ImportError, match=re.escape(f"pip install 'ops-console[{extra}]'")):
        importlib.import_module(f"ops_agents.adapters.{adapter}")


EXAMPLES = runpy.run_path(str(ROOT / "examples" / "frameworks.py"))


@pytest.mark.parametrize(
    ("example", "model"),
    [
        ("with_openai_agents", Play.openai_model),
        ("with_pydantic_ai", Play.pydantic_model),
        ("with_langchain", Play.langchain_model),
        ("with_your_own_graph", Play.langchain_model),
        ("with_a_handoff", Play.pydantic_model),
    ],
)
def test_the_examples_run(seen, example, model):
    play = Play(FETCH, "", "Done.")
    EXAMPLES[example](model(play), play.fetch)
    assert (play.script, seen.outcome) == ([], "done")
