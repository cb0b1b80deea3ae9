"""Tasks, what task lists say about them, and the sensors, workers and checks that make and close them.

A sidecar bids for a job under an id of its own making. The first bid in the stream wins, and the sidecar
asks the service whether that was its own before it starts anything.
"""

from typing import Annotated, Literal

from msgspec import Meta

from ops_bus.events.base import (
    Count,
    Event,
    Id,
    Name,
    OperatorEvent,
    Seconds,
    ServiceEvent,
    SidecarEvent,
    Timestamp,
)
from ops_bus.subjects import Role
from ops_bus.value import Value

MAX_ID, MAX_SUBJECT, MAX_TEXT = 200, 2000, 20_000
DEFAULT_PRIORITY, LOWEST_PRIORITY = 3, 1000
MAX_LINES = 10_000  # Of one run of a sensor.

Priority = Annotated[int, Meta(ge=1, le=LOWEST_PRIORITY, description="1 is the most urgent")]
Subject = Annotated[str, Meta(pattern=r"\S", max_length=MAX_SUBJECT)]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Step = Literal["before", "command", "verify", "after"]


class TaskAdded(Event, tag="task"):
    """Work to be done. It merges into an open task with the same key or, with no key, the same subject and
    parent.
    """

    senders = (Role.AGENT, Role.OPERATOR)

    subject: Subject  # Up to 2,000 characters.
    key: Text = ""
    priority: Priority = DEFAULT_PRIORITY
    detail: Text = ""  # Up to 20,000 characters.
    done_when: Text = ""  # The closing condition. `check:NAME` in it names a check.
    parent: Text = ""  # An id or a key. By default, the task that `run` works on.
    not_before: Timestamp | None = None
    once: bool = False  # Merge even into a closed task, so that it is never done again.
    recurring: bool = False  # It is meant to come back, so it is never blocked for that.
    source: Text = ""  # Only the operator may set it. An agent's tasks get the agent's name.
    finding: str = ""  # A filed finding, which is resolved when the task is done.
    run: str = ""


class TaskEdited(OperatorEvent, tag="task_edited"):
    """The operator changes a task. Null leaves a field as it is; a `not_before` of 0 lifts the wait."""

    task: Id
    subject: Subject | None = None
    priority: Priority | None = None
    detail: Text | None = None
    done_when: Text | None = None
    not_before: Timestamp | None = None


class TaskDecided(Event, tag="task_decided"):
    """Closes, drops or retries a task. A worker may only `close` its current task, and its checks still
    decide.
    """

    senders = (Role.OPERATOR, Role.AGENT)

    task: Id
    decision: Literal["close", "drop", "retry"]
    reason: str = ""
    recurring: bool = False  # With `retry`: as in `task`.


class Listing(Value):
    """One task as one list has it. Empty and null mean that the list does not say."""

    subject: Annotated[str, Meta(max_length=MAX_SUBJECT)] = ""
    state: Literal["", "open", "blocked", "done", "failed", "dropped"] = ""
    priority: Priority | None = None
    detail: Text = ""
    done_when: Text = ""
    source: Text = ""
    parent: Text = ""
    not_before: Timestamp | None = None
    created_at: Timestamp | None = None
    closed_at: Timestamp | None = None
    other: dict[str, str] = {}
    is_reopened: bool = False  # It says so in that word, and not only that the task is open.


class ListRegistered(OperatorEvent, tag="list_registered"):
    """A task list was read from this file. An empty path forgets the list."""

    name: Name
    path: str
    day_first: bool | None = None
    same_ids: bool | None = None  # Whether its ids mean what other lists' do. Null: go by the subjects.


class TaskListed(OperatorEvent, tag="task_listed"):
    """What a list now says about a task. Null: it no longer has the task."""

    source: Name
    task: Id
    listing: Listing | None
    entry: Annotated[str, Meta(max_length=MAX_ID)] = ""  # Its id in the list, if a new task needs another.
    is_new: bool = False  # The sender knew no such task. If another list has made one since, it may differ.


class PatternFound(ServiceEvent, tag="pattern_found"):
    """The workflow review saw the same work recur."""

    pattern: Id
    title: Subject
    count: Count
    examples: tuple[str, ...] = ()


class PatternDismissed(OperatorEvent, tag="pattern_dismissed"):
    """The operator wants no workflow for this recurring work."""

    pattern: Id


class SensorBid(Event, tag="sensor_bid"):
    """A bid to run a sensor that is due."""

    senders = (Role.SIDECAR, Role.SERVICE)

    sensor: Name
    bid: Id


class SensorRan(Event, tag="sensor_ran"):
    """The result of a sensor. What it printed travels as events of its own."""

    senders = (Role.SIDECAR, Role.SERVICE)

    bid: Id
    error: str = ""
    seconds: Seconds = 0
    tasks: Count = 0
    findings: Count = 0
    claims: Count = 0


class LeaseBid(SidecarEvent, tag="lease_bid"):
    """A bid for the most urgent task that this worker may take. `bid` becomes the id of the run."""

    worker: Name
    bid: Id
    verifies: bool = False
    follows_up: bool = False  # It has `verify` or `after`, so only `AttemptEnded` completes the task.


class LeaseHeld(Event, tag="lease_held"):
    """A worker's heartbeat before and after its run."""

    lease: Id


class AttemptEnded(Event, tag="attempt_ended"):
    """A worker's last step is over, or `step` failed with `error`."""

    is_durable = True

    lease: Id
    step: Step
    error: str = ""


class WorkerUnfit(SidecarEvent, tag="worker_unfit"):
    """A worker cannot start on this host, so it takes no task."""

    worker: Name
    error: str


class CheckBid(SidecarEvent, tag="check_bid"):
    """A bid to run this check for the task that has waited longest for it."""

    check: Name
    bid: Id


class CheckRan(SidecarEvent, tag="check_ran"):
    """The result of a check. It passed if there is no `error`."""

    task: Id
    bid: Id
    error: str = ""
    output: str = ""
