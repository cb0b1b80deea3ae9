"""Sends nudges and stops to a run, and notes what followed each nudge that reached a model."""

from typing import Literal, get_args

from ops_bus.events.runs import Nudged, NudgeOrdered, StopOrdered, ToolUsed, TurnTaken
from ops_bus.ids import content_id
from ops_bus.messages import MessageKind
from ops_console.kernel import Queues, Refused, Row, Sender, Transitions, World, on, on_change
from ops_console.rules.inbox import InboxMessage, cancel_messages, send_message
from ops_console.rules.runs.rows import ENDED, PRESUMED, REPORTED, Leg, Run

Nudger = Literal["leg", "operator", "rule"]
_ANYONE = get_args(Nudger)
_LONGEST_ANSWER = 200


class Nudge(Row):
    """A message that told a model to go on or to change course."""

    table = "nudge"
    parent_field = "run"
    open_states = ("waiting",)
    transitions = Transitions(
        work=({"waiting"}, "worked"),
        be_ignored=({"waiting"}, "ignored"),
        lapse=({"waiting"}, "unknown"),
    )

    state: Literal["waiting", "worked", "ignored", "unknown"] = "waiting"
    run: str
    agent: str
    cause: str
    by: Nudger
    answer: str = ""  # What the model said or did next. `worked` means only that it answered.

    @property
    def queues(self) -> Queues:
        return ((self.run, (self.at,)),)


@on(Nudged)
def record_own_nudge(world: World, event: Nudged, sender: Sender) -> None:
    _record(world, world.require(Run, event.run), event.cause, "leg")


@on_change(InboxMessage)
def record_delivered_nudge(world: World, before: InboxMessage | None, mail: InboxMessage) -> None:
    message = mail.message
    if mail.state == "received" and message.kind == "nudge" and message.run:
        _record(world, world.require(Run, message.run), message.text, "operator" if mail.author else "rule")


@on(TurnTaken, ToolUsed)
def judge_by_next_act(world: World, event: TurnTaken | ToolUsed, sender: Sender) -> None:
    if not world.queue_length(Nudge, event.run):
        return
    kind = event.turn.kind if isinstance(event, TurnTaken) else "tools"
    if kind == "empty":
        _settle(world, event.run, "be_ignored", "the next reply was empty too")
    elif kind not in ("error", "refused"):
        for nudge in [each for each in world.queue(Nudge, event.run) if not each.answer]:
            world.update(nudge, answer=_answer_in(event))
        _settle(world, event.run, "work", "the agent answered", by=("leg", "operator"))  # A loop does too.


def _answer_in(event: TurnTaken | ToolUsed) -> str:
    text, calls = (event.turn.text, event.turn.tools) if isinstance(event, TurnTaken) else ("", (event.call,))
    words = " ".join(text.split()) or (f"(called {calls[0].name})" if calls else "")
    return words if len(words) <= _LONGEST_ANSWER else f"{words[:_LONGEST_ANSWER]}…"


def judge_by_loop(world: World, run: Run) -> None:
    _settle(world, run.id, "be_ignored", "the loop went on", by=("rule",))


@on_change(Run, to=ENDED)
def judge_by_ending(world: World, before: Run | None, run: Run) -> None:
    if world.queue_length(Nudge, run.id):
        trigger = {"done": "work", "silent_stop": "be_ignored"}.get(run.state, "lapse")
        _settle(world, run.id, trigger, f"the run ended {run.state}")


def _record(world: World, run: Run, cause: str, by: Nudger) -> None:
    run = world.update(run, nudges=run.nudges + 1)
    world.create(
        Nudge, id=content_id("u", run.id, run.nudges), run=run.id, agent=run.agent, cause=cause, by=by
    )
    world.count("nudges")
    if not run.is_open:
        judge_by_ending(world, None, run)


def _settle(world: World, run: str, trigger: str, why: str, by: tuple[Nudger, ...] = _ANYONE) -> None:
    for nudge in [each for each in world.queue(Nudge, run) if each.by in by]:
        world.count("nudge_outcomes", outcome=world.move(nudge, trigger, why).state)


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


@on_change(Run, to=ENDED)
def give_up_on_ended_run(world: World, before: Run | None, run: Run) -> None:
    if before:
        cancel_messages(world, run.id, f"the run is {run.state}")
        if run.order and run.state in REPORTED:
            world.update(run, order=None)
