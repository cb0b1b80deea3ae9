"""What tools spend and raise, through each real framework."""

import agents
import pydantic_ai
import pytest
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent

import ops_agents
from ops_agents.adapters import langgraph, openai_agents
from ops_agents.adapters.pydantic_ai import Watch
from ops_bus.events.runs import ToolUsed, TurnTaken, UsageReported
from ops_bus.events.turns import Tokens
from tests.support.frameworks import FETCH, MODEL, Play

EACH_CALL = Tokens(input=40, output=10, cache_read=60)
ASK = ("expert", {"input": "Why?"})


def side_usage(seen):
    return [(each.usage.model, each.usage.tokens) for each in seen.of(UsageReported)]


def expert(play, model="gpt-4o-mini", name="expert", tools=(), **options):
    agent = agents.Agent(
        name, model=play.openai_model(), tools=[*tools] or [agents.function_tool(play.fetch)]
    )
    agent.model.model = model
    return agent.as_tool(name, "Knows.", **options)


@pytest.mark.parametrize("options", [{}, {"run_config": agents.RunConfig()}, {"on_stream": lambda _: None}])
async def test_openai_counts_an_agent_as_a_tool_by_its_own_model_and_gives_it_no_mail(seen, options):
    seen.send("nudge", "And the cart?")
    outer, inner = Play(ASK, "Done."), Play(FETCH, "Because.")
    agent = agents.Agent("checker", model=outer.openai_model(), tools=[expert(inner, **options)])
    with ops_agents.leg("checker") as leg:
        result = await openai_agents.run(leg, agent, "Check.")
    assert side_usage(seen) == [("gpt-4o-mini", EACH_CALL)] * 2
    assert all(each.usage.cost_usd > 0 for each in seen.of(UsageReported))
    assert [each.turn.usage.model for each in seen.of(TurnTaken)] == [MODEL] * 2
    assert (inner.heard, outer.heard[-1]) == ([["Why?"]] * 2, ["Check.", "And the cart?"])
    assert (result.context_wrapper.usage.output_tokens, seen.outcome) == (40, "done")


async def test_openai_tells_apart_agents_side_by_side_and_within_each_other(seen):
    deepest = expert(Play("So."), "o3")
    tools = [expert(Play(ASK, "Yes."), "gpt-4.1", "first", [deepest]), expert(Play("No."), name="second")]
    calls = [function_call(tool.name, ASK[1], call_id=tool.name) for tool in tools]
    model = ScriptedModel([ModelStep(output=calls), ModelStep(output=[assistant_message("Done.")])])
    with ops_agents.leg("checker") as leg:
        await openai_agents.run(leg, agents.Agent("checker", model=model, tools=tools), "Check.")
    assert sorted(model for model, _ in side_usage(seen)) == ["gpt-4.1", "gpt-4.1", "gpt-4o-mini", "o3"]


async def test_openai_counts_a_tools_agent_once_across_an_approval(seen):
    inner = Play(FETCH, "Because.")
    tool = expert(inner, tools=[agents.function_tool(inner.fetch, needs_approval=True)])
    agent = agents.Agent("checker", model=Play(ASK, "Done.").openai_model(), tools=[tool])
    with ops_agents.leg("checker") as leg:
        paused = await openai_agents.run(leg, agent, "Check.")
        state = paused.to_state()
        state.approve(paused.interruptions[0])
        await openai_agents.run(leg, agent, state)
    assert (side_usage(seen), seen.outcome) == ([("gpt-4o-mini", EACH_CALL)] * 2, "done")


async def test_openai_counts_a_tools_agent_that_fails_the_run(seen):
    tool = expert(Play(FETCH, ConnectionError("overloaded")), failure_error_function=None)
    agent = agents.Agent("checker", model=Play(ASK).openai_model(), tools=[tool])
    with pytest.raises(Exception, match="expert"), ops_agents.leg("checker") as leg:
        await openai_agents.run(leg, agent, "Check.")
    assert (side_usage(seen), seen.outcome) == ([("gpt-4o-mini", EACH_CALL)], "failed")


