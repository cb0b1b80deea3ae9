import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion

from ops_agents.replies.providers import classify
from tests.support.replies import (
    FUNCTION_CALL,
    REASONING,
    THINKING,
    TOOL_CALL,
    TOOL_USE,
    anthropic,
    chat,
    gemini,
    ollama,
    responses,
    said,
    text,
)

GEMINI_CALL = {"functionCall": {"name": "fetch", "args": {"path": "/"}}}
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}

# By kind and cause. None stands for any cause.
CASES = {
    ("text", ""): [
        "Done.",
        "<think>a</think>Done.",
        "a</think>Done.",
        "Models write <think> and </think>",
        anthropic(THINKING, text("Done.")),
        anthropic(text("Done."), stop="stop_sequence"),
        chat("Done."),
        chat([text("Done.")]),
        chat(None, audio={"id": "audio_1"}),
        {"role": "assistant", "content": "Done."},
        responses(REASONING, said("Looking.", phase="commentary"), said("Done.", phase="final_answer")),
        responses({"type": "web_search_call", "id": "ws_1"}, said("Done.")),
        gemini({"text": "Done."}),
        responses({"type": "image_generation_call", "id": "ig_1"}),
        gemini({"inlineData": {"data": "aa=="}}),
        ollama("Done."),
        {"response": "Done.", "done": True},
    ],
    ("text", "only commentary"): [responses(said("Looking.", phase="commentary"))],
    ("text", "novel"): [
        anthropic(text("a"), stop="novel"),
        chat("a", "novel"),
        gemini({"text": "a"}, finish="novel"),
        responses(said("a"), status="novel"),
        ollama("a", "novel"),
        {"role": "assistant", "content": "a", "finish_reason": "novel"},
    ],
    ("text", "only novel"): [
        anthropic({"type": "novel"}),
        responses({"type": "novel"}),
        gemini({"novel": {}}),
    ],
    ("tools", ""): [
        anthropic(TOOL_USE, stop="tool_use"),
        chat(None, "stop", tool_calls=[TOOL_CALL]),
        chat(None, "function_call", function_call=TOOL_CALL["function"]),
        responses(REASONING, FUNCTION_CALL),
        responses({"type": "computer_call", "call_id": "c", "action": {}}),
        gemini(GEMINI_CALL),
        ollama(tool_calls=[{"function": {"name": "fetch", "arguments": {}}}]),
    ],
    ("empty", "blank"): [
        None,
        " \n\t\u200b\u3000",
        anthropic(),
        anthropic(text("\n")),
        anthropic(stop="novel"),
        chat(None),
        chat() | {"choices": []},
        {"choices": [], "usage": {"prompt_tokens": 1}},
        chat("", "tool_calls", tool_calls=[]),
        responses(),
        responses(said(" ")),
        gemini(),
        ollama(),
    ],
    ("empty", "reasoning only"): [
        "<think>never closed",
        "the template opened it</think>\n",
        anthropic(THINKING),
        anthropic({"type": "redacted_thinking", "data": "x"}),
        chat("", reasoning_content="Hmm."),
        chat("", thinking_blocks=[THINKING]),
        chat("<think>Hmm.</think>"),
        responses(REASONING),
        gemini({"text": "Hmm.", "thought": True}),
        ollama(thinking="Hmm."),
    ],
    ("empty", "cut off while reasoning"): [
        anthropic(THINKING, stop="max_tokens"),
        chat("", "length"),
        chat("<think>Hm", "length"),
        responses(REASONING, status="incomplete", reason="max_output_tokens"),
        {"candidates": [{"finishReason": "MAX_TOKENS"}]},
        ollama(reason="length", thinking="Hm"),
    ],
    ("empty", "cut off in a tool call"): [anthropic(TOOL_USE, stop="max_tokens")],
    ("empty", "a placeholder"): ["[no response text]", anthropic(text("(no content)"))],
    ("truncated", None): [
        anthropic(text("So"), TOOL_USE, stop="max_tokens"),
        anthropic(text("So"), stop="model_context_window_exceeded"),
        chat("So", "length", tool_calls=[TOOL_CALL]),
        responses(said("So"), status="incomplete", reason="max_output_tokens"),
        gemini({"text": "So"}, finish="MAX_TOKENS"),
        ollama("So", "length"),
        chat("So", "model_length"),
        {"output": [said("So", status="incomplete")]},
    ],
    ("paused", None): [
        anthropic(SEARCH, stop="pause_turn"),
        responses(status="queued"),
        responses(status="incomplete", reason="steered"),
        responses({"type": "mcp_approval_request"}),
        {"object": "chat.completion.chunk", "choices": [], "usage": {"prompt_tokens": 1}},
        ollama(reason="load"),
    ],
    ("refused", None): [
        anthropic(stop="refusal"),
        chat(None, refusal="No."),
        chat("", "content_filter"),
        chat("Sorry.", "guardrail_intervened"),
        responses(said("") | {"content": [{"type": "refusal", "refusal": "No."}]}),
        responses(status="incomplete", reason="content_filter"),
        {"promptFeedback": {"blockReason": "SAFETY"}},
        gemini(finish="RECITATION"),
    ],
    ("error", None): [
        TimeoutError("slow"),
        {"type": "error", "error": {"message": "Overloaded"}},
        anthropic(text("So"), stop=None),
        anthropic(TOOL_USE, stop="schema_enforcement_failed"),
        responses(status="failed", error={"message": "Oops"}),
        gemini(finish="MALFORMED_FUNCTION_CALL"),
        gemini({"text": "So"}, finish=None),
        ollama("a a a", done=False),
        {"choices": [chat("So")["choices"][0] | {"native_finish_reason": "MALFORMED_FUNCTION_CALL"}]},
    ],
    ("error", "Upstream died"): [
        chat("So") | {"error": {"message": "Upstream died"}},
        {"choices": [], "error": {"message": "Upstream died"}},
        {"choices": [chat("So", "error")["choices"][0] | {"error": {"message": "Upstream died"}}]},
    ],
}
EXAMPLES = [(reply, *verdict) for verdict, replies in CASES.items() for reply in replies]


