"""The actions on findings, each alone or with its group."""

from functools import partial
from typing import Literal

from ops_bus.events.base import Event
from ops_bus.events.findings import FindingDecided, FindingRaised, FindingsMerged, FindingSplit
from ops_bus.formatting import counted
from ops_console.queries.findings import similar_to
from ops_console.rules.findings.decisions import would_be_filed_again
from ops_console.rules.findings.groups import size_of
from ops_console.rules.findings.rows import SEVERITIES, Finding
from ops_console.tui.commands.command import AGENT, REASON, Action, Briefing, Choice, Field
from ops_console.tui.reading.context import PageContext

Decision = Literal["dismiss", "file", "resolve"]

_GROUP_KEYS = {"dismiss": "D", "resolve": "V"}
_PAST = {"dismiss": "Dismissed", "file": "Filed", "resolve": "Resolved"}
_WARNINGS = {
    "dismiss": "A dismissal holds unless the finding is seen as more severe.",
    "file": "It is filed now, even if that exceeds tonight's cap.",
    "resolve": "A resolved finding reopens if a later run sees it again.",
}


def _brief_alone(decision: Decision, context: PageContext, findings: list[Finding]) -> Briefing:
    others = max(size_of(context.record, each) for each in findings) - 1
    if not others:
        return Briefing(findings)
    if decision == "file":
        remark = "A lead is filed with its group. Any other finding leaves its group, and is filed alone."
        return Briefing(findings, remark)
    if findings[1:]:
        alone = "Only the marked findings, and no others of their groups."
    else:
        alone = f"This finding alone, and not the {counted(others, 'other')} of its group."
    return Briefing(findings, f"{alone}\nFor the whole group: esc, then {_GROUP_KEYS[decision]}.")


def _brief_groups(context: PageContext, findings: list[Finding]) -> Briefing:
    """One finding for each group, since a second decision on it would be refused."""
    named = list({each.group: each for each in findings}.values())
    total = counted(sum(size_of(context.record, each) for each in named), "finding")
    groups = f"{len(named):,} whole groups" if named[1:] else "The whole group"
    return Briefing(named, f"{groups}: {total}.")


def _decision(key: str, decision: Decision) -> Action:
    return Action(
        [key],
        decision,
        f"{decision.capitalize()} the finding",
        lambda finding, reason: FindingDecided(finding=finding.id, decision=decision, reason=reason),
        on=(Finding,),
        suits=lambda finding: finding.may(decision),
        brief=partial(_brief_alone, decision),
        asks=[REASON],
        warning=_WARNINGS[decision],
        done=_PAST[decision],
    )


def _group_decision(decision: Decision) -> Action:
    def event(finding: Finding, reason: str) -> Event:
        return FindingDecided(finding=finding.id, decision=decision, reason=reason, with_group=True)

    return Action(
        [_GROUP_KEYS[decision]],
        f"{decision} group",
        f"{decision.capitalize()} the finding's whole group",
        event,
        on=(Finding,),
        suits=lambda finding: finding.group,
        brief=_brief_groups,
        asks=[REASON],
        warning=_WARNINGS[decision],
        done=f"{_PAST[decision]} the group",
    )


def _brief_merge(context: PageContext, findings: list[Finding]) -> Briefing:
    """Offers the look-alikes of the first."""
    merged, choices = {each.id for each in findings}, []
    for other in similar_to(context.record, findings[0]):
        if other.id in merged:
            continue
        if not findings[1:] and would_be_filed_again(findings[0], other):
            choices.append(Choice(other, [other], findings[0].id, "it goes into this filed one"))
        else:
            choices.append(Choice(other, findings, other.id))
    remark = "Press a look-alike's number to merge. M undoes it." if choices else "It has no look-alike."
    return Briefing(findings, remark, choices)


def _new_finding(agent: str, title: str, severity: str, key: str) -> Event:
    for known in SEVERITIES:
        if known == severity.lower():
            return FindingRaised(title=title, severity=known, key=key)
    raise ValueError(f"{severity!r} is not a severity: use {', '.join(SEVERITIES)}")


FINDING_ACTIONS = (
    _decision("d", "dismiss"),
    _decision("f", "file"),
    _decision("r", "resolve"),
    Action(
        ["m"],
        "merge",
        "Merge the finding into another",
        lambda finding, into: FindingsMerged(finding=finding.id, into=into),
        on=(Finding,),
        suits=lambda finding: finding.may("merge"),
        brief=_brief_merge,
        asks=[Field("The id of any other finding (y copies one)")],
        done="Merged",
    ),
    Action(
        ["M"],
        "split",
        "Split the finding from its group or merge",
        lambda finding: FindingSplit(finding=finding.id),
        on=(Finding,),
        suits=lambda finding: finding.may("split") or finding.group,
        done="Split off",
    ),
    _group_decision("dismiss"),
    _group_decision("resolve"),
    Action(
        [],
        "add finding",
        "Add a finding",
        _new_finding,
        asks=[AGENT, Field("Title"), Field("Severity", "medium"), Field("Key (optional)", required=False)],
        speaker=lambda agent, *_: agent,
        done="Finding added",
    ),
)
