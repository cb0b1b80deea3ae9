"""One run that is known only by its telemetry: when it begins, whether it lives, and how it ends.

It ends with its root span, so a span around the whole program postpones that. With no root it ends after a
silence of `legs.no_progress_after`. Periodic, cumulative metrics shorten that wait; in Python,
OTEL_PYTHON_SDK_INTERNAL_METRICS_ENABLED=true starts them.
"""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from ops_agents.intake import Intake
from ops_agents.legs.endings import inferred_end
from ops_agents.replies.troubles import trouble_in
from ops_agents.telemetry.calls import ModelCall
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.endings import ending_of, unknown
from ops_agents.telemetry.processes import Process
from ops_agents.telemetry.threads import Node, Thread
from ops_agents.telemetry.witness import Act, Witness, event_of
from ops_bus.config.watch import LegsTable
from ops_bus.endings import OUTCOMES, Evidence
from ops_bus.events.runs import BY_TELEMETRY, Heartbeat, LegEvent, LegStarted, StatusChanged
from ops_bus.events.turns import ToolCall
from ops_bus.formatting import format_duration
from ops_bus.ids import content_id

SETTLE = 2.0  # For spans and logs that the root has outrun.
ENDED_FOR = 600.0  # So long a run is remembered whose root has come,
SILENT_FOR = 6 * 3600.0  # and so long any other.
_MISSED_PULSES = 2.5
_EARLY_CALLS = 100
_BLIND = unknown("The receiver was down for a part of it, and may have missed its end.")


