"""One script of model replies, played through each real framework with its fake model.

A reply is text, FETCH (a call of the tool `fetch`) or an exception. Each uses 100 tokens in, 60 of them
from the cache, and 10 out.
"""

import os
import uuid

os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
}

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.models.function import FunctionModel

from ops_agents.adapters import langgraph as for_langgraph
from ops_agents.adapters import openai_agents as for_openai
from ops_agents.adapters import pydantic_ai as for_pydantic

pydantic_ai.models.ALLOW_MODEL_REQUESTS = False

MODEL = "gpt-4o"
FETCH = ("fetch", {"path": "/cart"})


class Play:
    def __init__(self, *script, during_tool=lambda: None):
        self.script = list(script)
        self.heard = []  # For each model call, the user's messages in it.

        def fetch(path: str) -> str:
            """Fetch a page."""
            during_tool()
            return f"500 at {path}"

        self.fetch = fetch

    def next_reply(self, heard):
        self.heard.append(heard)
        if isinstance(reply := self.script.pop(0), Exception):
            raise reply
        return reply, uuid.uuid4().hex

    def openai_model(self):
        def respond(call):
            reply, id = self.next_reply(
                [item["content"] for item in call.input if item.get("role") == "user"]
            )
            item = (
                assistant_message(reply, item_id=id)
                if isinstance(reply, str)
                else function_call(*reply, call_id=id)
            )
            usage = agents.Usage(requests=1, input_tokens=100, output_tokens=10)
            usage.input_tokens_details.cached_tokens = 60
            return ModelStep(output=[item], usage=usage, response_id=id)

        model = ScriptedModel([ModelStep.respond(respond) for _ in self.script])
        model.model = MODEL
        return model

    def pydantic_model(self):
        def respond(messages, info):
            parts = [part for message in messages for part in message.parts]
            reply, _ = self.next_reply([part.content for part in parts if part.part_kind == "user-prompt"])
            if isinstance(reply, pydantic_ai.ModelResponse):
                return reply
            part = pydantic_ai.TextPart(reply) if isinstance(reply, str) else pydantic_ai.ToolCallPart(*reply)
            usage = pydantic_ai.RequestUsage(input_tokens=100, cache_read_tokens=60, output_tokens=10)
            return pydantic_ai.ModelResponse(parts=[part], usage=usage)

        return FunctionModel(respond, model_name=MODEL)

    def langchain_model(play):
        class Model(GenericFakeChatModel):
            def bind_tools(self, tools, **options):
                return self

            def _generate(self, messages, *args, **options):
                heard = [message.content for message in messages if message.type == "human"]
                self.messages = iter([_ai_message(*play.next_reply(heard))])
                return super()._generate(messages, *args, **options)

        return Model(messages=iter([]))

    async def openai_agents(self, leg, history=None, **options):
        agent = agents.Agent("checker", model=self.openai_model(), tools=[agents.function_tool(self.fetch)])
        return (await for_openai.run(leg, agent, history or "Check.", **options)).final_output

    async def openai_streamed(self, leg, history=None, **options):
        agent = agents.Agent("checker", model=self.openai_model(), tools=[agents.function_tool(self.fetch)])
        stream = for_openai.run_streamed(leg, agent, history or "Check.", **options)
        async for _ in stream.stream_events():
            pass
        return stream.final_output

    async def pydantic_ai(self, leg, history=None, **options):
        agent = pydantic_ai.Agent(self.pydantic_model(), tools=[self.fetch], **options)
        prompt = None if history else "Check."
        return (
            await agent.run(prompt, message_history=history, capabilities=[for_pydantic.Watch(leg)])
        ).output

    async def langchain(self, leg, history=None):
        agent = create_agent(self.langchain_model(), [self.fetch], middleware=[for_langgraph.Watch(leg)])
        return (await agent.ainvoke({"messages": history or ["Check."]}))["messages"][-1].text

    async def own_graph(self, leg, history=None):
        watch, model, graph = for_langgraph.Watch(leg), self.langchain_model(), StateGraph(MessagesState)

        async def think(state):
            return {"messages": await watch.ainvoke(model, state["messages"])}

        graph.add_node(think).add_node("tools", ToolNode([self.fetch]))
        graph.add_edge(START, "think").add_edge("tools", "think").add_conditional_edges(
            "think", tools_condition
        )
        return (await graph.compile().ainvoke({"messages": history or ["Check."]}))["messages"][-1].text


def _ai_message(reply, id):
    if isinstance(reply, AIMessage):
        return reply
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return AIMessage(
        reply if isinstance(reply, str) else "",
        tool_calls=[] if isinstance(reply, str) else [{"name": reply[0], "args": reply[1], "id": id}],
        usage_metadata=usage | {"input_token_details": {"cache_read": 60}},
        response_metadata={"model_name": MODEL},
    )


FRAMEWORKS = [Play.openai_agents, Play.openai_streamed, Play.pydantic_ai, Play.langchain, Play.own_graph]
