"""Sensors, workers and checks at work.

A sidecar bids for a job under an id of its own making. The first bid in the stream wins, and the sidecar
asks the service whether that was its own before it starts anything.
"""

from typing import Literal

from ops_bus.events.base import Count, Event, Id, Name, Seconds, SidecarEvent
from ops_bus.subjects import Role

MAX_LINES = 10_000  # Of one run of a sensor.

Step = Literal["before", "command", "verify", "after"]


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
    """A worker's last step is over, or this one failed with `error`."""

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
