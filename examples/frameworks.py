"""An agent under watch in each framework that has an adapter.

Copy the function for yours. `model` is the framework's model object, and `fetch` a function that serves as a
tool. Each imports its own framework, so that you need only that one.
"""

import asyncio
import sys

import ops_agents
from ops_agents.adapters import Halted


def with_openai_agents(model, fetch):
    from agents import Agent, function_tool

    from ops_agents.adapters.openai_agents import run

    agent = Agent("Site check", model=model, tools=[function_tool(fetch)])
    with ops_agents.leg("site-check", budget="5m") as leg:
        return asyncio.run(run(leg, agent, "Check the cart."))


def with_pydantic_ai(model, fetch):
    from pydantic_ai import Agent

    from ops_agents.adapters.pydantic_ai import Watch

    agent = Agent(model, tools=[fetch])
    with ops_agents.leg("site-check", budget="5m") as leg:
        return agent.run_sync("Check the cart.", capabilities=[Watch(leg)])


def with_langchain(model, fetch):
    from langchain.agents import create_agent

    from ops_agents.adapters.langgraph import Watch

    with ops_agents.leg("site-check", budget="5m") as leg:
        agent = create_agent(model, [fetch], middleware=[Watch(leg)])
        return agent.invoke({"messages": ["Check the cart."]})


def with_your_own_graph(model, fetch):
    """Tool results are read at the next model call, so a graph that ends on a tool must call `leg.done()`."""
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from ops_agents.adapters.langgraph import Watch

    with ops_agents.leg("site-check", budget="5m") as leg:
        watch = Watch(leg)

        def think(state):
            return {"messages": watch.invoke(model.bind_tools([fetch]), state["messages"])}

        graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode([fetch]))
        graph.add_edge(START, "think").add_conditional_edges("think", tools_condition)
        graph.add_edge("tools", "think")
        return graph.compile().invoke({"messages": ["Check the cart."]})


def with_a_handoff(model, fetch):
    """Continues in a new process when the budget runs out.

    With the OpenAI Agents SDK, pass `leg.checkpoint` as the input, and with LangGraph as `messages`. If a
    session, the server or a checkpointer keeps the history, hand off its id instead.
    """
    from pydantic_ai import Agent

    from ops_agents.adapters.pydantic_ai import Watch

    agent = Agent(model, tools=[fetch])
    with ops_agents.leg("site-check", budget="5m") as leg:
        prompt = None if leg.checkpoint else "Check the cart."
        try:
            agent.run_sync(prompt, message_history=leg.checkpoint, capabilities=[Watch(leg)])
        except Halted as halted:
            # This starts nothing if the run has ended, so one handler serves for every cause.
            leg.handoff(halted.history, start=[sys.executable, *sys.argv])
