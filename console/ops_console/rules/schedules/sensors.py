"""Sensors: when each is due, which bid gets to run it, and what came of every run."""

from itertools import pairwise
from statistics import median
from typing import Literal

from ops_bus.config.schema import Config
from ops_bus.config.work import SensorTable
from ops_bus.events.tasks import MAX_LINES, SensorBid, SensorRan
from ops_bus.events.watch import PolicyApplied
from ops_bus.subjects import Role, Sender
from ops_console.kernel import Refused, Row, Transitions, World, answers, on, when_due
from ops_console.rules.incidents import IncidentKind, clear_incident, raise_incident
from ops_console.rules.watch.state import fate_of, is_folded

SENSOR_FAILING = IncidentKind(
    "sensor_failing", raised="A sensor fails `incident_after` times in a row.", clears="It succeeds."
)
SENSOR_OVERDUE = IncidentKind(
    "sensor_overdue", raised="No sidecar runs a due sensor within `legs.lost_after`.", clears="It runs."
)
WORKFLOW_REVIEW = "workflow-review"
STARTS_KEPT = 11

_AT_REST = ("new", "ok", "failing", "overdue")
_ANY_OUTCOME = ("running", "ok", "failed", "lost")  # A result may come late, or twice.


class Sensor(Row):
    """A configured command that looks for work on a schedule. The id is its name."""

    table = "sensor"
    is_open = True
    transitions = Transitions(
        start=(_AT_REST, "running"),
        succeed=({"running"}, "ok"),
        fail=({"running"}, "failing"),
        be_missed=(_AT_REST, "overdue"),
    )

    state: Literal[
        "new",  # It has not run yet.
        "running",  # It is running now.
        "ok",  # Its last run succeeded, even if it found nothing.
        "failing",  # Its last run failed, or its sidecar reported no result.
        "overdue",  # No sidecar ran it within `legs.lost_after`.
    ]
    schedule: str  # In words.
    next_at: float
    slot: float = 0.0  # When the latest run was meant to start.
    bid: str = ""
    starts: tuple[float, ...] = ()
    runs: int = 0
    failures: int = 0  # In a row.

    @property
    def cadence(self) -> float | None:
        """The median of the seconds between its latest starts."""
        gaps = [later - earlier for earlier, later in pairwise(self.starts)]
        return median(gaps) if gaps else None


class SensorRun(Row):
    """One run of a sensor. The id is that of its bid."""

    table = "reading"
    parent_field = "sensor"
    transitions = Transitions(
        succeed=(_ANY_OUTCOME, "ok"),
        fail=(_ANY_OUTCOME, "failed"),
        be_lost=({"running"}, "lost"),
    )

    state: Literal["running", "ok", "failed", "lost"]
    sensor: str
    host: str
    began: int = 0  # A position in the log.
    seconds: float | None = None
    tasks: int = 0
    findings: int = 0
    claims: int = 0


def sensors_of(policy: Config) -> dict[str, SensorTable]:
    return {**policy.sensors, WORKFLOW_REVIEW: SensorTable(every=policy.tasks.review_every)}


def is_due(world: World, sensor: Sensor | None) -> bool:
    return sensor is not None and sensor.may("start") and world.now >= sensor.next_at


def hurry(world: World, name: str) -> None:
    """Make the sensor with this name due now, if there is one at rest."""
    if (sensor := world.get(Sensor, name)) and sensor.may("start") and sensor.next_at > world.now:
        _expect(world, sensor, world.now)


@on(PolicyApplied)
def follow_policy(world: World, event: PolicyApplied, sender: Sender) -> None:
    tables = sensors_of(world.policy)
    for gone in (sensor for sensor in world.open(Sensor) if sensor.id not in tables):
        world.remove(gone)
        for kind in (SENSOR_FAILING, SENSOR_OVERDUE):
            clear_incident(world, kind, gone.id, "the sensor is no longer configured")
    for name, table in tables.items():
        timetable = table.timetable(world.policy.night)
        sensor, schedule = world.get(Sensor, name), timetable.words()
        if sensor and sensor.schedule == schedule:
            continue
        next_at = timetable.next_after(world.now) if table.cron else world.now
        sensor = sensor or world.create(Sensor, id=name, state="new", schedule="", next_at=0)
        world.update(sensor, schedule=schedule, starts=())
        if sensor.state != "running":
            _expect(world, sensor, next_at)


def follow_clock(world: World, sensor: Sensor) -> None:
    """After the calendar was set back."""
    if sensor.may("start") and sensor.next_at > world.now:
        table = sensors_of(world.policy)[sensor.id]
        following = table.timetable(world.policy.night).next_after(world.now)
        _expect(world, sensor, following if table.cron else min(sensor.next_at, following))


