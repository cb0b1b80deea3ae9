"""Starts of jobs, and of runs that the operator wants again. None of these events holds a command."""

from typing import Literal

from ops_bus.events.base import Id, Name, OperatorEvent, SidecarEvent
from ops_bus.value import Value

CANNOT_START = "It cannot start"  # Begins the reason of a run that a sidecar won, and could not make.

Cause = Literal["schedule", "operator", "challenge", "retry", "resume"]


class StartOrdered(OperatorEvent, tag="start_ordered"):
    """Start a job now, as the run with this new id."""

    agent: Name
    run: Id


class RetryOrdered(OperatorEvent, tag="retry_ordered"):
    """Start the work `of` a run afresh, as the run with this new id."""

    of: Id
    run: Id


class ResumeOrdered(OperatorEvent, tag="resume_ordered"):
    """Continue a run that has ended, as its next leg."""

    run: Id


class StartBid(SidecarEvent, tag="start_bid"):
    """A bid for the `start` on offer. Without one, it is for a due time, and `bid` becomes the run's id."""

    agent: Name
    bid: Id
    start: str = ""


class Offer(Value):
    """What a sidecar is told of an agent's next start."""

    cause: Cause
    start: str = ""
    of: str = ""  # The run to retry or resume.
    is_job: bool = True  # The command is that of the agent's table, and not one that was kept for `of`.
    lost: tuple[str, ...] = ()  # Runs whose commands may still be at work.
    not_before: float | None = None  # It is not due yet, by the last tick.
