"""The loop from docs/own-agent.md around a real SDK: `sdk_agent.py SITE`, with $API and $MOCK_URL."""

import os
import sys

import ops_agents

API, OPTIONS = os.environ["API"], {"api_key": "none", "base_url": os.environ["MOCK_URL"], "max_retries": 0}
site = sys.argv[1]
first_prompt = {"role": "user", "content": f"Check {site}."}

if API == "anthropic":
    from anthropic import Anthropic

    client = Anthropic(**OPTIONS)
else:
    from openai import OpenAI

    client = OpenAI(**OPTIONS)


def model(messages):
    if API == "anthropic":
        return client.messages.create(model="test-model", max_tokens=100, messages=messages)
    if API == "chat":
        return client.chat.completions.create(model="test-model", messages=messages)
    return client.responses.create(model="test-model", input=messages)


def run_tools(reply):
    leg.finding("Checkout returns 500", key="checkout", severity="high")
    if API == "anthropic":
        result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": "500"}
        return {"role": "user", "content": [result]}
    if API == "chat":
        return {"role": "tool", "tool_call_id": reply.choices[0].message.tool_calls[0].id, "content": "500"}
    return {"type": "function_call_output", "call_id": reply.output[-1].call_id, "output": "500"}


with ops_agents.leg("site-check", scope=site, budget=os.environ["BUDGET"]) as leg:
    messages = leg.checkpoint or [first_prompt]
    while leg.has_time():
        reply = model(messages)
        step = leg.turn(reply)
        if step.action in ("done", "stop"):
            break
        messages += step.history
        if step.action == "tools":
            messages.append(run_tools(reply))
        if step.message:
            messages.append({"role": "user", "content": step.message})
    else:
        os.environ["BUDGET"] = "5m"  # The first leg has room for one turn only.
        leg.handoff(messages, start=[sys.executable, __file__, site])