@on(SensorBid)
def grant(world: World, event: SensorBid, sender: Sender) -> None:
    sensor = world.get(Sensor, event.sensor)
    if sensor is None or not is_due(world, sensor):
        return
    table = sensors_of(world.policy)[sensor.id]
    clear_incident(world, SENSOR_OVERDUE, sensor.id, f"{sender.name} runs it")
    world.create(
        SensorRun, id=event.bid, state="running", sensor=sensor.id, host=sender.name, began=world.position
    )
    world.move_unnoted(
        sensor,
        "start",
        bid=event.bid,
        slot=table.timetable(world.policy.night).slot_of(sensor.next_at, world.now),
        starts=(*sensor.starts, world.now)[-STARTS_KEPT:],
        runs=sensor.runs + 1,
        due=world.watch + table.timeout + world.policy.legs.lost_after,
    )


@answers("sensor")
def has_won(world: World, sender: Sender, bid: str) -> dict[str, bool]:
    run = world.get(SensorRun, bid)
    return {"won": run is not None and run.state == "running"}


@answers("printed")
def fate_of_printed(
    world: World, sender: Sender, bid: str, source: str, first: int, last: int
) -> dict[str, object]:
    """What became of the events at these places of the sensor's outbox file."""
    sensor = Sender(Role.AGENT, _own_run(world, bid, sender).sensor)
    if not is_folded(world, sensor, source, last):
        return {"folded": False}
    fates = (fate_of(world, sensor, source, place) for place in range(first, last + 1)[:MAX_LINES])
    refusals = [fate["refusal"] for fate in fates if fate["refusal"]]
    refusal = f"the service refused {len(refusals):,} of its lines: {refusals[0]}" if refusals else ""
    return {"folded": True, "refusal": refusal}


@on(SensorRan)
def record(world: World, event: SensorRan, sender: Sender) -> None:
    run = _own_run(world, event.bid, sender)
    printed = {"tasks": event.tasks, "findings": event.findings, "claims": event.claims}
    found = ", ".join(f"{kind}: {count}" for kind, count in printed.items() if count) or "found nothing"
    trigger, reason = ("fail", event.error) if event.error else ("succeed", found)
    _conclude(world, world.move_unnoted(run, trigger, reason=reason, seconds=event.seconds, **printed))


@when_due(Sensor)
def judge_silence(world: World, sensor: Sensor) -> None:
    if sensor.state == "running":
        run = world.require(SensorRun, sensor.bid)
        _conclude(world, world.move_unnoted(run, "be_lost", reason=f"{run.host} reported no result"))
    else:
        reason = "it is due, and no sidecar runs it: does a host's config give it a command?"
        world.move_unnoted(sensor, "be_missed", reason=reason)
        raise_incident(world, SENSOR_OVERDUE, sensor.id, f"sensor {sensor.id}: {reason}", agent=sensor.id)


def _own_run(world: World, bid: str, sender: Sender) -> SensorRun:
    run = world.require(SensorRun, bid)
    if run.host != sender.name:
        raise Refused(f"{run.host} ran sensor {run.sensor}, not {sender.name}")
    return run


def _conclude(world: World, run: SensorRun) -> None:
    sensor = world.get(Sensor, run.sensor)
    if sensor is None or sensor.state != "running" or sensor.bid != run.id:
        return  # A late result is recorded, and changes no schedule.
    table = sensors_of(world.policy)[sensor.id]
    world.count("sensor_runs", outcome=run.state)
    regular = table.timetable(world.policy.night).next_after(world.now if table.cron else sensor.slot)
    if run.state == "ok":
        _expect(world, world.move_unnoted(sensor, "succeed", reason=run.reason, failures=0), regular)
        clear_incident(world, SENSOR_FAILING, sensor.id, "it works again")
        return
    sensor = world.move_unnoted(sensor, "fail", reason=run.reason, failures=sensor.failures + 1)
    pause = min(table.retry_after * 2 ** min(sensor.failures - 1, 30), _interval(world, table) / 2)
    _expect(world, sensor, min(world.now + pause, regular))
    if sensor.failures >= table.incident_after:
        reason = f"sensor {sensor.id} failed {sensor.failures} times in a row: {run.reason}"
        raise_incident(world, SENSOR_FAILING, sensor.id, reason, agent=sensor.id)


def _expect(world: World, sensor: Sensor, next_at: float) -> None:
    # The service runs its own sensor, and its absence shows as "not watching".
    wait = max(next_at - world.now, 0) + world.policy.legs.lost_after
    world.update(sensor, next_at=next_at, due=None if sensor.id == WORKFLOW_REVIEW else world.watch + wait)


def _interval(world: World, table: SensorTable) -> float:
    timetable = table.timetable(world.policy.night)
    following = timetable.next_after(world.now)
    return timetable.next_after(following) - following
