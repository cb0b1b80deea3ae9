"""Reads a span as a model call, a tool call, an agent's whole work, or none of these."""

import re
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec.structs import replace

from ops_agents.intake import cause_of_exit, excerpt
from ops_agents.replies.fields import field, list_at, text_at
from ops_agents.replies.providers import classify
from ops_agents.replies.reply import Call, Reply
from ops_agents.telemetry.dialects.content import (
    Content,
    content_in_attributes,
    content_in_events,
    history_of,
)
from ops_agents.telemetry.dialects.messages import Message, from_json, read_message, shown
from ops_agents.telemetry.dialects.usage import INPUT, usage_in
from ops_agents.telemetry.otlp.records import Attributes, RawSpan
from ops_bus.events.turns import Usage

Role = Literal["model", "tool", "agent", "other"]
Output = Literal["", "answer", "empty"]  # What an agent's span says that it returned.

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion", "llm"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "agent"), "agent"),
}
_KIND = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind")
SESSION = ("session.id", "gen_ai.conversation.id", "conversation.id")
_SUMMARY_OF_TOOLS = "(merged tools)"  # Google ADK's, beside the spans of the calls themselves.
_LONGEST_ERROR, _LONGEST_TRACE, _LONGEST_ID = 500, 20_000, 200

# By the start of an instrumentation's name. The first that fits counts.
_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_HOW_TO_SHOW = {
    "com.anthropic.": "set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content",
    "openinference.": "unset OPENINFERENCE_HIDE_OUTPUTS and its like",
    "pydantic-ai": "pass include_content=True to InstrumentationSettings",
    "gen_ai": "leave recordOutputs on in the telemetry option",
    "opentelemetry.instrumentation.openai_v2": f"set {_CAPTURE}=true and OTEL_LOGS_EXPORTER=otlp",
    "opentelemetry.instrumentation.genai": f"set {_CAPTURE}=span_only",
    "opentelemetry.instrumentation.google_genai": f"set {_CAPTURE}=span_only",
    "opentelemetry.instrumentation.": "set TRACELOOP_TRACE_CONTENT=true",
    "": f"set {_CAPTURE}=span_only",
}


class Span(msgspec.Struct, kw_only=True):
    """What one span tells, without the history that makes up most of its size."""

    process: str
    trace: str
    id: str
    parent: str
    scope: str
    start: float
    end: float
    role: Role
    error: str = ""  # Masked.
    session: str = ""
    # Of a model call:
    content: Content = Content()
    finishes: tuple[str, ...] = ()  # The provider's words for why the reply ended.
    usage: Usage | None = None  # Or an agent's total.
    response: str = ""  # The provider's id for it.
    is_damaged: bool = False  # A limit of the SDK has cut its content, so what is missing proves nothing.
    how_to_show: str = ""
    # Of a tool call:
    call: Call | None = None
    call_id: str = ""
    # Of an agent:
    output: Output = ""

    @property
    def parent_trace(self) -> str:
        """Empty for a root. A call that is one is bare: its trace holds nothing else."""
        return self.trace if self.parent else ""


def read_span(raw: RawSpan, process: str) -> Span:
    attributes = raw.attributes
    role = _role_of(attributes)
    span = Span(
        process=process,
        trace=raw.trace,
        id=raw.id,
        parent=raw.parent,
        scope=raw.scope,
        start=raw.start,
        end=raw.end,
        role=role,
    )
    span.session = text_at(attributes, *SESSION)[:_LONGEST_ID]
    if raw.error is not None and (role != "other" or not raw.parent):
        span.error = _error_of(raw)
    if role == "model":
        _read_model_call(span, raw)
    elif role == "tool":
        _read_tool_call(span, raw)
    elif role == "agent":
        span.usage = usage_in(attributes)
        if (output := shown(field(attributes, "final_result", "output.value"))) is not None:
            span.output = "answer" if classify(str(output)).is_answer else "empty"
    return span


def _role_of(attributes: Attributes) -> Role:
    kinds = [kind.lower() for name in _KIND if (kind := text_at(attributes, name))]
    if not kinds:  # Older conventions name no operation.
        is_a_call = "gen_ai.request.model" in attributes and field(attributes, *INPUT) is not None
        return "model" if is_a_call else "other"
    role: Role = next(filter(None, map(_ROLES.get, kinds)), "other")
    return "other" if attributes.get("gen_ai.tool.name") == _SUMMARY_OF_TOOLS else role


