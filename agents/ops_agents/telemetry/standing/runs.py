"""One run that is known only by its telemetry: when it begins, whether it lives, and how it ends."""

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
from ops_agents.telemetry.processes import Process
from ops_agents.telemetry.reception import Step
from ops_agents.telemetry.threads import Node
from ops_agents.telemetry.witness import Act, Witness, event_of
from ops_bus.config.watch import LegsTable
from ops_bus.endings import OUTCOMES, Evidence
from ops_bus.events.runs import BY_TELEMETRY, Heartbeat, LegEvent, LegStarted, StatusChanged
from ops_bus.events.turns import ToolCall
from ops_bus.formatting import format_duration

SETTLE = 2.0  # For spans and logs that the root has outrun.
ENDED_FOR = 600.0  # So long a run is remembered whose root has come,
SILENT_FOR = 6 * 3600.0  # and so long any other.
_MISSED_PULSES = 2.5
_EARLY_CALLS = 100
_BLIND = Evidence(
    witness="telemetry",
    sign="unknown",
    reason="The receiver was down for a part of it, and may have missed its end.",
)


class FollowedRun(msgspec.Struct):
    """Times are on the receiver's own clock, except `began` and `latest`, which are on the sender's."""

    id: str
    agent: str
    process: str
    trace: str  # Empty for the bare calls of a process.
    leg: int = 1
    # A `silent` run gets no heartbeats, so the rules find it lost.
    state: Literal["unannounced", "running", "idle", "silent", "ended"] = "unannounced"
    witness: Witness = msgspec.field(default_factory=Witness)
    early: list[ToolCall] = []  # A tool's spans alone, as of a tool server, make no run.
    ending: Evidence | None = None  # As last published.
    is_blind: bool = False  # The receiver has been down since its last model call.
    is_settled: bool = False  # It has been judged, and nothing has come since.
    began: float = 0
    latest: float = 0
    progressed_at: float = 0
    beat_at: float | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("running", "idle")

    def is_stale(self, now: float) -> bool:
        is_closed = self.state == "unannounced" or (self.state == "ended" and self.trace)
        return not self.is_open and now - self.progressed_at > (ENDED_FOR if is_closed else SILENT_FOR)

    def take(self, step: Step, process: Process, intake: Intake) -> Iterator[LegEvent]:
        span = step.span if isinstance(step, ModelCall) else step if isinstance(step, Span) else None
        is_new_call = isinstance(step, ModelCall) and step.first is None
        if span and is_new_call and span.start > self.latest:
            self.is_blind = False
            if self.state == "ended":  # More work, and not a span that came late.
                self.leg, self.state, self.witness = self.leg + 1, "unannounced", Witness()
                self.ending, self.began, self.beat_at = None, 0, None
        if span:
            self.began, self.latest = min(self.began or span.start, span.start), max(self.latest, span.end)
        acts: list[Act] = list(self.witness.acts_in(step, intake))
        if self.state == "unannounced":
            if self.witness.is_told_elsewhere or not self.witness.threads.all:
                self.early = [*self.early, *(act for act in acts if isinstance(act, ToolCall))][
                    -_EARLY_CALLS:
                ]
                return
            acts, self.early = [*self.early, *acts], []
            command = intake.command(process.argv)
            yield LegStarted(
                **self._address, via=BY_TELEMETRY, host=process.host, pid=process.pid, command=command
            )
        elif self.state == "idle":
            yield StatusChanged(**self._address, status="running")
        self.state = "ended" if self.state == "ended" else "running"
        yield from (event_of(act, self.id, self.leg) for act in acts)

    def note_news(self, nodes: Mapping[str, Node], now: float) -> None:
        """After the steps of a request, or any span of its trace."""
        self.progressed_at, self.is_settled = now, False
        self.witness.threads.climb(nodes)

    def look(self, process: Process | None, limits: LegsTable, now: float) -> Iterator[LegEvent]:
        """The events that are due, with nothing new from its process. Heartbeats are among them."""
        threads, quiet = self.witness.threads, now - self.progressed_at
        if self.state == "unannounced" or (self.state == "ended" and self.is_settled):
            return
        if threads.is_over:
            yield from self._end_at_root(quiet)
        if self.state == "ended":
            self.is_settled = quiet >= SETTLE
            return
        heard_at = max(self.progressed_at, process.heard_at if process and quiet < SILENT_FOR else 0)
        patience = _patience(process, limits)
        must_go_on = threads.is_midway and not (self.is_blind or threads.error)
        if not must_go_on and not threads.is_over:
            yield from self._wait_for_more(quiet, now - heard_at >= patience, limits)
        # The rules wait `lost_after` from the last heartbeat, which is a part of the patience.
        beats_until = heard_at + patience - limits.lost_after if must_go_on else now
        if self.beat_at is not None and self.beat_at >= beats_until:
            self.state = "silent" if must_go_on and now - heard_at >= patience else self.state
        elif self.ending is None and (self.beat_at is None or now - self.beat_at >= limits.heartbeat):
            self.beat_at, self.state = now, "running" if self.state == "silent" else self.state
            yield Heartbeat(**self._address, elapsed=self._elapsed + quiet)

    @property
    def _address(self) -> dict[str, Any]:
        return {"run": self.id, "leg": self.leg}

    @property
    def _elapsed(self) -> float:
        return max(self.latest - self.began, 0)

    def _end_at_root(self, quiet: float) -> Iterator[LegEvent]:
        threads = self.witness.threads
        if seen := threads.evidence():
            seen = (
                _BLIND
                if self.is_blind and seen.sign == "unfinished" and threads.ends_in_a_tool_call
                else seen
            )
            if seen != self.ending and (quiet >= SETTLE or OUTCOMES[seen.sign] in ("done", "failed")):
                yield self._end(seen)

    def _wait_for_more(self, quiet: float, is_gone: bool, limits: LegsTable) -> Iterator[LegEvent]:
        """Nothing says that a process has ended, so only time can."""
        if is_gone or quiet >= limits.no_progress_after:
            seen = None if self.is_blind else self.witness.threads.evidence()
            how = f"This is inferred, since it made no further call for {format_duration(quiet)}."
            yield self._end(
                replace(seen, reason=f"{seen.reason} {how}", cause=_cause_of(seen)) if seen else _BLIND
            )
        elif self.state == "running" and quiet >= min(limits.lost_after, limits.no_progress_after / 2):
            self.state = "idle"
            why = (
                "the receiver was down, and nothing has come since" if self.is_blind else "it may have ended"
            )
            yield StatusChanged(**self._address, status="idle", reason=f"no further call: {why}")

    def _end(self, seen: Evidence) -> LegEvent:
        self.state, self.ending = "ended", seen
        error = self.witness.threads.error if seen.sign == "failed" else ""
        trouble, until = (error and trouble_in(error, time.time(), is_of_a_model=True)) or (None, None)
        return replace(inferred_end(self.id, self.leg, [seen], self._elapsed), trouble=trouble, until=until)


def _patience(process: Process | None, limits: LegsTable) -> float:
    """How long a living process may send nothing. Only periodic metrics make that short."""
    by_pulse = (
        max(_MISSED_PULSES * process.period, limits.lost_after) if process else limits.no_progress_after
    )
    return min(by_pulse, limits.no_progress_after)


def _cause_of(seen: Evidence) -> str:
    """Without the remark on how it is known."""
    return seen.cause or seen.reason
