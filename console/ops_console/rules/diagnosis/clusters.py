"""Whether an agent's latest death is one of a cluster.

Chance is judged against deaths that strike at a constant rate, taking whichever rate makes the shared
value likeliest. So the first leg or turn, where most such deaths fall, is never evidence.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from ops_bus.value import Value

FEWEST = 4  # Runs in a cluster.
MAJORITY = 0.85  # Of the deaths since the cluster's first. Fewer are the peak of an ordinary spread.
SIGNIFICANT = 0.001
AGE_SPREAD = 0.2  # Of the age: beyond this, two lifespans are not nearly the same.
_JITTER = 0.05  # Ages that agree more closely than this are no stronger evidence.

Trait = Literal["age", "turns", "leg"]


class Death(Value):
    run: str
    at: float
    ending: str
    leg: int
    turns: int
    age: float  # From the run's start to its last sign of life,
    blur: float = 0.0  # after which it may have lived this much longer.


class Cluster(NamedTuple):
    chance: float
    trait: Trait
    deaths: tuple[Death, ...]


def cluster_of(deaths: Sequence[Death]) -> Cluster | None:
    """The least likely cluster that holds the last of these deaths, if chance does not explain it."""
    best = min(_candidates(deaths), key=lambda cluster: cluster.chance, default=None)
    return best if best and best.chance < SIGNIFICANT else None


def share_age(deaths: Sequence[Death]) -> bool:
    ages = [death.age for death in deaths]
    return max(ages) - min(ages) <= AGE_SPREAD * max(ages) and min(ages) > 0


def _candidates(deaths: Sequence[Death]) -> Iterator[Cluster]:
    last = deaths[-1]
    yield from _judged(deaths, "leg", lambda death: death.leg == last.leg, _chance_of_count(last.leg))
    yield from _judged(deaths, "turns", lambda death: death.turns == last.turns, _chance_of_count(last.turns))
    by_nearness = sorted(deaths, key=lambda death: abs(death.age - last.age))
    for size in range(FEWEST, len(deaths) + 1):
        if share_age(near := by_nearness[:size]):
            yield from _judged(deaths, "age", near.__contains__, _chance_of_ages(near))


def _judged(
    deaths: Sequence[Death], trait: Trait, is_member: Callable[[Death], bool], each: float
) -> Iterator[Cluster]:
    """`each` is the chance that an unrelated death would be a member. A cluster may have begun lately."""
    members = [death for death in deaths if is_member(death)]
    for size in range(FEWEST, len(members) + 1):
        since = len(deaths) - deaths.index(members[-size])
        if size >= MAJORITY * since:
            # Earlier deaths that do not fit were so many more chances for a streak.
            chance = _at_least(size - 1, since - 1, each) * (len(deaths) - since + 1)
            yield Cluster(chance, trait, tuple(members[-size:]))


def _chance_of_count(count: int) -> float:
    return (1 - 1 / count) ** (count - 1) / count if count > 1 else 1


def _chance_of_ages(deaths: Sequence[Death]) -> float:
    ages = [death.age for death in deaths]
    window = max(2 * (max(ages) - min(ages)), _JITTER * max(ages), *(death.blur for death in deaths))
    return min(1, window / max(ages) / math.e)


def _at_least(hits: int, tries: int, each: float) -> float:
    return sum(math.comb(tries, n) * each**n * (1 - each) ** (tries - n) for n in range(hits, tries + 1))
