"""The three providers' wire formats, as far as the programs use them."""

import json
import math
import re
import secrets
import string
import time
from typing import NamedTuple

LIMIT_LASTS = 3 * 3600


class Tokens(NamedTuple):
    """As the record counts them: `input` is without the cache, and `output` with reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Response(NamedTuple):
    status: int
    body: dict | list  # A list is sent as server-sent events.
    headers: dict = {}
    is_cut: bool = False  # Only half of it is sent.


def new_id(prefix, length=24):
    return prefix + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length))


def _seconds_until(moment):
    return math.ceil(moment - time.time())


class Anthropic:
    provider = "anthropic"
    path = re.compile(r"/v1/messages(\?|$)")
    writes_cache = True
    errors = {
        401: ("authentication_error", "invalid x-api-key"),
        429: ("rate_limit_error", "This request would exceed your organization's rate limit."),
        500: ("api_error", "Internal server error"),
        529: ("overloaded_error", "Overloaded"),
    }

    def model(self, path, request):
        return request["model"]

    def tools(self, request):
        return [tool["name"] for tool in request.get("tools", [])]

    def prompts(self, request):
        said = [message["content"] for message in request["messages"] if message["role"] == "user"]
        blocks = [b for each in said for b in ([{"text": each}] if isinstance(each, str) else each)]
        return [block["text"] for block in blocks if "text" in block]

    def error(self, error):
        kind, message = self.errors[error.status]
        body = {"type": "error", "error": {"type": kind, "message": message}, "request_id": new_id("req_")}
        limit = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": error.resets_at or int(time.time()) + LIMIT_LASTS,
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
        }
        wait = {"retry-after-ms": round(error.retry_after * 1000)}
        if error.resets_at:
            wait = {"retry-after": _seconds_until(error.resets_at)}
        return Response(error.status, body, wait | (limit if error.usage_limit else {}))

    def reply(self, path, request, reply, calls, tokens):
        blocks = []
        if reply.reasoning:
            blocks.append({"type": "thinking", "thinking": reply.reasoning, "signature": new_id("Eq")})
        if reply.text:
            blocks.append({"type": "text", "text": reply.text})
        blocks += [{"type": "tool_use", "id": new_id("toolu_01"), "name": n, "input": a} for n, a in calls]
        usual = "tool_use" if calls else "end_turn"
        stop = {"cut_off": "max_tokens", "refusal": "refusal"}.get(reply.stop, usual)
        usage = {
            "input_tokens": tokens.input,
            "cache_creation_input_tokens": tokens.cache_write,
            "cache_read_input_tokens": tokens.cache_read,
            "output_tokens": tokens.output,
        }
        message = {"id": new_id("msg_01"), "type": "message", "role": "assistant", "model": request["model"]}
        message |= {"content": blocks, "stop_reason": stop, "stop_sequence": None, "usage": usage}
        body = list(self._events(message)) if request.get("stream") else message
        return Response(200, body, {"request-id": new_id("req_")})

    def _events(self, message):
        placeholder = message["usage"] | {"output_tokens": 1}
        start = message | {"content": [], "stop_reason": None, "usage": placeholder}
        yield {"type": "message_start", "message": start}
        for index, block in enumerate(message["content"]):
            blank, deltas = self._split(block)
            yield {"type": "content_block_start", "index": index, "content_block": block | blank}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": delta, "usage": message["usage"]}
        yield {"type": "message_stop"}

    def _split(self, block):
        if block["type"] == "tool_use":
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        fields = [name for name in block if name != "type"]
        return dict.fromkeys(fields, ""), [{"type": f"{name}_delta", name: block[name]} for name in fields]


class OpenAI:
    provider = "openai"
    path = re.compile(r"/v1/responses(\?|$)")
    writes_cache = False
    errors = {
        401: (401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
        429: (429, "tokens", "rate_limit_exceeded", "Rate limit reached. Please try again in 1s."),
        500: (500, "server_error", None, "The server had an error while processing your request."),
        529: (503, "server_error", None, "The engine is currently overloaded, please try again later."),
    }

    def model(self, path, request):
        return request["model"]

    def tools(self, request):
        """A tool in a namespace is `namespace/name`."""
        added = [tool for item in request["input"] for tool in item.get("tools", [])]
        names = []
        for tool in request.get("tools", []) + added:
            name = tool.get("name", tool["type"])
            names += [f"{name}/{inner['name']}" for inner in tool.get("tools", [])] or [name]
        return names

    def prompts(self, request):
        said = [item["content"] for item in request["input"] if item.get("role") == "user"]
        return [part["text"] for content in said for part in content if "text" in part]

    def error(self, error):
        if error.usage_limit:
            reset = error.resets_at or int(time.time()) + LIMIT_LASTS
            body = {"type": "usage_limit_reached", "message": "The usage limit has been reached"}
            window = {"used-percent": "100.0", "window-minutes": 300, "reset-at": reset}
            headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
            return Response(429, {"error": body | {"plan_type": "plus", "resets_at": reset}}, headers)
        status, kind, code, message = self.errors[error.status]
        return Response(status, {"error": {"message": message, "type": kind, "param": None, "code": code}})

    def reply(self, path, request, reply, calls, tokens):
        items = list(self._items(reply, calls))
        usage = {
            "input_tokens": tokens.input + tokens.cache_read,
            "input_tokens_details": {"cached_tokens": tokens.cache_read},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": tokens.output // 2 if reply.reasoning else 0},
            "total_tokens": sum(tokens),
        }
        response = {"id": new_id("resp_", 48), "object": "response", "model": request["model"]}
        end = {"status": "completed", "output": items, "usage": usage}
        if reason := {"cut_off": "max_output_tokens", "refusal": "content_filter"}.get(reply.stop):
            end |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        return Response(
            200,
            [
                {"type": "response.created", "response": response | {"status": "in_progress"}},
                *({"type": "response.output_item.done", "item": item} for item in items),
                {"type": f"response.{end['status']}", "response": response | end},
            ],
        )

    def _items(self, reply, calls):
        if reply.reasoning:
            summary = [{"type": "summary_text", "text": reply.reasoning}]
            yield {"type": "reasoning", "id": new_id("rs_"), "summary": summary}
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            yield {"type": "message", "id": new_id("msg_"), "role": "assistant", "content": content}
        for name, args in calls:
            namespace, _, name = name.rpartition("/")
            item = {"call_id": new_id("call_"), "name": name} | (
                {"namespace": namespace} if namespace else {}
            )
            if isinstance(args, str):
                yield {"type": "custom_tool_call", "id": new_id("ctc_"), "input": args} | item
            else:
                yield {"type": "function_call", "id": new_id("fc_"), "arguments": json.dumps(args)} | item


class Google:
    provider = "google"
    path = re.compile(r"/v1beta/models/([^:]+):(streamG|g)enerateContent")
    writes_cache = False
    errors = {
        401: (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
        429: (429, "RESOURCE_EXHAUSTED", "Resource has been exhausted. Please retry in 0.2s."),
        500: (500, "INTERNAL", "An internal error has occurred."),
        529: (503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    }

    def model(self, path, request):
        return self.path.match(path)[1]

    def tools(self, request):
        groups = request.get("tools", [])
        return [tool["name"] for group in groups for tool in group.get("functionDeclarations", [])]

    def prompts(self, request):
        said = [content["parts"] for content in request["contents"] if content.get("role") == "user"]
        return [part["text"] for parts in said for part in parts if "text" in part]

    def error(self, error):
        code, status, message = self.errors[error.status]
        body = {"code": code, "message": message, "status": status}
        if error.resets_at:
            delay = f"{_seconds_until(error.resets_at)}s"
            body["message"] = f"You exceeded your current quota.\nPlease retry in {delay}."
            body["details"] = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
        elif error.usage_limit:
            quota = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
            body["message"] = "You exceeded your current quota, please check your plan and billing details."
            body["details"] = [
                {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [quota]}
            ]
        return Response(code, {"error": body})

    def reply(self, path, request, reply, calls, tokens):
        parts = [{"text": reply.reasoning, "thought": True}] if reply.reasoning else []
        parts += [{"text": reply.text}] if reply.text else []
        parts += [{"functionCall": {"name": name, "args": args}} for name, args in calls]
        thoughts = tokens.output // 2 if reply.reasoning else 0
        finish = {"cut_off": "MAX_TOKENS", "refusal": "SAFETY"}.get(reply.stop, "STOP")
        body = {
            "candidates": [
                {"content": {"role": "model", "parts": parts}, "finishReason": finish, "index": 0}
            ],
            "usageMetadata": {
                "promptTokenCount": tokens.input + tokens.cache_read,
                "cachedContentTokenCount": tokens.cache_read,
                "candidatesTokenCount": tokens.output - thoughts,
                "thoughtsTokenCount": thoughts,
                "totalTokenCount": sum(tokens),
            },
            "modelVersion": self.model(path, request),
            "responseId": new_id("", 22),
        }
        return Response(200, [body] if ":stream" in path else body)