def _error_of(raw: RawSpan) -> str:
    """As the wrapper would have found it in the output, with the exception's place."""
    thrown = next((each.fields for each in reversed(raw.events) if each.name == "exception"), {})
    trace = text_at(thrown, "exception.stacktrace")[-_LONGEST_TRACE:]
    kind = text_at(thrown, "exception.type") or str(raw.attributes.get("error.type", ""))
    said = text_at(thrown, "exception.message") or raw.error or ""
    placed = cause_of_exit(1, trace) if trace else ""
    if (
        said.strip().partition("\n")[0][:40] in placed
        and "\n" not in said.strip()
        and "(last output" not in placed
    ):
        said = placed or kind
    elif kind.rpartition(".")[2] not in said:
        said = f"{kind}: {said}".removesuffix(": ")
    if status := field(raw.attributes, "http.response.status_code", "http.status_code"):
        said += "" if str(status) in said else f" (HTTP {status})"
    return excerpt(
        " ".join(said[:_LONGEST_TRACE].split()) or f"{raw.name} ended with an error", _LONGEST_ERROR
    )


def _read_model_call(span: Span, raw: RawSpan) -> None:
    attributes = raw.attributes
    span.usage, span.response = usage_in(attributes), text_at(attributes, "gen_ai.response.id")
    reasons = attributes.get("gen_ai.response.finish_reasons")
    words = reasons[:1] if isinstance(reasons, list) else re.findall(r"[\w-]+", str(reasons or ""))[:1]
    words += map(attributes.get, ("llm.finish_reason", "anthropic.message.stop_reason"))
    span.finishes = tuple(word[:_LONGEST_ID] for word in words if word and isinstance(word, str))
    span.content = content_in_attributes(attributes)
    if raw.events:
        span.content |= content_in_events(raw.events)
    if raw.has_lost_attributes:
        _recover_attributes(span, attributes)
    if response := _response_in(attributes):
        _add_response(span, response)
    span.response = span.response[:_LONGEST_ID]
    span.is_damaged, span.how_to_show = _what_hides(raw, span.content.reply)


def _recover_attributes(span: Span, attributes: Attributes) -> None:
    """Past the SDK's limit on attributes, the flattened messages have gaps. The request itself has none."""
    if "llm.output_messages.0.message.role" not in attributes and "openinference.span.kind" in attributes:
        span.content = Content()
    messages = list_at(from_json(attributes.get("input.value")), "messages")
    if messages and isinstance(messages[0], dict):
        span.content = span.content._replace(history=history_of(messages, read_message))


def _response_in(attributes: Attributes) -> Reply | None:
    """OpenInference keeps the provider's response beside its own account, which has no id or refusal."""
    response = from_json(attributes.get("output.value"))
    if isinstance(response, dict) and "id" in response:
        with suppress(TypeError):
            return classify(response)
    return None


def _add_response(span: Span, response: Reply) -> None:
    if usage := response.usage:
        span.response = span.response or usage.message
        span.usage = span.usage or replace(usage, message="", model=usage.model[:_LONGEST_ID])
    if response.kind in ("refused", "truncated"):
        span.finishes += ("refusal" if response.kind == "refused" else "length",)
    if span.content.reply is None and response.is_turn and response.kind != "error":
        thoughts, calls = list(filter(None, [response.reasoning])), [("", each) for each in response.calls]
        span.content = span.content._replace(reply=Message("assistant", response.text, thoughts, calls))


def _what_hides(raw: RawSpan, reply: Message | None) -> tuple[bool, str]:
    if reply is None and raw.has_lost_attributes:
        return True, "set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=100000"
    if reply is None and shown(raw.attributes.get("gen_ai.output.messages")):
        return True, "unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
    is_redacted = any(
        each and not shown(each)
        for each in map(raw.attributes.get, ("output.value", "gen_ai.output.messages"))
    )
    return is_redacted, next(how for start, how in _HOW_TO_SHOW.items() if raw.scope.startswith(start))


def _read_tool_call(span: Span, raw: RawSpan) -> None:
    attributes, events = raw.attributes, {each.name: each.fields for each in raw.events}
    name = text_at(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name") or raw.name
    given = field(attributes, "gen_ai.tool.call.arguments", "input.value", "traceloop.entity.input")
    given = shown(field(events.get("gen_ai.tool.message"), "content") if given is None else given)
    result = field(attributes, "gen_ai.tool.call.result", "output.value", "traceloop.entity.output")
    result = shown(field(events.get("gen_ai.choice"), "message") if result is None else result)
    if isinstance(given, str) and '"kwargs"' in given and (of_python := from_json(given)):
        given = given if field(of_python, "args") else field(of_python, "kwargs") or given
    span.call = Call(name, given, span.error or result, bool(span.error), span.end or None)
    span.call_id = text_at(attributes, "gen_ai.tool.call.id")[:_LONGEST_ID]