class FollowedRun(msgspec.Struct):
    """Times are on the receiver's own clock, except `began` and `latest`, which are on the sender's."""

    row: str  # Its key in the store.
    id: str
    agent: str
    process: str
    trace: str  # Empty for the bare calls of a process.
    leg: int = 1
    # A `silent` run gets no heartbeats, so the rules find it lost.
    state: Literal["unannounced", "running", "idle", "silent", "ended"] = "unannounced"
    # What its spans show: that a root has closed it, that more must follow, or that it may be finished.
    stage: Literal["over", "midway", "finished"] = "midway"
    witness: Witness = msgspec.field(default_factory=Witness)
    early: list[ToolCall] = []  # A tool's spans alone, as of a tool server, make no run.
    ending: Evidence | None = None  # As last published.
    is_blind: bool = False  # The receiver has been down since its last call.
    is_settled: bool = False  # It has been judged, and nothing has come since.
    began: float = 0
    latest: float = 0
    progressed_at: float = 0
    set_back_at: float | None = None  # Since then, one of its threads has had a bad ending.
    beat_at: float | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("running", "idle")

    def is_stale(self, now: float) -> bool:
        is_closed = self.state == "unannounced" or (self.state == "ended" and self.stage == "over")
        return not self.is_open and now - self.progressed_at > (ENDED_FOR if is_closed else SILENT_FOR)

    def take(self, step: ModelCall | Span, process: Process, intake: Intake) -> Iterator[LegEvent]:
        span = step.span if isinstance(step, ModelCall) else step
        if span.role != "agent" and span.start >= self.latest:  # More work, and no span that came late.
            self.is_blind = False
            if self.state == "ended" and isinstance(step, ModelCall) and not step.first:
                self._begin_again()
        self.began, self.latest = min(self.began or span.start, span.start), max(self.latest, span.end)
        acts: list[Act] = list(self.witness.acts_in(step, intake))
        if not self.witness.threads.all:
            self.early += (act for act in acts if isinstance(act, ToolCall))
            del self.early[:-_EARLY_CALLS]
            return
        if self.state == "unannounced":
            acts, self.early = [*self.early, *acts], []
            yield LegStarted(
                **self._address, via=BY_TELEMETRY, host=process.host, pid=process.pid, command=process.command
            )
        elif self.state == "idle":
            yield StatusChanged(**self._address, status="running")
        self.state = "ended" if self.state == "ended" else "running"
        yield from (event_of(act, self.id, self.leg) for act in acts)

    def note_news(self, nodes: Mapping[str, Node], now: float) -> None:
        """After the steps of a request, or any span of its trace."""
        self.progressed_at, self.is_settled = now, False
        (threads := self.witness.threads).climb(nodes)
        if threads.is_over:
            self.stage, self.set_back_at = "over", None
            return
        # Some frameworks never end their span after a call has failed.
        has_failed = bool((worst := threads.worst()) and worst.call_error)
        self.stage = "midway" if threads.is_midway and not has_failed else "finished"
        if threads.setback() is None:
            self.set_back_at = None
        elif self.set_back_at is None:
            self.set_back_at = now

    def note_outage(self) -> None:
        """One that had long been idle has been seen to its end."""
        self.is_blind |= self.state == "running" and self.stage != "over"

    def look(self, process: Process | None, limits: LegsTable, now: float) -> Iterator[LegEvent]:
        """The events that are due, with nothing new from its process. Heartbeats are among them."""
        if self.state == "unannounced" or self.is_settled:
            return
        quiet, period = now - self.progressed_at, process.period if process else math.inf
        heard_at = max(self.progressed_at, process.heard_at if process and quiet < SILENT_FOR else 0)
        # How long a living process may send nothing. Only periodic metrics make that short.
        patience = min(max(_MISSED_PULSES * period, limits.lost_after), limits.no_progress_after)
        if self.stage == "over":
            yield from self._end_at_root(quiet)
        elif self.state != "ended":
            yield from self._end_by_time(
                now, limits, is_gone=now - heard_at >= patience, has_pulse=period < math.inf
            )
        if self.state == "ended":
            self.is_settled = quiet >= SETTLE
        else:
            yield from self._beat(now, limits, alive_until=heard_at + patience)

    def give_up(self) -> LegEvent:
        """The receiver is turned off."""
        return self._end(_BLIND)

    @property
    def _address(self) -> dict[str, Any]:
        return {"run": self.id, "leg": self.leg}

    @property
    def _elapsed(self) -> float:
        return max(self.latest - self.began, 0)

    def _begin_again(self) -> None:
        """A next leg would clear the incident of a bad ending, which other work does not mend."""
        if self.stage != "over" and self.ending and self.ending.sign not in ("done", "unknown"):
            self.id, self.leg = content_id("r", self.id, self.leg), 0
        self.leg, self.state, self.witness = self.leg + 1, "unannounced", Witness()
        self.ending, self.began, self.beat_at, self.set_back_at = None, 0, None, None

    def _beat(self, now: float, limits: LegsTable, *, alive_until: float) -> Iterator[LegEvent]:
        """The rules wait `lost_after` from the last heartbeat, so that is sent so much earlier."""
        may_be_lost = self.stage == "midway" and not self.is_blind
        if may_be_lost and self.beat_at is not None and self.beat_at >= alive_until - limits.lost_after:
            self.state = "silent" if now >= alive_until else self.state
        elif self.beat_at is None or now - self.beat_at >= limits.heartbeat:
            self.beat_at, self.state = now, "running" if self.state == "silent" else self.state
            yield Heartbeat(**self._address, elapsed=self._elapsed + now - self.progressed_at)

    def _end_at_root(self, quiet: float) -> Iterator[LegEvent]:
        if worst := self.witness.threads.worst():
            seen = ending_of(worst)
            if self.is_blind and seen.sign == "unfinished" and worst.last and worst.last.calls_tools:
                seen = _BLIND
            if seen != self.ending and (quiet >= SETTLE or OUTCOMES[seen.sign] in ("done", "failed")):
                yield self._end(seen, worst)

    def _end_by_time(
        self, now: float, limits: LegsTable, *, is_gone: bool, has_pulse: bool
    ) -> Iterator[LegEvent]:
        """Nothing says that a process has ended, so only time can."""
        threads, quiet, longest = self.witness.threads, now - self.progressed_at, limits.no_progress_after
        may_be_finished = self.stage == "finished" or (self.is_blind and not has_pulse)
        is_over = is_gone or (may_be_finished and quiet >= longest)
        has_stayed_bad = self.set_back_at is not None and (is_over or now - self.set_back_at >= longest)
        if has_stayed_bad:
            deciding = threads.setback()
        else:
            deciding = threads.worst() if is_over and may_be_finished else None
        if is_over and self.is_blind:
            yield self._end(_BLIND)
        elif deciding:
            silence = f"it made no further call for {format_duration(quiet)}"
            yield self._end(_inferred(deciding, silence if is_over else "no later call took it up"), deciding)
        elif may_be_finished and self.state == "running" and quiet >= min(limits.lost_after, longest / 2):
            self.state = "idle"
            why = "the receiver was down" if self.is_blind else "it may have ended"
            yield StatusChanged(**self._address, status="idle", reason=f"no further call has come: {why}")

    def _end(self, seen: Evidence, thread: Thread | None = None) -> LegEvent:
        self.state, self.ending = "ended", seen
        error = thread.call_error if thread else ""
        trouble, until = trouble_in(error, time.time(), is_of_a_model=True) or (None, None)
        return replace(inferred_end(self.id, self.leg, [seen], self._elapsed), trouble=trouble, until=until)


def _inferred(thread: Thread, since: str) -> Evidence:
    seen = ending_of(thread)
    reason = f"{seen.reason} This is inferred, since {since}."
    return replace(seen, reason=reason, cause=seen.cause or seen.reason)
