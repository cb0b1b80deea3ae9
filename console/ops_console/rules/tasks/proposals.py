"""Proposes recurring work as a workflow: once, a few at a time, and never after a dismissal."""

from typing import Literal

from ops_bus.events.tasks import MAX_SUBJECT, PatternDismissed, PatternFound, TaskAdded
from ops_console.kernel import Row, Sender, Transitions, World, on
from ops_console.rules.schedules.sensors import WORKFLOW_REVIEW
from ops_console.rules.tasks.editing import add
from ops_console.rules.tasks.flow import drop
from ops_console.rules.tasks.rows import Task

PRIORITY = 5


class Proposal(Row):
    """What became of the pattern with the same id."""

    table = "proposal"
    transitions = Transitions(dismiss=(("proposed", "dismissed"), "dismissed"))

    state: Literal["proposed", "dismissed"]
    task: str = ""


def room_for_proposals(world: World) -> int:
    return max(world.policy.tasks.max_proposals - world.queue_length(Task, f"by {WORKFLOW_REVIEW}"), 0)


@on(PatternFound)
def propose(world: World, event: PatternFound, sender: Sender) -> None:
    if world.get(Proposal, event.pattern) or not room_for_proposals(world):
        return
    wanted = TaskAdded(
        subject=f"Make a named workflow of: {event.title}"[:MAX_SUBJECT],
        key=event.pattern,
        priority=PRIORITY,
        detail=f"It came up {event.count} times in 7 days, as in tasks {', '.join(event.examples)}.",
        done_when="A named workflow does this work.",
    )
    task = add(world, wanted, WORKFLOW_REVIEW)
    world.put(Proposal(id=event.pattern, at=world.now, state="proposed", task=task.id))


@on(PatternDismissed)
def dismiss(world: World, event: PatternDismissed, sender: Sender) -> None:
    proposal = world.ensure(Proposal(id=event.pattern, state="dismissed"))
    task = world.get(Task, proposal.task) if proposal.task else None
    world.move_unnoted(proposal, "dismiss", at=world.now)
    if task and task.is_open:
        drop(world, task, f"its pattern was dismissed by {sender.name}")
