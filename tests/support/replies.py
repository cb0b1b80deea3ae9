"""What models answer: providers' responses in their wire shapes, and healthy prose of any length."""

import random

TOOL_USE = {"type": "tool_use", "id": "toolu_1", "name": "fetch", "input": {"path": "/"}}
THINKING = {"type": "thinking", "thinking": "Hmm.", "signature": "c2ln"}
TOOL_CALL = {"id": "call_1", "type": "function", "function": {"name": "fetch", "arguments": '{"path": "/"}'}}
FUNCTION_CALL = {"type": "function_call", "call_id": "call_1", "name": "fetch", "arguments": '{"path": "/"}'}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}


def text(words):
    return {"type": "text", "text": words}


def anthropic(*blocks, stop="end_turn", **more):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "test-model", "usage": usage}
    return message | {"content": list(blocks), "stop_reason": stop} | more


def chat(content=None, finish="stop", usage=None, **message):
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": content} | message,
    }
    completion = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "test-model"}
    return completion | {"choices": [choice], "usage": usage}


def said(words, **more):
    content = [{"type": "output_text", "text": words, "annotations": []}]
    return {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "content": content,
    } | more


def responses(*items, status="completed", reason=None, **more):
    response = {"id": "resp_1", "object": "response", "model": "test-model", "status": status}
    return response | {"output": list(items), "incomplete_details": reason and {"reason": reason}} | more


def gemini(*parts, finish="STOP", **more):
    return {
        "candidates": [{"content": {"role": "model", "parts": list(parts)}, "finishReason": finish}]
    } | more


def ollama(content="", reason="stop", done=True, **message):
    counts = {"model": "llama", "prompt_eval_count": 7, "eval_count": 3}
    return counts | {
        "message": {"role": "assistant", "content": content} | message,
        "done": done,
        "done_reason": reason,
    }


ENGLISH = (
    "the a checkout page cache server image report slow failed returned because after before while users "
    "deploy queue worker timeout retry header cookie redirect form field mobile layout script font index"
)
JAPANESE = (
    "東京 の 天気 は 明日 から 変わり 会議 で 予算 を 決め 駅 に 新しい 店 が でき 海 山 川 へ 行く 本 読む"
)


def prose(size, seed=0, words=ENGLISH):
    chance, space, stop = random.Random(seed), *((" ", ". ") if words.isascii() else ("", "。"))
    text = ""
    while len(text) < size:
        text += space.join(chance.choices(words.split(), k=chance.randint(6, 16))) + stop
    return text
