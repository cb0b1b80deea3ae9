"""Consecutive nights over the real rules and a real record. A seed decides everything."""

from random import Random
from typing import NamedTuple

from tests.simulation.actors import Truth, challenger, operator, worker
from tests.simulation.promises import AFTER_EACH_TICK, AT_THE_END
from tests.simulation.stage import DAY, HOUR, Stage

NIGHTS = 5


class Result(NamedTuple):
    breaches: dict  # Of each text, the promise that it breaks.
    events: int
    runs: int


def simulate(seed):
    stage, truth, breaches = Stage(dice := Random(seed)), Truth(), {}

    def check(checks):
        for each, promise in checks.items():
            breaches.update({f"seed {seed}: {text}": promise for text in each(stage, truth)})

    stage.start(stage.service(after_tick=lambda: check(AFTER_EACH_TICK)))
    stage.start(_mishaps(stage))
    for _ in range(NIGHTS):
        for actor in [worker] * dice.randint(2, 8) + [challenger] * dice.randint(0, 2) + [operator]:
            stage.start(actor(stage, truth), dice.uniform(0, DAY))
        stage.play(DAY)
    stage.play(1.5 * DAY)  # Until the last run has ended, and its last event has come.
    check(AT_THE_END)
    stage.timeline.record.connection.close()
    return Result(breaches, stage.timeline.world.position, len(truth.jobs))


def _mishaps(stage):
    while stage.awake < NIGHTS * DAY:
        yield stage.dice.uniform(HOUR, 8 * HOUR)
        yield from stage.mishap()