def as_objects(reply):
    if not isinstance(reply, dict):
        return reply
    return json.loads(json.dumps(reply), object_hook=lambda fields: SimpleNamespace(**fields))


@pytest.mark.parametrize(("reply", "kind", "cause"), EXAMPLES)
def test_a_reply_is_judged_alike_as_a_dict_and_as_an_object(reply, kind, cause):
    for judged in (classify(reply), classify(as_objects(reply))):
        assert judged.kind == kind
        assert cause in (None, judged.cause)
        assert bool(judged.calls) == (kind == "tools")


def test_geminis_snake_case_is_read_too():
    candidate = {"content": {"parts": [{"function_call": {"name": "fetch"}}]}, "finish_reason": "STOP"}
    judged = classify({"candidates": [candidate], "usage_metadata": {"prompt_token_count": 4}})
    assert (judged.calls[0].name, judged.usage.tokens.input) == ("fetch", 4)


@pytest.mark.parametrize("tool", ["fetch", ("fetch", {}), {"name": "fetch", "args": {}}, TOOL_CALL, TOOL_USE])
def test_a_tool_call_without_prose_is_not_empty(tool):
    judged = classify("", [tool])
    assert (judged.kind, judged.calls[0].name) == ("tools", "fetch")


@pytest.mark.parametrize(
    ("reply", "history"),
    [
        (anthropic(THINKING), []),
        (anthropic(THINKING, text(" "), TOOL_USE, stop="tool_use"), [THINKING, TOOL_USE]),
        (anthropic(THINKING, text("So"), SEARCH, TOOL_USE, stop="max_tokens"), [THINKING, text("So")]),
        (anthropic(text("So"), THINKING | {"signature": ""}, stop="max_tokens"), [text("So")]),
        (anthropic(SEARCH, stop="pause_turn"), [SEARCH]),
    ],
)
def test_anthropic_history_has_no_empty_or_partial_block(reply, history):
    assert list(classify(reply).history) == [{"role": "assistant", "content": history}] * bool(history)


@pytest.mark.parametrize(
    ("reply", "history"),
    [
        (chat("So", "length", tool_calls=[TOOL_CALL]), [{"role": "assistant", "content": "So"}]),
        (
            chat("", tool_calls=[TOOL_CALL], reasoning_content="Hm", annotations=[]),
            [{"role": "assistant", "content": None, "tool_calls": [TOOL_CALL], "reasoning_content": "Hm"}],
        ),
        (
            chat("Next:", tool_calls=[TOOL_CALL], thinking_blocks=[THINKING, THINKING | {"signature": ""}]),
            [
                {
                    "role": "assistant",
                    "content": "Next:",
                    "tool_calls": [TOOL_CALL],
                    "thinking_blocks": [THINKING],
                }
            ],
        ),
        (responses(REASONING, said(""), FUNCTION_CALL), [REASONING, FUNCTION_CALL]),
        (
            responses(REASONING, said("So"), REASONING, FUNCTION_CALL, status="incomplete"),
            [REASONING, said("So")],
        ),
        (gemini({"text": ""}, GEMINI_CALL), [{"role": "model", "parts": [GEMINI_CALL]}]),
        (
            gemini({"text": "So"}, GEMINI_CALL, finish="MAX_TOKENS"),
            [{"role": "model", "parts": [{"text": "So"}]}],
        ),
    ],
)
def test_other_providers_history_is_safe_to_send_back(reply, history):
    assert list(classify(reply).history) == history


CHOICE = ChatCompletion.model_validate(chat("Done.")).choices[0]


@pytest.mark.parametrize(
    "thing",
    [
        42,
        {"hello": 1},
        iter([]),
        CHOICE,
        chat("Done.")["choices"][0] | {"stop_reason": "</s>"},
        said("Done."),
        REASONING,
    ],
)
def test_what_is_no_reply_is_refused_by_name(thing):
    with pytest.raises(TypeError, match=f"this {type(thing).__name__} is not a model's reply"):
        classify(thing)


def spoilt(value, draw):
    """The value with about a tenth of its parts replaced."""
    if draw(st.integers(0, 9)) == 9:
        return draw(st.sampled_from([None, "", "x", 3, float("nan"), [], [None], {}, {"type": []}]))
    if isinstance(value, dict):
        return {name: spoilt(item, draw) for name, item in value.items()}
    return [spoilt(item, draw) for item in value] if isinstance(value, list) else value


@given(st.data())
def test_a_damaged_response_is_judged_or_refused_and_never_an_empty_answer(data):
    for reply, _, _ in data.draw(st.lists(st.sampled_from(EXAMPLES), min_size=5, max_size=5)):
        try:
            judged = classify(spoilt(reply, data.draw))
        except TypeError as error:
            assert "is not a model's reply" in str(error)
        else:
            assert judged.kind != "empty" or (judged.cause and not judged.history)
