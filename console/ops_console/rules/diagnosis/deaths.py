"""Keeps each agent's recent deaths, and raises a cluster among them as one incident."""

from ops_bus.events.watch import IncidentAcknowledged
from ops_bus.formatting import DAY
from ops_bus.subjects import Sender
from ops_console.kernel import Row, World, on, on_change, when_due
from ops_console.rules.diagnosis.clusters import FEWEST, Death, cluster_of, diagnosis_of, figures_of
from ops_console.rules.incidents import (
    Incident,
    IncidentKind,
    acknowledge,
    clear_incident,
    find_incident,
    kind_named,
    raise_incident,
)
from ops_console.rules.runs.outcomes import DEATHS
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.watch.outages import Consequence, recent_outage

DIAGNOSIS = IncidentKind("diagnosis", topic=DEATHS, reminds=False)
DEADLY = ("lost", "handoff_dropped", "failed", "silent_stop", "out_of_time", "stopped")
REMEMBERED = 12
REMEMBERED_FOR = 14 * DAY


class RecentDeaths(Row):
    """The latest deaths of the agent with this id."""

    table = "toll"

    deaths: tuple[Death, ...] = ()


@on_change(Run)
def follow_run(world: World, before: Run | None, run: Run) -> None:
    if run.imported or before is None:
        return
    if before.state in DEADLY:
        _forget(world, run.agent, [run.id], f"run {run.id} had not died")
    has_known_cause = run.order or (kind_named(world.book, run.state).from_silence and recent_outage(world))
    if run.state in DEADLY and not has_known_cause:
        _record(world, world.require(Run, run.id))


@on(IncidentAcknowledged)
def acknowledge_members(world: World, event: IncidentAcknowledged, sender: Sender) -> None:
    """The count then starts afresh, so that deaths after an attempted fix are news again."""
    diagnosis = world.require(Incident, event.incident)
    if diagnosis.kind != DIAGNOSIS.name:
        return
    for member in _members(world, diagnosis):
        acknowledge(world, IncidentAcknowledged(incident=member.id), sender)
    if diagnosis.state == "acknowledged":
        _forget(world, diagnosis.agent, diagnosis.evidence["runs"], "its runs were seen")


@when_due(RecentDeaths, calendar=True)
def expire(world: World, known: RecentDeaths) -> None:
    world.remove(known)
    clear_incident(world, DIAGNOSIS, known.id, "no run has died for two weeks")


def _record(world: World, run: Run) -> None:
    known = world.get(RecentDeaths, run.agent) or RecentDeaths(id=run.agent)
    recent = [death for death in known.deaths if world.now - death.at < REMEMBERED_FOR]
    deaths = (*recent, _death_of(world, run))[-REMEMBERED:]
    world.put(RecentDeaths(id=run.agent, at=world.now, deaths=deaths, due_at=world.now + REMEMBERED_FOR))
    if (cluster := cluster_of(deaths)) is None:
        return
    reason = diagnosis_of(cluster.deaths)
    evidence = figures_of(cluster.deaths) | {"chance": float(f"{cluster.chance:.1g}")}
    diagnosis = raise_incident(world, DIAGNOSIS, run.agent, reason, agent=run.agent, evidence=evidence)
    for death in cluster.deaths:
        if member := find_incident(
            world, kind_named(world.book, death.ending), Leg.id_of(death.run, death.leg)
        ):
            world.put(Consequence(id=member.id, at=world.now, cause=diagnosis.id, reason=reason))


def _death_of(world: World, run: Run) -> Death:
    leg = world.require(Leg, Leg.id_of(run.id, run.legs))
    is_lost = run.state == "lost"
    at = leg.seen_at if is_lost or leg.ended_at is None else leg.ended_at
    blur = float(world.policy.legs.heartbeat) if is_lost else 0.0
    return Death(
        run=run.id, at=at, ending=run.state, leg=leg.number, turns=run.turns, age=at - run.at, blur=blur
    )


def _forget(world: World, agent: str, runs: list[str], why: str) -> None:
    if (known := world.get(RecentDeaths, agent)) is None:
        return
    known = world.update(known, deaths=tuple(death for death in known.deaths if death.run not in runs))
    if diagnosis := find_incident(world, DIAGNOSIS, agent):
        members = set(diagnosis.evidence["runs"])
        if members.intersection(runs) and sum(death.run in members for death in known.deaths) < FEWEST:
            clear_incident(world, DIAGNOSIS, agent, why)
            for member in _members(world, diagnosis):
                world.remove(member)


def _members(world: World, diagnosis: Incident) -> list[Consequence]:
    """Those that nobody has acknowledged."""
    explained = (world.get(Consequence, incident.id) for incident in world.open(Incident))
    return [each for each in explained if each and each.cause == diagnosis.id]
