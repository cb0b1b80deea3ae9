"""Nudges and stops on their way to a run."""

from typing import Literal

from ops_bus.events.runs import NudgeOrdered, StopOrdered
from ops_bus.messages import MessageKind
from ops_bus.subjects import Sender
from ops_console.kernel import Refused, World, on, on_change
from ops_console.rules.inbox import InboxMessage, recall, send
from ops_console.rules.runs.rows import PRESUMED, REPORTED, Leg, Run


def tell(world: World, run: Run, kind: MessageKind, text: str, *, author: str = "", leg: int = 0) -> None:
    """Send a message to a run. To one that has ended it is undelivered at once."""
    letter = send(world, run.agent, kind, text, run=run.id, leg=leg, author=author)
    if not run.is_open:
        world.move(letter, "give_up", f"the run is {run.state}", due=None)


def bind(world: World, run: Run, order: Literal["stop", "wrap_up"], text: str, *, author: str = "") -> None:
    """Order a run to end. Each leg that follows is told too."""
    if run.order not in (order, "stop"):
        tell(world, world.update(run, order=order, order_text=text), order, text, author=author)


@on(NudgeOrdered)
def order_nudge(world: World, event: NudgeOrdered, sender: Sender) -> None:
    tell(world, _reachable(world, event.run), "nudge", event.text, author=sender.name)


@on(StopOrdered)
def order_stop(world: World, event: StopOrdered, sender: Sender) -> None:
    run = _reachable(world, event.run)
    text = f"Stopped by {sender.name}" + (f": {event.reason}" if event.reason else ".")
    if event.leg is None:
        bind(world, run, "stop", text, author=sender.name)
    elif world.require(Leg, Leg.id_of(run.id, event.leg)).is_open:
        tell(world, run, "stop", text, author=sender.name, leg=event.leg - run.earlier_legs)
    else:
        raise Refused(f"leg {event.leg} of run {run.id} has ended")


def _reachable(world: World, run_id: str) -> Run:
    run = world.require(Run, run_id)
    if not run.is_open and run.state not in PRESUMED:
        raise Refused(f"run {run.id} has ended: it is {run.state}")
    return run


@on_change(Leg)
def repeat_order(world: World, before: Leg | None, leg: Leg) -> None:
    run = world.require(Run, leg.run)
    arrived = leg.is_open and (before is None or before.state == "lost")
    if run.order and arrived:
        pending = world.queue(InboxMessage, f"about {run.id}")
        if all(letter.message.kind != run.order for letter in pending):
            tell(world, run, run.order, run.order_text)


@on_change(Run)
def give_up_on_ended_run(world: World, before: Run | None, run: Run) -> None:
    if before and not run.is_open:
        recall(world, run.id, f"the run is {run.state}")
        if run.order and run.state in REPORTED:
            world.update(run, order=None)
