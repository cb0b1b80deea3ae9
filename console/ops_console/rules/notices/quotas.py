"""How many notices an alert has left tonight. The same trouble in run after run of an agent shares them."""

from ops_bus.events.incidents import IncidentAcknowledged
from ops_bus.subjects import Sender
from ops_console.rules.incidents import Incident
from ops_console.rules.kernel import Row, World, on
from ops_console.rules.nights import night_of
from ops_console.rules.notices.rows import Alert


class Quota(Row):
    """Its id is an alert's or a series'."""

    table = "quota"

    night: str
    notices: int


def series_of(incident: Incident) -> str:
    """Empty if it stands alone, as each request for a person does."""
    return f"{incident.kind} {incident.agent}" if incident.run and incident.kind != "needs_you" else ""


def notices_left(world: World, alert: Alert) -> int:
    return world.policy.notify.per_night - max(_used(world, alert.id), _used(world, alert.series))


def count_notice(world: World, alerts: list[Alert]) -> None:
    for quota in sorted({each for alert in alerts for each in (alert.id, alert.series) if each}):
        world.put(Quota(id=quota, at=world.now, night=_night(world), notices=_used(world, quota) + 1))


@on(IncidentAcknowledged)
def renew_series(world: World, event: IncidentAcknowledged, sender: Sender) -> None:
    """Trouble after an attempted fix is news again."""
    series = series_of(world.require(Incident, event.incident))
    if series and (quota := world.get(Quota, series)):
        world.remove(quota)


def _used(world: World, quota_id: str) -> int:
    quota = world.get(Quota, quota_id) if quota_id else None
    return quota.notices if quota and quota.night == _night(world) else 0


def _night(world: World) -> str:
    # By the clock, since a topic's deadline can be handled before that of a night which has ended.
    return night_of(world.now, world.policy.night).isoformat()
