"""The life of a leg, as its agent reports it, and the operator's orders to a run."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta

from ops_bus.endings import Evidence, Outcome
from ops_bus.events.base import Count, Event, Id, OperatorEvent, Seconds, SidecarEvent, Timestamp, Words
from ops_bus.events.turns import ToolCall, Turn, Usage
from ops_bus.recovery import Trouble
from ops_bus.value import Value

MAX_COMMITS, MAX_FILES = 50, 200
BY_TELEMETRY = "otlp"  # The `via` of a run that is known only by its telemetry.

Status = Literal["running", "idle", "needs_you", "rate_limited"]


class LegEvent(Event):
    """An event about one leg of a run."""

    run: Id
    leg: Annotated[int, Meta(ge=1, le=1_000_000)] = 1


class LegStarted(LegEvent, tag="leg_started"):
    """A leg began. A second one for the same leg, from a process that adopts it, may lower the budget."""

    scope: str = ""
    budget: Seconds | None = None
    via: str = ""  # How the agent is attached: python, command, claude-code, ...
    host: str = ""
    pid: int | None = None
    command: str = ""  # Its command line.
    recovers: bool = False  # Its wrapper deals with a hang or a usage limit.


class SessionSeen(LegEvent, tag="session"):
    """The leg is a session of an agent CLI, which keeps its transcript at this path on its host."""

    session: Id
    cli: str
    transcript: str = ""
    whole: bool = False  # Its turns are told from the transcript's first line on.
    prompt: str = ""  # Its first. The event is sent again once that is known.


class Heartbeat(LegEvent, tag="heartbeat"):
    """The leg's process is alive. It says enough to create the leg, since it can outrun `leg_started`."""

    elapsed: Seconds = 0
    scope: str = ""
    budget: Seconds | None = None
    sidecar: str = ""  # The sidecar that beats on the process's behalf.


class TurnTaken(LegEvent, tag="turn"):
    """One model reply."""

    turn: Turn


class ToolUsed(LegEvent, tag="tool"):
    """A tool call returned."""

    call: ToolCall


class UsageReported(LegEvent, tag="usage"):
    """Tokens that were learnt apart from their turn."""

    usage: Usage


class Nudged(LegEvent, tag="nudged"):
    """The leg nudged its model after an empty reply."""

    cause: str


class StatusChanged(LegEvent, tag="status"):
    """The leg began or ceased to wait."""

    status: Status
    reason: str = ""
    until: Timestamp | None = None  # When a rate limit resets.


class Compacted(LegEvent, tag="compacted"):
    """The agent's context was compacted."""


class Progressed(LegEvent, tag="progress"):
    """Work that takes no turns is getting on, as a command shows by printing."""


PROGRESS = (TurnTaken, ToolUsed, Compacted, Progressed)


class Changes(Value):
    """What a run did to its git repository."""

    commits: Annotated[tuple[str, ...], Meta(max_length=MAX_COMMITS)] = ()  # Id and subject, oldest first.
    files: Annotated[tuple[str, ...], Meta(max_length=MAX_FILES)] = ()  # From the repository's top.
    more_commits: Count = 0  # Past the limits.
    more_files: Count = 0

    @classmethod
    def of(cls, commits: Iterable[str], files: Iterable[str], more: tuple[int, int] = (0, 0)) -> "Changes":
        """With the latest commits and the first files, as many as fit."""
        ids, paths = tuple(dict.fromkeys(commits)), tuple(sorted(set(files)))
        return cls(
            commits=ids[-MAX_COMMITS:],
            files=paths[:MAX_FILES],
            more_commits=more[0] + len(ids[:-MAX_COMMITS]),
            more_files=more[1] + len(paths[MAX_FILES:]),
        )

    def __add__(self, later: "Changes") -> "Changes":
        more = self.more_commits + later.more_commits, max(self.more_files, later.more_files)
        return self.of(self.commits + later.commits, self.files + later.files, more)


class ChangesSeen(LegEvent, tag="changes"):
    """Git was asked what has changed since the leg, or an earlier one, began."""

    changes: Changes


class HandedOff(LegEvent, tag="handed_off"):
    """The leg saved its checkpoint and is starting its successor."""

    is_durable = True

    elapsed: Seconds | None = None


class TryFailed(LegEvent, tag="try_failed"):
    """The leg's work failed. After a `pause`, its wrapper tries again as the next leg."""

    trouble: Trouble
    cause: str = ""
    pause: Seconds = 0
    exit_status: int | None = None
    output: str = ""  # The last lines.


class LegEnded(LegEvent, tag="leg_ended"):
    """The leg ended. This is its own word, unless an onlooker `inferred` it from the `evidence`."""

    is_durable = True

    outcome: Outcome
    reason: str = ""
    elapsed: Seconds | None = None
    inferred: bool = False
    exit_status: int | None = None
    output: str = ""  # The last lines.
    evidence: Annotated[tuple[Evidence, ...], Meta(max_length=100)] = ()
    trouble: Trouble | None = None  # Of a leg that failed.
    until: Timestamp | None = None  # When the usage limit that ended it resets.
    gave_up: str = ""  # Why a wrapper with retries does not try again.
    verified_by: str = ""  # The check that it has passed.


class MessageReceived(Event, tag="message_received"):
    """The agent took a message from its inbox."""

    message: Id


class MessageReturned(Event, tag="message_returned"):
    """A message cannot reach the agent."""

    message: Id
    reason: str


class SidecarAlive(SidecarEvent, tag="sidecar_alive"):
    """A sidecar's own heartbeat. Without it, the legs that it beats for are `unobserved`."""

    every: Seconds = 0  # Its period, if an agent of its host needs a shorter one than `legs.heartbeat`.


class NudgeOrdered(OperatorEvent, tag="nudge_ordered"):
    run: Id
    text: Words = "The operator asks you to carry on with your task, or to say that you are done."


class StopOrdered(OperatorEvent, tag="stop_ordered"):
    """Stop a run, successors included, or only the `leg` named."""

    run: Id
    leg: int | None = None
    reason: str = ""
