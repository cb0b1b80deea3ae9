"""Follows each conversation of a run up its trace.

A span comes only when it has ended, so a call comes before the spans that say whose it was.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from ops_agents.intake import excerpt
from ops_agents.replies.reply import last_words
from ops_agents.telemetry.calls import ModelCall
from ops_agents.telemetry.dialects.spans import Output, Role, Span
from ops_bus.endings import Sign
from ops_bus.value import Value

_DEEPEST = 200  # Of a trace. It also ends a circle of parents.
_LONGEST_REASON = 600
_FEW_TOKENS = 16  # A reply that is cut off so soon was meant to be, as a classifier's is.
# Tools by which frameworks have the model give its answer.
_ANSWERING = ("final_answer", "final_result", "set_model_response", "exit_loop", "finish", "task_complete")


class Node(NamedTuple):
    """A span's place in its trace."""

    parent: str
    role: Role
    end: float
    error: str
    output: Output


class LastReply(Value):
    call: str
    began: float
    ended: float
    sign: Sign
    reason: str
    error: str = ""
    calls_tools: bool = False
    is_an_answering_call: bool = False
    may_be_continued: bool = False  # By a later thread, as after a handoff or a new summary of the history.


class Thread(Value):
    """The calls of one agent or, where no span says whose they are, those with one task."""

    group: str  # Its trace or, for bare calls, its process.
    is_bare: bool = False
    above: str  # The nearest ancestor that has not come.
    began: float
    task: int = 0
    last: LastReply | None = None
    owner: str = ""  # The span of its own agent or tool,
    within: tuple[str, ...] = ()  # and those of the agents around that.
    is_in_a_tool: bool = False
    error: str = ""  # Its owner's or its root's.
    output: Output = ""
    root_ended: float | None = None

    @classmethod
    def of_call(cls, call: ModelCall) -> "Thread":
        return cls(
            group=call.trace or call.span.process,
            is_bare=not call.trace,
            above=call.span.parent,
            began=call.span.start,
            task=call.task,
            last=_last_reply(call),
        )

    @classmethod
    def of_agent(cls, span: Span) -> "Thread":
        """It may have failed before its first call."""
        return cls(group=span.trace, above=span.id, began=span.start)

    @property
    def key(self) -> str:
        return f"{self.group} {self.above} {self.owner or self.task}"

    @property
    def ended(self) -> float:
        return self.last.ended if self.last else self.began

    @property
    def call_error(self) -> str:
        """That of its last call to the model."""
        return self.last.error if self.last else ""

    @property
    def is_loose(self) -> bool:
        """No span will say that it is over: it is bare, or goes on after the request that started it."""
        if self.is_bare or self.owner or self.root_ended is None:
            return self.is_bare
        return self.last is not None and self.last.began > self.root_ended

    @property
    def awaits_tools(self) -> bool:
        last = self.last
        return not self.owner and last is not None and last.calls_tools and not last.is_an_answering_call

    def joined(self, other: "Thread") -> "Thread":
        first = min(self, other, key=lambda each: (each.last is None, each.began))
        latest = max(self, other, key=lambda each: (each.last is not None, each.ended))
        return replace(latest, began=first.began, task=first.task or latest.task)

    def climbed(self, nodes: Mapping[str, Node]) -> "Thread":
        """Past the ancestors that have come."""
        thread = self
        for _ in range(_DEEPEST):
            if (node := nodes.get(thread.above)) is None:
                break
            if node.role in ("agent", "tool") and not thread.owner:
                thread = replace(thread, owner=thread.above, error=node.error, output=node.output)
            elif node.role == "agent":
                thread = replace(thread, within=(*thread.within, thread.above))
            if not node.parent:
                thread = replace(thread, error=node.error or thread.error, root_ended=node.end)
            thread = replace(
                thread, above=node.parent, is_in_a_tool=thread.is_in_a_tool or node.role == "tool"
            )
        return thread


def nodes_of(spans: Iterable[Span]) -> dict[str, Node]:
    return {each.id: Node(each.parent, each.role, each.end, each.error, each.output) for each in spans}


def _last_reply(call: ModelCall) -> LastReply:
    span, reply = call.span, call.reply
    sign, reason = last_words(reply)
    if call.how_to_show and reply.kind == "text":
        sign = "unknown"
        reason = f"Its last reply is hidden, so it may have been empty. To show replies, {call.how_to_show}."
    elif span.error:
        reason = f"Its call to the model failed: {span.error.rstrip('.:')}."
    is_cut_on_purpose = reply.kind == "truncated" and bool(
        span.usage and span.usage.tokens.output < _FEW_TOKENS
    )
    has_no_known_task = not (call.task or call.trace)
    return LastReply(
        call=call.id,
        began=span.start,
        ended=span.end,
        sign=sign,
        reason=excerpt(reason, _LONGEST_REASON),
        error=span.error,
        calls_tools=reply.kind == "tools",
        is_an_answering_call=any(each.name.startswith(_ANSWERING) for each in reply.calls),
        may_be_continued=reply.kind in ("tools", "paused") or is_cut_on_purpose or has_no_known_task,
    )
