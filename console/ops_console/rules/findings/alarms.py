"""The findings that need a person: a critical one, slot or no slot, and one that no fix cures."""

from ops_bus.events.findings import Severity
from ops_console.kernel import World, on_change
from ops_console.rules.findings.groups import lead_of
from ops_console.rules.findings.rows import LIVE, Finding
from ops_console.rules.incidents import (
    Incident,
    IncidentKind,
    clear_incident,
    find_incident,
    raise_incident,
    withdraw_incident,
)

# A critical finding has one incident. Its kind tells whether there was a slot when it was raised.
CRITICAL_FINDING = IncidentKind(
    "critical_finding",
    raised="A finding is or becomes critical, and is filed.",
    clears="The finding is gone, or no longer critical.",
    is_noun=True,
    topic="critical",
    line="critical",
    ignores_mute=True,
)
CRITICAL_WAITING = IncidentKind(
    "critical_waiting",
    raised="A critical finding is not filed, as when the cap has no slot for it.",
    clears="The finding is gone, or no longer critical.",
    topic="critical",
    line="critical",
    ignores_mute=True,
)
RECURRING_FINDING = IncidentKind(
    "recurring_finding",
    raised="A finding comes back after `tasks.max_attempts` fixes.",
    clears="You dismiss or resolve it.",
    is_noun=True,
    reminds=False,
)
_CRITICAL = (CRITICAL_FINDING, CRITICAL_WAITING)
_MAX_TITLE = 300


@on_change(Finding)
def follow_finding(world: World, before: Finding | None, finding: Finding) -> None:
    if finding.severity == "critical":
        follow_critical(world, finding)


def follow_sighting(world: World, finding: Finding, severity: Severity) -> None:
    """Its severity never falls, but it may ease and turn critical again. Two agents may just disagree."""
    finding = world.require(Finding, finding.id)
    if finding.severity == "critical" and (severity == "critical" or len(finding.reporters) == 1):
        world.update(finding, has_eased=severity != "critical")
    follow_critical(world, finding)


def follow_critical(world: World, finding: Finding) -> None:
    """Keep an incident for as long as the finding is live and critical. A repeat is no news."""
    finding = world.require(Finding, finding.id)
    if finding.severity != "critical" or finding.ruled_out_as == "critical":
        return
    if finding.state not in LIVE or finding.has_eased:
        how = "it is no longer said to be critical" if finding.state in LIVE else finding.reason
        for kind in _CRITICAL:
            clear_incident(world, kind, finding.id, how)
        return
    has_slot = lead_of(world, finding).state == "filed"
    remark = "; tonight has no slot for it" if finding.state == "waiting" else ""
    reason = f"critical: {finding.title[:_MAX_TITLE]}{remark}"
    kind, known = _unclosed(world, finding) or (CRITICAL_FINDING if has_slot else CRITICAL_WAITING, None)
    if known is None or known.state == "cleared":
        evidence = {"finding": finding.id, "title": finding.title[:_MAX_TITLE]}
        raise_incident(world, kind, finding.id, reason, agent=finding.last_witness.agent, evidence=evidence)
    elif known.reason != reason:
        world.update(known, reason=reason)


def report_recurring(world: World, finding: Finding) -> None:
    title = finding.title[:_MAX_TITLE]
    reason = f'"{title}" was fixed {finding.fixes} times and is back again, so it takes no more slots'
    evidence = {"finding": finding.id, "title": title, "fixes": finding.fixes}
    raise_incident(world, RECURRING_FINDING, finding.id, reason, agent=finding.agent, evidence=evidence)


def call_off_alarms(world: World, finding: Finding, why: str) -> None:
    """The operator has dealt with the finding, and so has seen it."""
    for kind in (*_CRITICAL, RECURRING_FINDING):
        withdraw_incident(world, kind, finding.id, why)


def _unclosed(world: World, finding: Finding) -> tuple[IncidentKind, Incident] | None:
    latest = ((kind, find_incident(world, kind, finding.id)) for kind in _CRITICAL)
    return next(((kind, each) for kind, each in latest if each and each.state != "closed"), None)
