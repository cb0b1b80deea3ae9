"""Merges findings that say the same, and parts them again once they prove to be two."""

from ops_bus.events.findings import FindingRaised
from ops_bus.ids import content_id, without_ids
from ops_console.kernel import Row, World
from ops_console.rules.findings.groups import join_kin
from ops_console.rules.findings.rows import Finding
from ops_console.rules.findings.sameness import gist


class Gist(Row):
    """A finding that was reported with this gist."""

    table = "gist"

    finding: str


def gist_id(said: FindingRaised | Finding, *, as_shown: bool = False) -> str:
    """What was masked counts too, unless `as_shown`."""
    hidden = (said.hidden,) if said.hidden and not as_shown else ()
    return content_id("g", said.scope, *gist(without_ids(said.title), said.evidence), *hidden)


def twin_of(world: World, said: FindingRaised | Finding, its_id: str) -> str:
    """The id of another finding that says the same. With none, later ones are twins of this one."""
    own_gist = gist_id(said)
    known = world.get(Gist, own_gist)
    if known and known.finding == its_id:
        return ""
    twin = world.get(Finding, known.finding) if known else None
    if twin is None or gist_id(twin) != own_gist:  # Its words have moved on.
        world.put(Gist(id=own_gist, finding=its_id))
        return ""
    # Two keys with one title, and no evidence to compare, may be two disks that are both full.
    return "" if said.key and twin.key and not said.evidence.strip() else twin.id


def part_if_other(world: World, finding: Finding) -> None:
    """One that was merged for its words stands alone once they differ. Call it as it is sighted."""
    holder = world.require(Finding, finding.merged_into) if finding.is_twin else None
    # A holder that an earlier release stored does not say what was masked in it.
    if holder and gist_id(finding, as_shown=not holder.hidden) != gist_id(holder):
        world.update(holder, sightings=holder.sightings + 1)  # It gives back this sighting too.
        _part(world, finding, f"waiting: it no longer says the same as {holder.id}")


def part_namesakes(world: World, finding: Finding, named: Finding) -> None:
    """An agent that reports two names at once, and then says that one is gone, means two things by them."""
    if named.id != finding.id and named.id not in finding.namesakes:
        return
    world.update(finding, namesakes=())
    for each in (world.require(Finding, name) for name in finding.namesakes):
        if each.is_twin:
            _part(world, each, f"waiting: {each.last_witness.agent} tells it from {finding.id}")


def _part(world: World, finding: Finding, why: str) -> None:
    unmerge(world, world.update(finding, news_at=world.now), why)
    join_kin(world, finding)


def unmerge(world: World, finding: Finding, why: str) -> None:
    holder, trigger = finding, "split" if finding.filed_at is None else "split_filed"
    world.move(finding, trigger, why, merged_into="", is_twin=False, ruled_out_as=None)
    while holder.merged_into:
        holder = world.require(Finding, holder.merged_into)
        world.update(holder, sightings=holder.sightings - finding.sightings)
