"""Tells from a run's threads whether it is over, and how it has ended.

The last model call of each agent decides. Of several agents the worst ending counts, but a later try at the
same task replaces an earlier one, and a subagent's ending is left to its caller. Bare calls, which have no
span around them, are told apart only by their first prompt, so a bare subagent is judged as an agent.
"""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from ops_agents.telemetry.calls import ModelCall
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.threads import Node, Thread
from ops_bus.endings import OUTCOMES, Evidence, Sign

MAX_THREADS = 512
_TORN = "Its telemetry stops in mid-run: the span that holds its last call never ended, or was not sent."


class Threads(msgspec.Struct):
    """Those of one run."""

    all: dict[str, Thread] = {}

    def add_call(self, call: ModelCall) -> None:
        new = Thread.of_call(call)
        if call.first is None:
            return self._add(new)
        for old in [each for each in self.all.values() if each.last and each.last.call == call.id]:
            del self.all[old.key]
            last = old.last if call.how_to_show else new.last
            place = new if call.span.parent != call.first.parent and not old.owner else old
            self._add(replace(place, began=old.began, task=old.task or new.task, last=last))
        return None

    def add_agent(self, span: Span) -> None:
        self._add(Thread.of_agent(span))

    def climb(self, nodes: Mapping[str, Node]) -> None:
        for thread in [each for each in self.all.values() if each.above in nodes]:
            self._add(self.all.pop(thread.key).climbed(nodes))
        if len(self.all) > MAX_THREADS:
            self._forget_the_uneventful()

    @property
    def is_over(self) -> bool:
        """Whether a root has closed each thread."""
        return bool(self.all) and not any(each.is_loose for each in self.all.values()) and not self._open()

    @property
    def is_midway(self) -> bool:
        """Whether more must follow: a span has yet to end, or a tool call to be answered."""
        awaiting = {each.key for each in self.all.values() if each.is_loose and each.awaits_tools}
        return bool(self._open() or (awaiting and any(each.key in awaiting for each in self._counted())))

    @property
    def last_call_began(self) -> float:
        return max((each.last.began for each in self.all.values() if each.last), default=0)

    def worst(self) -> Thread | None:
        """The thread that decides."""
        return max(self._counted(), key=_by_gravity, default=None)

    def setback(self) -> Thread | None:
        """The worst that has come to a bad end, though others may go on."""
        ended = (each for each in self._counted() if (each.is_loose or each.owner) and not each.awaits_tools)
        return max((each for each in ended if _by_gravity(each)[0] > 1), key=_by_gravity, default=None)

    def evidence(self) -> Evidence | None:
        """How the run has ended, if its process has."""
        if (worst := self.worst()) is None:
            return None
        seen = ending_of(worst)
        is_torn = any(each.awaits_tools for each in self._open() if not self._is_continued(each))
        return _seen("torn", _TORN) if is_torn and seen.sign != "failed" else seen

    def _add(self, new: Thread) -> None:
        self.all[new.key] = self.all[new.key].joined(new) if new.key in self.all else new

    def _open(self) -> list[Thread]:
        """Those whose trace is still open. One that only lacks a span between it and its root is not."""
        roots = {each.group: each.root_ended for each in self.all.values() if each.root_ended is not None}
        return [each for each in self.all.values() if each.above and each.ended > roots.get(each.group, -1)]

    def _is_continued(self, thread: Thread) -> bool:
        """By calls beside it. Those of a subagent have an owner."""
        peers = (each for each in self.all.values() if each.group == thread.group and not each.owner)
        return any(each.last and each.ended > thread.ended and each.began >= thread.ended for each in peers)

    def _counted(self) -> list[Thread]:
        """Those that no other work has made good."""
        speaking = sorted((each for each in self.all.values() if each.last), key=lambda each: each.began)
        callers = [each for each in speaking if not each.is_in_a_tool]
        next_in_group = {each.group: each.began for each in callers}
        next_try = {each.task: each.began for each in speaking if each.task}
        spoke_at = {each.owner: each.ended for each in speaking}
        groups = {each.group for each in speaking}

        def is_made_good(thread: Thread) -> bool:
            if thread.is_in_a_tool and thread.group in next_in_group:
                return True  # What the tool returned is for the caller's model to deal with.
            if thread.last is None and not thread.error:
                return thread.group in groups
            may_be_continued = thread.last and thread.last.may_be_continued and not thread.error
            sequels = [
                next_try.get(thread.task, 0),
                next_in_group.get(thread.group, 0) if may_be_continued else 0,
            ]
            if any(began > thread.began and began >= thread.ended for began in sequels):
                return True
            return any(spoke_at.get(outer, 0) > thread.ended for outer in thread.within)

        return [each for each in self.all.values() if not is_made_good(each)]

    def _forget_the_uneventful(self) -> None:
        open_ones, room = {each.key for each in self._open()}, MAX_THREADS // 4
        gravest = sorted(self._counted(), key=lambda each: (each.key in open_ones, _by_gravity(each)))
        latest = sorted(self.all.values(), key=lambda each: each.ended)
        self.all = {each.key: each for each in (*gravest[-room:], *latest[-room:])}


def ending_of(thread: Thread) -> Evidence:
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


def unknown(reason: str) -> Evidence:
    return _seen("unknown", reason)


def _by_gravity(thread: Thread) -> tuple[int, bool, float]:
    outcome = OUTCOMES[ending_of(thread).sign]
    return {"done": 0, "unknown": 1}.get(outcome, 2), bool(thread.last), thread.ended


def _seen(sign: Sign, reason: str, cause: str = "") -> Evidence:
    return Evidence(witness="telemetry", sign=sign, reason=reason, cause=cause)
