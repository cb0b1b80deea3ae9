"""Records every nudge that reached a model, and judges whether it worked."""

from typing import Literal, get_args

from ops_bus.events.runs import Nudged, ToolUsed, TurnTaken
from ops_bus.ids import content_id
from ops_bus.subjects import Sender
from ops_console.kernel import Queues, Row, Transitions, World, on, on_change
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.rows import Run

Nudger = Literal["leg", "operator", "rule"]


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
        _settle(world, event.run, "work", "the agent acted", by=("leg", "operator"))  # A loop acts too.


def judge_by_loop(world: World, run: Run) -> None:
    _settle(world, run.id, "be_ignored", "the loop went on", by=("rule",))


@on_change(Run)
def judge_by_ending(world: World, before: Run | None, run: Run) -> None:
    if not run.is_open:
        trigger = {"done": "work", "silent_stop": "be_ignored"}.get(run.state, "lapse")
        _settle(world, run.id, trigger, f"the run ended {run.state}")


def _record(world: World, run: Run, cause: str, by: Nudger) -> None:
    run = world.update(run, nudges=run.nudges + 1)
    nudge_id = content_id("u", run.id, run.nudges)
    world.put(Nudge(id=nudge_id, at=world.now, run=run.id, agent=run.agent, cause=cause, by=by))
    world.count("nudges")
    judge_by_ending(world, None, run)


def _settle(
    world: World, run: str, trigger: str, why: str, by: tuple[Nudger, ...] = get_args(Nudger)
) -> None:
    for nudge in [each for each in world.queue(Nudge, run) if each.by in by]:
        world.count("nudge_outcomes", outcome=world.move(nudge, trigger, why).state)
