"""Asks whoever's turn it is in a challenge: through its inbox, in each of its runs, and by starting it."""

from typing import Any

from ops_console.kernel import Sender, World, answers, on_change
from ops_console.rules.challenges.briefs import brief_for_job
from ops_console.rules.challenges.rows import Challenge, statement
from ops_console.rules.challenges.summonses import Summons, summon
from ops_console.rules.inbox import cancel_messages, is_pending, send_message
from ops_console.rules.jobs.requests import want_answer, want_no_answer
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.sensors import SensorRun, hurry

_MAX_TITLE = 300
_MAX_TOLD = 20  # To a sensor or a job at a time.


@on_change(Challenge)
def follow_turn(world: World, before: Challenge | None, challenge: Challenge) -> None:
    challenge = world.require(Challenge, challenge.id)
    cancel_messages(world, challenge.id, challenge.reason)
    summon(world, challenge)
    if challenge.due is not None:
        _ask(world, challenge)
        hurry(world, challenge.awaited)
        if not world.queue_length(Summons, f"in {challenge.id}"):
            want_answer(world, challenge.awaited)
    for agent in (challenge.author, challenge.by):
        if not world.queue_length(Challenge, f"awaiting {agent}"):
            want_no_answer(world, agent)


@on_change(Run)
def ask_again(world: World, before: Run | None, run: Run) -> None:
    """At a run's end too, so that the message is there for the first look of the next."""
    if not run.imported and (before is None or before.is_open != run.is_open):
        for challenge in list(world.queue(Challenge, f"awaiting {run.agent}")):
            if not is_pending(world, challenge.id):
                _ask(world, challenge)


@on_change(SensorRun)
def run_sensor_again(world: World, before: SensorRun | None, reading: SensorRun) -> None:
    """For a challenge that came while the sensor was running."""
    awaiting = world.queue(Challenge, f"awaiting {reading.sensor}")
    if reading.state != "running" and any(each.thread[-1].at >= reading.at for each in awaiting):
        hurry(world, reading.sensor)


@answers("challenges")
def awaiting_sensor(world: World, sender: Sender, sensor: str) -> list[dict[str, Any]]:
    """The challenges that a sensor has yet to answer."""
    awaiting = list(world.queue(Challenge, f"awaiting {sensor}"))[:_MAX_TOLD]
    return [_told(world, each) for each in awaiting if each.is_authors_turn]


@answers("briefs")
def awaiting_job(world: World, sender: Sender, agent: str) -> list[dict[str, Any]]:
    """The same, and those in which it is the challenger's turn, each with words for a model."""
    return [
        _told(world, each) | {"brief": brief_for_job(each, statement(world, each.target))}
        for each in list(world.queue(Challenge, f"awaiting {agent}"))[:_MAX_TOLD]
    ]


def _told(world: World, challenge: Challenge) -> dict[str, Any]:
    return {
        "challenge": challenge.id,
        "target": challenge.target,
        "key": getattr(statement(world, challenge.target), "key", ""),
        "title": challenge.title[:_MAX_TITLE],
        "by": challenge.by,
        "question" if challenge.is_authors_turn else "defence": challenge.thread[-1].text[:4000],
    }


def _ask(world: World, challenge: Challenge) -> None:
    last, title = challenge.thread[-1], challenge.title[:_MAX_TITLE]
    if challenge.is_authors_turn:
        kind = statement(world, challenge.target).table
        doubts = f"challenges your {kind}" if last.act == "asks" else "is not satisfied about"
        text = (
            f'{last.by} {doubts} "{title}": {last.text}\nAnswer challenge {challenge.id}: defend or concede.'
        )
        send_message(world, challenge.author, "challenge", text, about=challenge.id)
    else:
        text = f'{last.by} defends "{title}": {last.text}\nAccept or press challenge {challenge.id}.'
        send_message(world, challenge.by, "answer", text, about=challenge.id)
