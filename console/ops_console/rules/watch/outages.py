"""Blames an incident on an outage of the watch, if it comes from the silence that the outage left."""

from ops_bus.formatting import format_clock, format_duration
from ops_console.kernel import Row, World, on_change, when_due
from ops_console.rules.incidents import Incident, kind_named
from ops_console.rules.watch.state import Gap


class Consequence(Row):
    """The incident with this id is explained by `cause`, a gap or an incident. `reason` describes that."""

    table = "consequence"

    cause: str
    is_outage: bool = False


class RecentOutage(Row):
    """A long gap, from its end until every deadline that began before that has passed."""

    table = "aftermath"

    id: str = "aftermath"
    gap: str


def recent_outage(world: World) -> RecentOutage | None:
    return world.get(RecentOutage, "aftermath")


@on_change(Gap)
def begin_aftermath(world: World, before: Gap | None, gap: Gap) -> None:
    legs = world.policy.legs
    if gap.until - gap.at < legs.lost_after:
        return  # Too short to have silenced anyone.
    began = format_clock(gap.at, world.policy.night.zone)
    reason = f"nobody was watching for {format_duration(gap.until - gap.at)} from {began}"
    due = world.watch + max(legs.lost_after, legs.handoff_within) + legs.tick
    world.put(RecentOutage(at=world.now, gap=gap.id, reason=reason, due=due))


@when_due(RecentOutage)
def end_aftermath(world: World, ended: RecentOutage) -> None:
    world.remove(ended)


@on_change(Incident)
def blame_outage(world: World, before: Incident | None, incident: Incident) -> None:
    has_begun = incident.state == "open" and (before is None or before.state == "cleared")
    if not has_begun or not kind_named(world.book, incident.kind).from_silence:
        return
    if outage := recent_outage(world):
        world.put(
            Consequence(id=incident.id, at=world.now, cause=outage.gap, reason=outage.reason, is_outage=True)
        )
    elif before and (earlier := world.get(Consequence, incident.id)):  # It recurs for a reason of its own.
        world.remove(earlier)
