"""Follows each conversation of a run up its trace, and tells from them how the run ended.

A span comes only when it has ended, so a call comes before the spans that say whose it was.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ops_agents.intake import excerpt
from ops_agents.replies.reply import last_words
from ops_agents.telemetry.calls import ModelCall
from ops_agents.telemetry.dialects.spans import Output, Role, Span
from ops_bus.endings import OUTCOMES, Evidence, Sign
from ops_bus.value import Value

MAX_THREADS = 256
_DEEPEST = 200  # Of a trace. It also ends a circle of parents.
_LONGEST_REASON = 600
# Tools by which frameworks have the model give its answer.
_ANSWERING = ("final_answer", "final_result", "set_model_response", "exit_loop", "finish", "task_complete")
_TORN = "Its telemetry stops in mid-run: the span that holds its last call never ended, or was not sent."


class Node(NamedTuple):
    """A span's place in its trace."""

    parent: str
    role: Role
    end: float
    error: str
    output: Output


class LastReply(Value):
    call: str
    at: float
    sign: Sign
    reason: str
    error: str = ""
    is_hidden: bool = False
    calls_tools: bool = False
    is_an_answering_call: bool = False
    may_be_continued: bool = False  # By a later thread, as after a handoff or a new summary of the history.


class Thread(Value):
    """The calls of one agent or, where no span says whose they are, those with one task."""

    trace: str  # Empty for bare calls.
    above: str  # The nearest ancestor that has not come.
    began: float
    task: int = 0
    last: LastReply | None = None
    agent: str = ""  # The span of its own agent,
    within: tuple[str, ...] = ()  # and those of the agents around that.
    error: str = ""  # Its agent's or its root's.
    output: Output = ""
    root_ended: float | None = None

    @property
    def key(self) -> str:
        return f"{self.trace} {self.above} {self.agent or self.task}"

    @property
    def ended(self) -> float:
        return self.last.at if self.last else self.began


