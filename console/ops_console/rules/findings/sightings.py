"""Records a reported finding as new, or as another sighting of a known one."""

from ops_bus.events.findings import FindingRaised
from ops_bus.ids import finding_id
from ops_console.kernel import Sender, World, on
from ops_console.rules.findings.alarms import follow_sighting
from ops_console.rules.findings.causes import marks_of
from ops_console.rules.findings.groups import join_kin
from ops_console.rules.findings.lifecycle import reopen, worsen
from ops_console.rules.findings.looks import Look, begin_scan, look_of
from ops_console.rules.findings.merges import gist_id, part_if_other, twin_of
from ops_console.rules.findings.rows import LIVE, Finding, Sighting, Witness, level_of
from ops_console.rules.watch.nights import tonight

MAX_NAMES = 20  # Of a finding's reporters, and of its namesakes.
LONGEST_LOOK = 6 * 3600  # What a run reports so long after a fix, it has seen after the fix.


class _Report:
    """An event, with who sent it on which occasion."""

    def __init__(self, world: World, event: FindingRaised, agent: str) -> None:
        self.event, self.agent = event, agent
        self.finding = finding_id(event.scope, event.key, event.title)
        self.look: Look = look_of(world, agent, event)
        self.twin = "" if event.tool else twin_of(world, event, self.finding)

    def witness(self, world: World, *, is_repeat: bool = False) -> Witness:
        return Witness(
            agent=self.agent,
            position=world.position,
            look=self.look.id,
            look_scope=self.look.scope,
            via=self.finding,
            is_repeat=is_repeat,
        )


@on(FindingRaised)
def sight(world: World, event: FindingRaised, sender: Sender) -> None:
    _index_format_1(world)
    begin_scan(world, event.scan)
    report = _Report(world, event, sender.name)
    finding = world.get(Finding, report.finding)
    finding = _sight_again(world, finding, report) if finding else _create(world, report)
    while finding.merged_into:
        finding = _sight_again(world, world.require(Finding, finding.merged_into), report)
    join_kin(world, finding)
    world.create(
        Sighting,
        id=world.fresh_id(),
        finding=finding.id,
        agent=sender.name,
        title=event.title,
        severity=event.severity,
        evidence=event.evidence,
        run=event.run,
    )
    world.count("sightings")


def _index_format_1(world: World) -> None:
    """Findings that an earlier release stored get their marks and their gist when these are first needed."""
    for finding in list(world.queue(Finding, "unmarked")):
        world.update(finding, marks=marks_of(finding.scope, finding.title, finding.evidence))
        twin_of(world, finding, finding.id)


def _create(world: World, report: _Report) -> Finding:
    event, twin = report.event, report.twin
    return world.create(
        Finding,
        id=report.finding,
        state="merged" if twin else "waiting",
        reason=f"says the same as {twin}" if twin else "waiting: tonight has no slot for it",
        merged_into=twin,
        is_twin=bool(twin),
        agent=report.agent,
        title=event.title,
        evidence=event.evidence,
        scope=event.scope,
        run=event.run,
        key=event.key,
        tool=event.tool,
        severity=event.severity,
        seen_at=world.now,
        reporters=(report.agent,),
        witness=report.witness(world),
        waiting_since=world.position,
        marks=marks_of(event.scope, event.title, event.evidence, event.cause, event.hidden),
        hidden=event.hidden,
    )


def _sight_again(world: World, finding: Finding, report: _Report) -> Finding:
    severity = report.event.severity
    is_worse = level_of(severity) > level_of(finding.ruled_out_as or finding.severity)
    if not is_worse and _saw_it_before_the_fix(world, finding, report.look):
        return world.update(finding, sightings=finding.sightings + 1)
    finding = _take_in(world, finding, report, is_worse=is_worse)
    if finding.state in (*LIVE, "merged"):
        worsen(world, finding, severity)
        part_if_other(world, finding)
    elif is_worse or not _stays_out(world, finding, report):
        how = f"seen again as {severity}" if is_worse else "seen again"
        reopen(
            world,
            finding,
            f"waiting: {how} after it was {finding.state}",
            agent=report.agent,
            severity=severity,
        )
    if finding.state in LIVE:
        follow_sighting(world, finding, severity)
    return world.require(Finding, finding.id)


def _take_in(world: World, finding: Finding, report: _Report, *, is_worse: bool) -> Finding:
    """Its words follow the sighting. Those of another that was merged into it by hand must be worse."""
    event, last, reporters = report.event, finding.last_witness, finding.reporters or (finding.agent,)
    is_same_look = (last.agent, last.look) == (report.agent, report.look.id)
    is_repeat = last.is_repeat if is_same_look and last.look else report.agent in reporters
    names = (last.via, report.finding) if is_same_look and last.via not in ("", report.finding) else ()
    finding = world.update(
        finding,
        sightings=finding.sightings + 1,
        seen_at=world.now,
        reporters=_latest(*reporters, report.agent),
        namesakes=_latest(*finding.namesakes, *names),
        witness=report.witness(world, is_repeat=is_repeat),
    )
    title, evidence = event.title, event.evidence or finding.evidence
    hidden = event.hidden if evidence == event.evidence else event.hidden or finding.hidden
    is_unchanged = (title, evidence, hidden) == (finding.title, finding.evidence, finding.hidden)
    if is_unchanged and finding.marks is not None:
        return finding
    if not (is_worse or finding.id == report.finding or gist_id(finding) == gist_id(event)):
        return finding
    marks = marks_of(finding.scope, title, evidence, event.cause, hidden)
    return world.update(finding, title=title, evidence=evidence, marks=marks, hidden=hidden)


def _latest(*names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[-MAX_NAMES:]


def _saw_it_before_the_fix(world: World, finding: Finding, look: Look) -> bool:
    """A run that itself found it gone knows the order of its own words."""
    if finding.state != "resolved" or (fix := finding.fix) is None:
        return False
    return look.began < fix.position and look.id != fix.look and world.now - fix.at < LONGEST_LOOK


def _stays_out(world: World, finding: Finding, report: _Report) -> bool:
    if finding.state == "dismissed" or finding.ruled_out_as:
        return True
    # The author's other legs may still be reporting what it conceded tonight.
    return (finding.state, finding.agent, finding.night) == ("withdrawn", report.agent, tonight(world).id)
