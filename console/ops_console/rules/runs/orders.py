"""Sends nudges and stops to a run."""

from typing import Literal

from ops_bus.events.runs import NudgeOrdered, StopOrdered
from ops_bus.messages import MessageKind
from ops_bus.subjects import Sender
from ops_console.kernel import Refused, World, on, on_change
from ops_console.rules.inbox import InboxMessage, cancel_messages, send_message
from ops_console.rules.runs.rows import PRESUMED, REPORTED, Leg, Run


def send_to_run(
    world: World, run: Run, kind: MessageKind, text: str, *, author: str = "", leg: int = 0
) -> None:
    """Send a message to a run. To one that has ended it is undelivered at once."""
    mail = send_message(world, run.agent, kind, text, run=run.id, leg=leg, author=author)
    if not run.is_open:
        world.move(mail, "give_up", f"the run is {run.state}", due=None)


def order_to_end(
    world: World, run: Run, order: Literal["stop", "wrap_up"], text: str, *, author: str = ""
) -> None:
    """Order a run to end. Each leg that follows is told too."""
    if run.order not in (order, "stop"):
        send_to_run(world, world.update(run, order=order, order_text=text), order, text, author=author)


@on(NudgeOrdered)
def order_nudge(world: World, event: NudgeOrdered, sender: Sender) -> None:
    send_to_run(world, _reachable(world, event.run), "nudge", event.text, author=sender.name)


@on(StopOrdered)
def order_stop(world: World, event: StopOrdered, sender: Sender) -> None:
    run = _reachable(world, event.run)
    text = f"Stopped by {sender.name}" + (f": {event.reason}" if event.reason else ".")
    if event.leg is None:
        order_to_end(world, run, "stop", text, author=sender.name)
    elif world.require(Leg, Leg.id_of(run.id, event.leg)).is_open:
        send_to_run(world, run, "stop", text, author=sender.name, leg=event.leg - run.earlier_legs)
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
        if all(mail.message.kind != run.order for mail in pending):
            send_to_run(world, run, run.order, run.order_text)


@on_change(Run)
def give_up_on_ended_run(world: World, before: Run | None, run: Run) -> None:
    if before and not run.is_open:
        cancel_messages(world, run.id, f"the run is {run.state}")
        if run.order and run.state in REPORTED:
            world.update(run, order=None)
