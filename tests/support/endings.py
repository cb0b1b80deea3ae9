"""Random endings: any evidence at all, and deaths with no common cause to measure false diagnoses by."""

import math
import random
from typing import get_args

from hypothesis import strategies as st

from ops_bus.endings import Evidence, Sign, Witness
from ops_console.rules.diagnosis import REMEMBERED, Death, cluster_of

HEARTBEAT = 15


def _aged(age):
    """Legs of five minutes and turns of 25 s, so that the three figures go together as they really do."""
    return int(age // 300) + 1, int(age // 25), age


MODELS = {
    "at a constant rate": lambda dice: _aged(dice.expovariate(1 / 600)),
    "evenly over 25 minutes": lambda dice: _aged(dice.uniform(0, 1500)),
    "log-normal lifespans": lambda dice: _aged(dice.lognormvariate(math.log(600), 0.8)),
    "independent leg, turn and age": lambda dice: (
        dice.randint(1, 6),
        dice.randint(1, 40),
        dice.uniform(10, 1800),
    ),
}


def share_diagnosed(draw, deaths_each, agents, seed=1):
    """Of so many agents, each with so many lost runs, the share that gets a diagnosis."""
    dice = random.Random(seed)
    return sum(_is_diagnosed([draw(dice) for _ in range(deaths_each)]) for _ in range(agents)) / agents


def _is_diagnosed(figures):
    deaths = [
        Death(
            run=str(n),
            at=n * 3600,
            ending="lost",
            leg=leg,
            turns=turns,
            age=age - age % HEARTBEAT,
            blur=HEARTBEAT,
        )
        for n, (leg, turns, age) in enumerate(figures)
    ]
    return any(cluster_of(deaths[:count][-REMEMBERED:]) for count in range(1, len(deaths) + 1))


EVIDENCE = st.builds(
    Evidence,
    witness=st.sampled_from(get_args(Witness)),
    sign=st.sampled_from(get_args(Sign)),
    reason=st.sampled_from(["One.", "Another."]),
)
