"""How a finding ends, turns worse and comes back. Every other rule does these through here."""

from typing import Any

from ops_bus.events.findings import Severity
from ops_bus.formatting import DAY
from ops_bus.ids import finding_ids_named
from ops_console.kernel import World
from ops_console.rules.findings.alarms import call_off_alarms, follow_critical, report_recurring
from ops_console.rules.findings.cap import allot_slots, hold_or_release
from ops_console.rules.findings.groups import follow_change, gravest_level, join_kin, leave_group
from ops_console.rules.findings.rows import LIVE, Finding, Fix, level_of

FIX_HOLDS = 14 * DAY  # A finding that stays away for so long was really fixed.


def find_named(world: World, scope: str, name: str) -> Finding | None:
    """The finding that an agent means: by its key, by its title if it has no key, or by its id."""
    ids = (*finding_ids_named(scope, name), name)
    return next(filter(None, (world.get(Finding, each) for each in ids)), None)


def merge_target(world: World, finding: Finding) -> Finding:
    """The finding itself, or the one that it is merged into."""
    while finding.merged_into:
        finding = world.require(Finding, finding.merged_into)
    return finding


def conclude(world: World, finding: Finding, trigger: str, why: str, **changes: Any) -> None:
    """End this finding alone. The others of its group go on."""
    leave_group(world, finding)
    world.move(finding, trigger, why, outdated="", **changes)


def resolve(world: World, finding: Finding, why: str, *, look: str = "") -> None:
    """On the word of an agent, a task or the tracker. `look` is the run or scan that found it gone."""
    finding = world.require(Finding, finding.id)
    fix = Fix(at=world.now, position=world.position, look=look)
    conclude(world, finding, "resolve", why, fix=fix, fixes=finding.fixes + (finding.state == "filed"))


def dismiss(world: World, finding: Finding, why: str) -> None:
    """On a person's word, which holds until the finding is seen as worse."""
    call_off_alarms(world, finding, why)
    conclude(world, finding, "dismiss", why, ruled_out_as=finding.apparent_severity)


def refile(world: World, finding: Finding, why: str) -> None:
    """Its issue was reopened, so it is filed as it was, at no cost of a slot."""
    world.move(finding, "refile", why, ruled_out_as=None, news_at=world.now, worse_than=None)


def worsen(world: World, finding: Finding, severity: Severity) -> None:
    """Raise its severity, unless it is as grave already."""
    finding = world.require(Finding, finding.id)
    if level_of(severity) <= finding.level:
        return
    is_gravest = level_of(severity) > gravest_level(world, finding)
    world.note(finding, f"turned worse: it was {finding.severity}, and is {severity}")
    world.update(finding, severity=severity, news_at=world.now, worse_than=finding.severity)
    if finding.state in LIVE:
        world.update(finding, ruled_out_as=None, fixes=0, is_recurring=False)
        follow_change(world, finding, is_worse=is_gravest)
        hold_or_release(world, finding)
        allot_slots(world)
        follow_critical(world, finding)


def reopen(world: World, finding: Finding, why: str, *, agent: str, severity: Severity) -> None:
    """It competes afresh, unless fix after fix has failed to cure it."""
    was_cured = finding.fix is not None and world.now - finding.fix.at >= FIX_HOLDS
    was = finding.ruled_out_as or finding.severity
    is_worse = level_of(severity) > level_of(was)
    fixes = 0 if was_cured or is_worse else finding.fixes
    reopened = world.move(
        finding,
        "reopen",
        why,
        agent=agent,
        severity=severity,
        revision=finding.revision + 1,
        ruled_out_as=None,
        has_eased=False,
        overruled=(),
        news_at=world.now,
        worse_than=was if is_worse else None,
        waiting_since=world.position,
        nights_waited=0,
        night="",
        filed_at=None,
        over_cap=False,
        inherited="",
        fixes=fixes,
        is_recurring=fixes >= world.policy.tasks.max_attempts,
    )
    if reopened.is_recurring and not finding.is_recurring:
        report_recurring(world, reopened)
    hold_or_release(world, reopened)
    join_kin(world, reopened)