class Threads(msgspec.Struct):
    """Those of one run."""

    all: dict[str, Thread] = {}

    def add_call(self, call: ModelCall) -> None:
        span = call.span
        new = Thread(
            trace=call.trace, above=span.parent, began=span.start, task=call.task, last=_last_reply(call)
        )
        if call.first is None:
            self._add(new)
        elif old := next(
            (each for each in self.all.values() if each.last and each.last.call == call.id), None
        ):
            assert old.last and new.last
            del self.all[old.key]
            last = old.last if new.last.is_hidden and not old.last.is_hidden else new.last
            place = new if span.parent != call.first.parent and not old.agent else old
            self._add(replace(place, began=old.began, task=old.task or new.task, last=last))

    def add_agent(self, span: Span) -> None:
        """It may have failed before its first call."""
        self._add(Thread(trace=span.trace, above=span.id, began=span.start))

    def climb(self, nodes: Mapping[str, Node]) -> None:
        """Moves each thread up past the ancestors that have come."""
        for thread in [each for each in self.all.values() if each.above in nodes]:
            del self.all[thread.key]
            if climbed := _climbed(thread, nodes):
                self._add(climbed)
        if len(self.all) > 2 * MAX_THREADS:
            self._forget_the_uneventful()

    @property
    def is_over(self) -> bool:
        """Whether every root has come. Bare calls have none."""
        return bool(self.all) and all(each.trace for each in self.all.values()) and not self._torn()

    @property
    def is_midway(self) -> bool:
        """Whether more must follow: a span has yet to end, or a bare call's tool to be answered."""
        bare = [each for each in self.all.values() if not each.trace and each.last and each.last.calls_tools]
        return bool(self._torn() or (bare and any(_awaits_tools(each) for each in self._counted())))

    @property
    def error(self) -> str:
        """That of the model call on which the run failed."""
        worst = self._worst()
        return worst.last.error if worst and worst.last else ""

    @property
    def ends_in_a_tool_call(self) -> bool:
        worst = self._worst()
        return bool(worst and worst.last and worst.last.calls_tools)

    def evidence(self) -> Evidence | None:
        """How the run has ended, if nothing follows."""
        worst = self._worst()
        if self._torn() and not (worst and _ending_of(worst).sign == "failed"):
            return _seen("torn", _TORN)
        return _ending_of(worst) if worst else None

    def _add(self, new: Thread) -> None:
        old = self.all.get(new.key, new)
        first, latest = (
            min(old, new, key=_by_start),
            max(old, new, key=lambda each: (bool(each.last), each.ended)),
        )
        self.all[new.key] = replace(latest, began=first.began, task=first.task or latest.task)

    def _torn(self) -> list[Thread]:
        """Those whose trace is still open. One that only lacks a span between it and its root is not."""
        roots = {each.trace: each.root_ended for each in self.all.values() if each.root_ended is not None}
        return [each for each in self.all.values() if each.above and each.ended > roots.get(each.trace, -1)]

    def _counted(self) -> list[Thread]:
        """Those that no later work has made good."""
        threads = list(self.all.values())
        speaking = [each for each in threads if each.last]
        last_began = max((each.began for each in speaking), default=0)
        tried_again = {each.task: each.began for each in sorted(speaking, key=_by_start) if each.task}
        spoke_at = {each.agent: each.ended for each in speaking}

        def is_made_good(thread: Thread) -> bool:
            if thread.last is None and not thread.error:
                return bool(speaking)
            is_continued = thread.last is not None and thread.last.may_be_continued and not thread.error
            if is_continued and last_began > thread.began and last_began >= thread.ended:
                return True
            retried_at = tried_again.get(thread.task, 0)
            is_retried = retried_at > thread.began and retried_at >= thread.ended
            return is_retried or any(spoke_at.get(outer, 0) > thread.ended for outer in thread.within)

        return [each for each in threads if not is_made_good(each)]

    def _worst(self) -> Thread | None:
        return max(self._counted(), key=_by_gravity, default=None)

    def _forget_the_uneventful(self) -> None:
        open_ones = {each.key for each in self._torn()}
        kept = sorted(self._counted(), key=lambda each: (each.key in open_ones, _by_gravity(each)))
        latest = sorted(self.all.values(), key=lambda each: each.ended)
        self.all = {each.key: each for each in (*kept[-MAX_THREADS // 2 :], *latest[-MAX_THREADS // 2 :])}


def _climbed(thread: Thread, nodes: Mapping[str, Node]) -> Thread | None:
    """None for one inside a tool call: what it returned is for the caller's model to deal with."""
    for _ in range(_DEEPEST):
        if (node := nodes.get(thread.above)) is None:
            break
        if node.role == "tool" and node.parent:
            return None
        if node.role == "agent" and thread.agent:
            thread = replace(thread, within=(*thread.within, thread.above))
        elif node.role == "agent":
            thread = replace(thread, agent=thread.above, error=node.error, output=node.output)
        if not node.parent:
            thread = replace(thread, error=node.error or thread.error, root_ended=node.end)
        thread = replace(thread, above=node.parent)
    return thread


def _last_reply(call: ModelCall) -> LastReply:
    reply, is_hidden = call.reply, bool(call.how_to_show)
    sign, reason = last_words(reply)
    if is_hidden and reply.kind == "text":
        sign, reason = (
            "unknown",
            f"Its last reply is hidden, so it may have been empty. To show replies, {call.how_to_show}.",
        )
    elif call.span.error:
        reason = f"Its last call to the model failed: {call.span.error}"
    return LastReply(
        call=call.id,
        at=call.span.end,
        sign=sign,
        reason=excerpt(reason, _LONGEST_REASON),
        error=call.span.error,
        is_hidden=is_hidden,
        calls_tools=reply.kind == "tools",
        is_an_answering_call=any(each.name.startswith(_ANSWERING) for each in reply.calls),
        may_be_continued=reply.kind in ("tools", "truncated", "paused") or not (call.task or call.trace),
    )


def _ending_of(thread: Thread) -> Evidence:
    last = thread.last
    if thread.error:
        return _seen("failed", f"It ended with an error: {thread.error}", cause=thread.error)
    if last is None:
        return _seen("unknown", "Its agent's span has ended, but no span of a model call has come.")
    if last.calls_tools or last.sign == "unknown":  # What the agent returned says more than such a reply.
        if thread.output == "empty":
            return _seen("unfinished", "It ended with an empty answer.")
        if thread.output == "answer" or last.is_an_answering_call:
            return _seen("done", "It ended with its final answer.")
    return _seen(last.sign, last.reason, cause=last.error)


def _awaits_tools(thread: Thread) -> bool:
    return bool(
        not thread.trace and thread.last and thread.last.calls_tools and not thread.last.is_an_answering_call
    )


def _by_start(thread: Thread) -> tuple[bool, float]:
    return thread.last is None, thread.began


def _by_gravity(thread: Thread) -> tuple[int, bool, float]:
    outcome = OUTCOMES[_ending_of(thread).sign]
    return {"done": 0, "unknown": 1}.get(outcome, 2), bool(thread.last), thread.ended


def _seen(sign: Sign, reason: str, cause: str = "") -> Evidence:
    return Evidence(witness="telemetry", sign=sign, reason=reason, cause=cause)


def nodes_of(spans: Iterable[Span]) -> dict[str, Node]:
    return {each.id: Node(each.parent, each.role, each.end, each.error, each.output) for each in spans}
