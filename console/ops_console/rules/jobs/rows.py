"""The row of one start."""

from typing import Literal

from ops_bus.events.jobs import Cause
from ops_console.kernel import Queues, Row, Transitions, World
from ops_console.rules.runs.rows import Leg


class Start(Row):
    """A leg that a sidecar is to start, or has started. It has that leg's id.

    It is `begun` until the run has ended. If that was lost, it may be at work still, so until the next start.
    """

    table = "start"
    parent_field = "agent"
    open_states = ("wanted", "taken", "begun")
    transitions = Transitions(
        take=({"wanted"}, "taken"),
        lapse=({"taken"}, "wanted"),
        begin=({"wanted", "taken", "dropped"}, "begun"),
        close=({"begun"}, "over"),
        drop=({"wanted", "taken"}, "dropped"),
    )

    state: Literal["wanted", "taken", "begun", "over", "dropped"]
    agent: str
    cause: Cause
    run: str
    leg: int = 1  # As its wrapper counts.
    of: str = ""  # The run to retry or resume.
    is_job: bool = True
    bid: str = ""
    host: str = ""
    taken_at: float = 0.0

    @property
    def queues(self) -> Queues:
        """The operator's order goes before a challenge."""
        return ((f"{self.state} {self.agent}", (self.cause == "challenge", self.at)),)


def starts_of(world: World, agent: str, *states: str) -> list[Start]:
    return [start for state in states for start in world.queue(Start, f"{state} {agent}")]


def open_run_of(world: World, agent: str) -> str:
    """The id of one, whoever started it. Or nothing."""
    return next((leg.run for leg in world.queue(Leg, agent)), "")
