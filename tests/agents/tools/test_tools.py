import json
import re

import anthropic.types
import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessageFunctionToolCall
from openai.types.responses import FunctionToolParam, ResponseFunctionToolCall
from pydantic import TypeAdapter

import ops_agents
from ops_agents.tools import definitions, dispatch
from ops_bus.events.runs import ToolUsed
from tests.support.paths import DOCS

MANUAL = (DOCS / "own-agent.md").read_text()
SCHEMAS = {tool["name"]: tool["input_schema"] for tool in definitions("anthropic")}
RAISE = {"name": "ops_raise_finding", "arguments": '{"title": "Cart is down", "key": null}'}


def use(name, arguments):
    return {"type": "tool_use", "id": "u1", "name": name, "input": arguments}


def dispatched(call):
    with ops_agents.testing.watch() as seen, ops_agents.leg("scout") as leg:
        return dispatch(leg, call), seen


@pytest.mark.parametrize(
    ("api", "shape"),
    [
        ("anthropic", anthropic.types.ToolParam),
        ("chat", ChatCompletionFunctionToolParam),
        ("responses", FunctionToolParam),
    ],
)
def test_definitions_have_the_shape_that_the_sdk_declares(api, shape):
    assert TypeAdapter(list[shape]).validate_python(definitions(api)) == definitions(api)


def test_the_manual_lists_every_tool_with_its_arguments():
    rows = re.findall(r"^\| `(ops_\w+)` \|(.*?)\|", MANUAL, re.MULTILINE)
    assert {name: re.findall(r"`(\w+)`", arguments) for name, arguments in rows} == {
        name: list(schema["properties"]) for name, schema in SCHEMAS.items()
    }
    for schema in SCHEMAS.values():
        jsonschema.Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (use(RAISE["name"], {"title": "Cart is down"}), {"type": "tool_result", "tool_use_id": "u1"}),
        (
            ChatCompletionMessageFunctionToolCall(id="c1", type="function", function=RAISE),
            {"role": "tool", "tool_call_id": "c1"},
        ),
        (
            ResponseFunctionToolCall(id="fc1", call_id="c1", type="function_call", **RAISE),
            {"type": "function_call_output", "call_id": "c1"},
        ),
    ],
)
def test_a_call_is_answered_in_its_own_shape(call, shape):
    result, seen = dispatched(call)
    assert result.items() >= shape.items()
    assert json.loads(result.get("content") or result["output"])["id"].startswith("f")
    assert (seen.findings[0].title, len(seen.of(ToolUsed))) == ("Cart is down", 1)


def test_other_tools_are_left_to_the_caller():
    assert dispatched(use("fetch", {}))[0] is None


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({}, "title"),
        ({"title": " "}, "blank"),
        ({"title": "x", "sev": 1}, "sev"),
        ('{"title": ', "truncated"),
    ],
)
def test_bad_arguments_are_an_error_for_the_model(arguments, named):
    result, seen = dispatched(use("ops_raise_finding", arguments))
    assert (result["is_error"], seen.findings) == (True, [])
    assert named in result["content"]


@given(st.sampled_from(sorted(SCHEMAS)), st.data())
def test_no_arguments_make_dispatch_raise(name, data):
    values = st.none() | st.text() | st.integers() | st.floats() | st.lists(st.text()) | st.just(10**30)
    arguments = data.draw(
        st.fixed_dictionaries(dict.fromkeys(SCHEMAS[name]["properties"], st.text() | values))
    )
    result, _ = dispatched(use(name, arguments))
    assert result["is_error"] == result["content"].startswith("Error: ")


def test_a_hand_written_loop_dispatches_the_models_call():
    contents = [[use(RAISE["name"], {"title": "Cart is down"})], [{"type": "text", "text": "Raised."}]]
    replies = (
        anthropic.types.Message.construct(type="message", role="assistant", content=content, stop_reason=stop)
        for content, stop in zip(contents, ["tool_use", "end_turn"], strict=True)
    )
    messages = []
    with ops_agents.testing.watch() as seen, ops_agents.leg("site-check") as leg:
        for reply in replies:
            step = leg.turn(reply)
            messages += step.history
            if step.action == "tools":
                messages.append({"role": "user", "content": [dispatch(leg, call) for call in reply.content]})
    assert [message["role"] for message in messages] == ["assistant", "user", "assistant"]
    assert (seen.outcome, seen.findings[0].title) == ("done", "Cart is down")