async def test_openai_counts_a_run_to_which_a_tool_passes_its_usage(seen):
    @agents.function_tool
    async def expert(ctx: agents.RunContextWrapper, input: str) -> str:
        agent = agents.Agent("expert", model=Play("Because.").openai_model())
        context = agents.RunContextWrapper(ctx.context, usage=ctx.usage)
        return (await agents.Runner.run(agent, input, context=context)).final_output

    agent = agents.Agent("checker", model=Play(ASK, "Done.").openai_model(), tools=[expert])
    with ops_agents.leg("checker") as leg:
        await openai_agents.run(leg, agent, "Check.")
    assert side_usage(seen) == [(MODEL, EACH_CALL)]


@pytest.mark.parametrize("framework", [Play.openai_agents, Play.openai_streamed])
async def test_openai_marks_a_tools_exception_and_keeps_the_callers_formatter(seen, framework):
    results, errors = [], iter([TimeoutError("no answer")])

    def during_tool():
        if error := next(errors, None):
            raise error

    class Hooks(agents.RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            results.append(result)

    config = agents.RunConfig(tool_error_formatter=lambda failure: "Try again.")
    with ops_agents.leg("checker") as leg:
        await framework(
            Play(FETCH, FETCH, "Done.", during_tool=during_tool), leg, hooks=Hooks(), run_config=config
        )
    assert [each.call.measures.failed for each in seen.of(ToolUsed)] == [True, False]
    assert "no answer" in seen.of(ToolUsed)[0].call.result
    assert results == ["Try again.", "500 at /cart"]


async def test_an_openai_stream_that_is_cancelled_is_not_done(seen):
    play = Play(FETCH, "Never asked for.", during_tool=lambda: stream.cancel("after_turn"))
    agent = agents.Agent("checker", model=play.openai_model(), tools=[agents.function_tool(play.fetch)])
    with ops_agents.leg("checker") as leg:
        stream = openai_agents.run_streamed(leg, agent, "Check.")
        assert [event async for event in stream.stream_events()]
    assert (len(play.heard), seen.outcome) == (1, "silent_stop")


@pytest.mark.parametrize(("shares_usage", "is_watched"), [(True, False), (False, True), (True, True)])
async def test_pydantic_counts_a_delegate_once(seen, shares_usage, is_watched):
    seen.send("nudge", "And the cart?")
    inner = Play(FETCH, "Because.")

    async def expert(ctx: pydantic_ai.RunContext, input: str) -> str:
        agent = pydantic_ai.Agent(inner.pydantic_model(), tools=[inner.fetch])
        usage, capabilities = ctx.usage if shares_usage else None, [Watch(leg)] if is_watched else []
        return (await agent.run(input, usage=usage, capabilities=capabilities)).output

    agent = pydantic_ai.Agent(Play(ASK, "Done.").pydantic_model(), tools=[expert])
    with ops_agents.leg("checker") as leg:
        await agent.run("Check.", capabilities=[Watch(leg)])
    assert sum((tokens for _, tokens in side_usage(seen)), Tokens()) == EACH_CALL + EACH_CALL
    assert (len(seen.of(TurnTaken)), inner.heard, seen.outcome) == (2, [["Why?"]] * 2, "done")


@pytest.mark.parametrize("framework", [Play.langchain, Play.own_graph])
async def test_langgraph_counts_the_models_that_a_tool_calls_until_the_run_ends(seen, framework):
    def ask_expert():
        inner = Play(FETCH, "Because.")
        create_agent(inner.langchain_model(), [inner.fetch]).invoke({"messages": "Why?"})

    with ops_agents.leg("checker") as leg:
        await framework(Play(FETCH, "Done.", during_tool=ask_expert), leg)
    ask_expert()
    assert (side_usage(seen), len(seen.of(TurnTaken))) == ([(MODEL, EACH_CALL)] * 2, 2)


def test_langgraph_charges_a_tool_to_the_leg_whose_agent_called_it(seen):
    play = Play(FETCH, "Done.", during_tool=lambda: Play("Because.").langchain_model().invoke("Why?"))
    with ops_agents.leg("checker") as leg, ops_agents.leg("other") as other:
        agent = create_agent(play.langchain_model(), [play.fetch], middleware=[langgraph.Watch(leg)])
        langgraph.Watch(other)
        agent.invoke({"messages": "Check."})
    assert [each.run for each in seen.of(UsageReported)] == [leg.run_id]
