"""Stands in for a model: it takes its time, and answers in the shape of Anthropic's API."""

import time
from typing import Any

THINKING_TIME = 0.6


def reply(text: str = "", *, tool: str = "", thought: str = "", **args: object) -> dict[str, Any]:
    time.sleep(THINKING_TIME)
    blocks = [
        {"type": "thinking", "thinking": thought, "signature": "demo"} if thought else None,
        {"type": "text", "text": text} if text else None,
        {"type": "tool_use", "id": "call", "name": tool, "input": args} if tool else None,
    ]
    return {
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [block for block in blocks if block],
        "stop_reason": "tool_use" if tool else "end_turn",
        "usage": {"input_tokens": 9000, "output_tokens": 400},
    }
