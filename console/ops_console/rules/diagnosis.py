"""Raises deaths that are too alike to be chance as one incident, with a likely cause.

Deaths are compared within one scope: the failures of one cause, or one agent's other deaths.

Chance is judged against deaths that strike at a constant rate, taking whichever rate makes the shared value
likeliest. So the first leg or turn, where most such deaths fall, is never evidence.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

from ops_bus.events.watch import IncidentAcknowledged, IncidentSilenced
from ops_bus.fingerprints import fingerprint
from ops_bus.formatting import DAY, format_duration
from ops_bus.recovery import OF_THE_PROVIDER
from ops_bus.value import Value
from ops_console.kernel import Row, Sender, World, on, on_change, when_due
from ops_console.rules.incidents import (
    Incident,
    IncidentKind,
    acknowledge,
    clear_incident,
    find_incident,
    move_incident,
    raise_incident,
)
from ops_console.rules.runs.endings import DEATHS, INCIDENT_OF_ENDING
from ops_console.rules.runs.rows import PRESUMED, Leg, Run
from ops_console.rules.silences import silence
from ops_console.rules.watch.state import Consequence, outage_behind

FEWEST = 4  # Runs in a cluster.
MAJORITY = 0.85  # Of the deaths since the cluster's first. Fewer are the peak of an ordinary spread.
SIGNIFICANT = 0.001
AGE_SPREAD = 0.2  # Of the age: beyond this, two lifespans are not nearly the same.
_JITTER = 0.05  # Ages that agree more closely than this are no stronger evidence.
_TOGETHER = 0.1  # Of the age: runs that all end within this may have been hit by one event.

DIAGNOSIS = IncidentKind(
    "diagnosis",
    raised="Four or more runs die at the same leg, turn or age, too alike to be chance.",
    clears="No such run has died for 14 days.",
    topic=DEATHS,
    reminds=False,
)
DEADLY = ("lost", "handoff_dropped", "failed", "silent_stop", "out_of_time", "stopped")
REMEMBERED = 12
REMEMBERED_FOR = 14 * DAY


class Death(Value):
    """When and where a run ended badly."""

    run: str
    at: float
    ending: str
    leg: int
    turns: int
    age: float  # From the run's start to its last sign of life,
    blur: float = 0.0  # after which it may have lived this much longer.


class Cluster(NamedTuple):
    """Deaths that share a leg, a turn or an age, and the probability that they do so by chance."""

    chance: float
    deaths: tuple[Death, ...]


class RecentDeaths(Row):
    """The latest deaths that may be compared. The id is that of `_pool_of`."""

    table = "toll"

    deaths: tuple[Death, ...] = ()


def cluster_of(deaths: Sequence[Death]) -> Cluster | None:
    """The least likely cluster that holds the last of these deaths, if chance does not explain it."""
    best = min(_candidates(deaths), key=lambda cluster: cluster.chance, default=None)
    return best if best and best.chance < SIGNIFICANT else None


def _share_age(deaths: Sequence[Death]) -> bool:
    ages = [death.age for death in deaths]
    return max(ages) - min(ages) <= AGE_SPREAD * max(ages) and min(ages) > 0


def _candidates(deaths: Sequence[Death]) -> Iterator[Cluster]:
    last = deaths[-1]
    yield from _streaks(deaths, lambda death: death.leg == last.leg, _chance_of_count(last.leg))
    yield from _streaks(deaths, lambda death: death.turns == last.turns, _chance_of_count(last.turns))
    by_nearness = sorted(deaths, key=lambda death: abs(death.age - last.age))
    for size in range(FEWEST, len(deaths) + 1):
        if _share_age(near := by_nearness[:size]):
            yield from _streaks(deaths, near.__contains__, _chance_of_ages(near))


def _streaks(deaths: Sequence[Death], is_member: Callable[[Death], bool], each: float) -> Iterator[Cluster]:
    """`each` is the chance that an unrelated death would be a member. A cluster may have begun lately."""
    members = [death for death in deaths if is_member(death)]
    for size in range(FEWEST, len(members) + 1):
        since = len(deaths) - deaths.index(members[-size])
        if size >= MAJORITY * since:
            # Earlier deaths that do not fit were so many more chances for a streak.
            chance = _at_least(size - 1, since - 1, each) * (len(deaths) - since + 1)
            yield Cluster(chance, tuple(members[-size:]))


def _chance_of_count(count: int) -> float:
    return (1 - 1 / count) ** (count - 1) / count if count > 1 else 1


def _chance_of_ages(deaths: Sequence[Death]) -> float:
    ages = [death.age for death in deaths]
    window = max(2 * (max(ages) - min(ages)), _JITTER * max(ages), *(death.blur for death in deaths))
    return min(1, window / max(ages) / math.e)


def _at_least(hits: int, tries: int, each: float) -> float:
    return sum(math.comb(tries, n) * each**n * (1 - each) ** (tries - n) for n in range(hits, tries + 1))


def _figures_of(deaths: Sequence[Death]) -> dict[str, Any]:
    """`leg`, `turns` and `age_seconds` are None unless the runs share them."""
    return {
        "runs": [death.run for death in deaths],
        "ending": _shared(deaths, "ending"),
        "leg": _shared(deaths, "leg"),
        "turns": _shared(deaths, "turns"),
        "age_seconds": round(median(death.age for death in deaths), 1) if _share_age(deaths) else None,
    }


def _diagnosis_of(deaths: Sequence[Death], error: str = "") -> str:
    figures = _figures_of(deaths)
    ending, leg, turns, age = (figures[name] for name in ("ending", "leg", "turns", "age_seconds"))
    place = "in the handoff after leg" if ending == "handoff_dropped" else "in leg"
    facts = f"{len(deaths)} runs died" + (f" {place} {leg}" if leg else "")
    facts += f", after turn {turns}" if turns else ""
    facts += f", all about {format_duration(age)} old" if age else ""
    return (
        f"{error} · {facts}"
        if error
        else f"{facts}. Likely cause: {_likely_cause(deaths, ending, turns, age)}"
    )


def _likely_cause(deaths: Sequence[Death], ending: str | None, turns: int | None, age: float | None) -> str:
    is_chain = all(death.leg > 1 or death.ending == "handoff_dropped" for death in deaths)
    if ending == "out_of_time":
        return "the work needs more than its budget or legs.max_legs allows"
    if age and is_chain:
        return (
            "a successor inherits its parent's deadline, so that one time limit covers the whole chain; "
            "start each successor detached"
        )
    if age and deaths[-1].at - deaths[0].at <= _TOGETHER * age:
        return "they began and ended together, so one event hit them all, or one time limit"
    if age:
        return "a time limit set by whatever starts the agent, or a step that always fails"
    if ending == "handoff_dropped":
        return "the successor cannot start at this point; look at its command and the checkpoint's size"
    if turns:
        return "a limit on turns or context, or a step that always fails"
    return "a limit on the length of the chain, or a checkpoint that this leg cannot resume"


def _shared(deaths: Sequence[Death], field: str) -> Any:
    values = {getattr(death, field) for death in deaths}
    return values.pop() if len(values) == 1 else None


@on_change(Run)
def follow_run(world: World, before: Run | None, run: Run) -> None:
    if run.imported or before is None:
        return
    if before.state in DEADLY:
        _forget(world, _pool_of(before), [run.id], f"run {run.id} had not died")
    has_known_cause = run.order or (run.state in PRESUMED and outage_behind(world, run.agent))
    if run.state in DEADLY and not (has_known_cause or _met_providers_trouble(world, run)):
        _record(world, world.require(Run, run.id))


def _met_providers_trouble(world: World, run: Run) -> bool:
    return world.require(Leg, Leg.id_of(run.id, run.legs)).trouble in OF_THE_PROVIDER


@on(IncidentAcknowledged)
def acknowledge_members(world: World, event: IncidentAcknowledged, sender: Sender) -> None:
    """The count then starts afresh, so that deaths after an attempted fix are news again."""
    diagnosis = world.require(Incident, event.incident)
    if diagnosis.kind != DIAGNOSIS.name:
        return
    for member in _members(world, diagnosis):
        acknowledge(world, IncidentAcknowledged(incident=member.id), sender)
    if diagnosis.state == "acknowledged":
        _forget(world, diagnosis.key, diagnosis.evidence["runs"], "its runs were seen")


@on(IncidentSilenced)
def silence_members(world: World, event: IncidentSilenced, sender: Sender) -> None:
    """It holds back their causes. A run that joins it later with another cause is told."""
    diagnosis = world.require(Incident, event.incident)
    for member in _members(world, diagnosis) if diagnosis.kind == DIAGNOSIS.name else ():
        silence(world, IncidentSilenced(incident=member.id, seconds=event.seconds), sender)


@on_change(Incident)
def reclaim_members(world: World, before: Incident | None, diagnosis: Incident) -> None:
    """When its acknowledgement is taken back."""
    if (
        diagnosis.kind == DIAGNOSIS.name
        and before
        and (before.state, diagnosis.state) == ("closed", "cleared")
    ):
        _claim(
            world, move_incident(world, diagnosis, "recur", "it stands for its runs again", cleared_at=None)
        )


@when_due(RecentDeaths, calendar=True)
def expire(world: World, known: RecentDeaths) -> None:
    world.remove(known)
    clear_incident(world, DIAGNOSIS, known.id, "no run has died for two weeks")


def _is_explained(run: Run) -> bool:
    """It failed with an error of its own, which needs no guess, and which another agent may share."""
    return run.state == "failed" and run.fingerprint == fingerprint(run.cause)


def _pool_of(run: Run) -> str:
    """One reaper can leave runs lost, stopped or dropped, so only those that failed are told apart."""
    return f"{run.fingerprint if run.state == 'failed' else run.agent} {run.scope}".rstrip()


def _record(world: World, run: Run) -> None:
    pool, is_explained = _pool_of(run), _is_explained(run)
    known = world.get(RecentDeaths, pool) or RecentDeaths(id=pool)
    recent = [death for death in known.deaths if world.now - death.at < REMEMBERED_FOR]
    deaths = (*recent, _death_of(world, run))[-REMEMBERED:]
    world.create(RecentDeaths, id=pool, deaths=deaths, due_at=world.now + REMEMBERED_FOR)
    if (cluster := cluster_of(deaths)) is None:
        return
    diagnosis = raise_incident(
        world,
        DIAGNOSIS,
        pool,
        _diagnosis_of(cluster.deaths, run.cause if is_explained else ""),
        agent=run.agent,
        scope=run.scope,
        fingerprint=run.fingerprint if is_explained else "",
        evidence=_figures_of(cluster.deaths) | {"chance": float(f"{cluster.chance:.1g}")},
    )
    _claim(world, diagnosis)


def _claim(world: World, diagnosis: Incident) -> None:
    for run in filter(None, (world.get(Run, each) for each in diagnosis.evidence["runs"])):
        kind = INCIDENT_OF_ENDING.get(run.state)
        if kind and (member := find_incident(world, kind, Leg.id_of(run.id, run.legs))):
            world.create(Consequence, id=member.id, cause=diagnosis.id, reason=diagnosis.reason)


def _death_of(world: World, run: Run) -> Death:
    leg = world.require(Leg, Leg.id_of(run.id, run.legs))
    is_lost = run.state == "lost"
    at = leg.seen_at if is_lost or leg.ended_at is None else leg.ended_at
    blur = float(world.policy.legs_of(run.agent).heartbeat) if is_lost else 0.0
    return Death(
        run=run.id, at=at, ending=run.state, leg=leg.number, turns=run.turns, age=at - run.at, blur=blur
    )


def _forget(world: World, pool: str, runs: list[str], why: str) -> None:
    if (known := world.get(RecentDeaths, pool)) is None:
        return
    known = world.update(known, deaths=tuple(death for death in known.deaths if death.run not in runs))
    if diagnosis := find_incident(world, DIAGNOSIS, pool):
        members = set(diagnosis.evidence["runs"])
        if members.intersection(runs) and sum(death.run in members for death in known.deaths) < FEWEST:
            clear_incident(world, DIAGNOSIS, pool, why)
            for member in _members(world, diagnosis):
                world.remove(member)


def _members(world: World, diagnosis: Incident) -> list[Consequence]:
    """Those that nobody has acknowledged."""
    explained = (world.get(Consequence, incident.id) for incident in world.open(Incident))
    return [each for each in explained if each and each.cause == diagnosis.id]
