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

Status = Literal[
    "running",  # It is at work, and heartbeats arrive.
    "idle",  # An interactive agent is between prompts.
    "needs_you",  # It waits for a person, such as at a permission prompt.
    "rate_limited",  # It waits for its provider.
]


class LegEvent(Event):
    """Each of these needs `run`, an id of up to 200 characters, and may have `leg`, which defaults to 1."""

    run: Id
    leg: Annotated[int, Meta(ge=1, le=1_000_000)] = 1


class LegStarted(LegEvent, tag="leg_started"):
    """A leg began. Sent again for an open leg, it may lower the budget; for an ended run, it begins the next
    leg.
    """

    scope: str = ""
    budget: Seconds | None = None  # Seconds that the leg may take.
    via: str = ""  # How the agent is watched, such as `python`, `command` or `claude-code`.
    host: str = ""
    pid: int | None = None
    command: str = ""  # Its command line.
    recovers: bool = False  # True if its wrapper deals with hangs and usage limits.


class SessionSeen(LegEvent, tag="session"):
    """The leg is a session of an agent CLI, which keeps its transcript at this path on its host."""

    session: Id
    cli: str
    transcript: str = ""
    whole: bool = False  # True if turns are reported from the transcript's first line.
    prompt: str = ""  # The session's first prompt.


class Heartbeat(LegEvent, tag="heartbeat"):
    """The leg's process is alive. Send one every `legs.heartbeat`, or the leg is declared lost."""

    elapsed: Seconds = 0  # Seconds since the leg began.
    scope: str = ""
    budget: Seconds | None = None  # As in `leg_started`, since a heartbeat can arrive first.
    sidecar: str = ""  # The sidecar that sends it for the process.


class TurnTaken(LegEvent, tag="turn"):
    """One model reply."""

    turn: Turn


class ToolUsed(LegEvent, tag="tool"):
    """A tool call returned."""

    call: ToolCall


class UsageReported(LegEvent, tag="usage"):
    """Tokens that became known separately from their turn."""

    usage: Usage


class Nudged(LegEvent, tag="nudged"):
    """The leg nudged its model after an empty reply."""

    cause: str


class StatusChanged(LegEvent, tag="status"):
    """The leg started or stopped waiting."""

    status: Status
    reason: str = ""
    until: Timestamp | None = None  # When a rate limit resets.


class Compacted(LegEvent, tag="compacted"):
    """The agent's context was compacted."""


class Progressed(LegEvent, tag="progress"):
    """Work that takes no turns is advancing, so the leg is not stalled."""


PROGRESS = (TurnTaken, ToolUsed, Compacted, Progressed)


class Changes(Value):
    """What a run did to its git repository."""

    commits: Annotated[tuple[str, ...], Meta(max_length=MAX_COMMITS)] = ()  # Id and subject, oldest first.
    # Paths from the top of the repository.
    files: Annotated[tuple[str, ...], Meta(max_length=MAX_FILES)] = ()
    more_commits: Count = 0  # How many there are beyond the latest 50.
    more_files: Count = 0  # How many there are beyond the first 200.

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
    """What has changed in git since the run began."""

    changes: Changes


class HandedOff(LegEvent, tag="handed_off"):
    """The leg saved its checkpoint and is starting its successor."""

    is_durable = True

    elapsed: Seconds | None = None  # Seconds since the leg began.


class TryFailed(LegEvent, tag="try_failed"):
    """The leg's work failed, and is tried again as the next leg after `pause` seconds."""

    trouble: Trouble
    cause: str = ""
    pause: Seconds = 0
    exit_status: int | None = None
    output: str = ""  # The last lines.


class LegEnded(LegEvent, tag="leg_ended"):
    """The leg ended."""

    is_durable = True

    outcome: Outcome
    reason: str = ""
    elapsed: Seconds | None = None  # Seconds since the leg began.
    inferred: bool = False  # True if an observer, not the agent, reports this.
    exit_status: int | None = None
    output: str = ""  # The last lines.
    evidence: Annotated[tuple[Evidence, ...], Meta(max_length=100)] = ()  # What that observer saw.
    trouble: Trouble | None = None  # Why it failed.
    until: Timestamp | None = None  # When the usage limit that ended it resets.
    gave_up: str = ""  # Why a wrapper with retries does not try again.
    verified_by: str = ""  # The check that it passed.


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
    """Send a run a message that asks it to go on."""

    run: Id
    text: Words = "The operator asks you to carry on with your task, or to say that you are done."


class StopOrdered(OperatorEvent, tag="stop_ordered"):
    """Stop a run, successors included, or only the `leg` named."""

    run: Id
    leg: int | None = None
    reason: str = ""
