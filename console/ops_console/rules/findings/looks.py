"""A look is one occasion on which an agent went looking: a run, a sensor's run, or a scan that is neither."""

from typing import NamedTuple

from ops_bus.events.findings import OfScan
from ops_console.kernel import Row, World
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.sensors import Sensor, SensorRun


class Scan(Row):
    """A scan with no run, such as an import. It began with its first finding."""

    table = "scan"

    began: int


class Look(NamedTuple):
    """`id` is empty for a lone report, and `began` is a position in the log."""

    id: str
    began: int
    scope: str


def look_of(world: World, agent: str, event: OfScan) -> Look:
    """The look to which an agent's event belongs. A sensor's covers all scopes, as the empty one."""
    run, scan = event.run, event.scan
    if scan and (reading := world.get(SensorRun, scan)):
        return look_of_sensor(reading)
    if run and (known := world.get(Run, run)):
        return look_of_run(known)
    first = world.get(Scan, scan) if scan else None
    scope = "" if world.get(Sensor, agent) else event.scope
    return Look(f"{run}/0" if run else scan, first.began if first else world.position, scope)


def look_of_run(run: Run) -> Look:
    """Each use of a run's id is a look of its own."""
    return Look(f"{run.id}/{run.earlier_legs}", run.began, run.scope)


def look_of_sensor(reading: SensorRun) -> Look:
    return Look(reading.id, reading.began, "")


def begin_scan(world: World, scan: str) -> None:
    if scan and not (world.get(SensorRun, scan) or world.get(Scan, scan)):
        world.create(Scan, id=scan, began=world.position)
