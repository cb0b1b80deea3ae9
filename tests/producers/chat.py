"""OpenAI's Chat Completions, which frameworks use and the agent programs do not."""

import json
import re
import time

from tests.clis.apis import OpenAI, Response, new_id


class Chat(OpenAI):
    path = re.compile(r"/v1/chat/completions(\?|$)")

    def tools(self, request):
        return [tool["function"]["name"] for tool in request.get("tools", [])]

    def prompts(self, request):
        """Only the first, since smolagents sends a tool's result as the user's too."""
        content = next(message["content"] for message in request["messages"] if message["role"] == "user")
        return [content] if isinstance(content, str) else [part["text"] for part in content]

    def reply(self, path, request, reply, calls, tokens):
        message = {"role": "assistant", "content": reply.text or (None if calls else "")}
        if calls:
            message["tool_calls"] = [self._call(*call) for call in calls]
        usual = "tool_calls" if calls else "stop"
        finish = {"cut_off": "length", "refusal": "content_filter"}.get(reply.stop, usual)
        usage = {
            "prompt_tokens": tokens.input + tokens.cache_read,
            "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
            "completion_tokens": tokens.output,
            "total_tokens": sum(tokens),
        }
        head = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": request["model"]}
        if request.get("stream"):
            return Response(200, list(self._chunks(request, head, message, finish, usage)))
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return Response(200, head | {"object": "chat.completion", "choices": [choice], "usage": usage})

    def _call(self, name, args):
        function = {"name": name, "arguments": json.dumps(args)}
        return {"id": new_id("call_"), "type": "function", "function": function}

    def _chunks(self, request, head, message, finish, usage):
        head = head | {"object": "chat.completion.chunk"}
        calls = enumerate(message.pop("tool_calls", []))
        for delta in (message, *({"tool_calls": [{"index": index} | call]} for index, call in calls)):
            yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
        if request.get("stream_options", {}).get("include_usage"):
            yield head | {"choices": [], "usage": usage}
