"""`findings`: listing, raising and deciding on findings."""

from typing import Literal

import click

from ops_agents.legs.joining import joined
from ops_bus.events.base import Event
from ops_bus.events.findings import FindingDecided, FindingRaised, FindingsMerged, FindingSplit, Severity
from ops_bus.ids import finding_id
from ops_console.cli.access import admitted, apply, find, read, view_of
from ops_console.cli.commands.finding_import import import_findings
from ops_console.cli.options import agent_option, group, ids_of, one_of, scope_option, state_option
from ops_console.cli.output import print_details, print_rows
from ops_console.queries.findings import finding_details, finding_view, state_order
from ops_console.queries.views import View, fields, states_of
from ops_console.rules.findings.rows import SEVERITIES, Finding
from ops_console.store.record import Record

COLUMNS = ("id", "state", "severity", "sightings", "agent", "scope", "title")
STATES = states_of(Finding)


@group("findings", "findings list", 'findings add "Checkout returns 500" --agent shop --severity high')
def findings() -> None:
    """What agents found, and the nightly cap on it. An id may be cut short."""


findings.add_command(import_findings)


@findings.list_command("findings list", "findings list --state waiting --json")
@state_option(STATES)
def list_findings(states: tuple[str, ...], limit: int | None) -> None:
    """List findings, best first. A merged one is part of another, and shows only with --state merged."""
    with read() as record:
        wanted = states or [state for state in STATES if state != "merged"]
        found = sorted(record.rows(Finding, state=wanted, newest_first=True, limit=limit), key=_order)
    print_rows(map(finding_view, found), COLUMNS, empty="No findings.")


@findings.row_command("show", "findings show f-k2q")
def show(typed: str) -> None:
    """Show a finding: why it holds or lacks a slot, its sightings and its challenges."""
    print_details(view_of(Finding, typed, finding_details))


@findings.subcommand("add", 'findings add "Disk is 97% full" --agent infra --key disk --severity high')
@click.argument("title")
@agent_option
@click.option("--key", default="", help="The same key again is another sighting, not another finding.")
@click.option("--severity", type=one_of(SEVERITIES), default="medium")
@click.option("--evidence", default="", help="What was seen, and how to see it again.")
@scope_option
def add(title: str, agent: str, key: str, severity: Severity, evidence: str, scope: str) -> None:
    """Raise a finding. Inside `ops-console run` it joins that run."""
    if not title.strip():
        raise click.BadParameter("the title is blank", param_hint="TITLE")
    run = inside.run if (inside := joined()) else ""
    event = admitted(
        FindingRaised(title=title, key=key, severity=severity, evidence=evidence, scope=scope, run=run)
    )
    new_id = finding_id(scope, event.key, event.title)
    queued = {"id": new_id, **fields(event, "key scope title severity"), "sightings": 1, "agent": agent}
    _apply(event, queued, agent)


def _decision(decision: Literal["dismiss", "file", "resolve"], summary: str) -> None:
    @findings.row_command(decision, f"findings {decision} f-k2q", help=summary)
    @click.option("--reason", default="", help="Kept in the finding's history.")
    def decide(typed: str, reason: str) -> None:
        found = find(Finding, typed).id
        _apply(FindingDecided(finding=found, decision=decision, reason=reason), {"id": found})


_decision("dismiss", "Dismiss a finding for good. Seen again, it stays dismissed.")
_decision("file", "File a finding now, over the cap if every slot is filed.")
_decision("resolve", "Mark a finding as fixed. Seen again, it reopens.")


@findings.row_command("merge", "findings merge f-7ha f-k2q")
@click.argument("into", shell_complete=ids_of("finding"))
def merge(typed: str, into: str) -> None:
    """Make FINDING a part of INTO, with its sightings."""
    event = FindingsMerged(finding=find(Finding, typed).id, into=find(Finding, into).id)
    _apply(event, {"id": event.into})


@findings.row_command("split", "findings list --state merged", "findings split f-7ha")
def split(typed: str) -> None:
    """Let a merged finding stand alone again."""
    found = find(Finding, typed).id
    _apply(FindingSplit(finding=found), {"id": found})


def _apply(event: Event, known: View, agent: str | None = None) -> None:
    apply(event, Finding, known, _whole_view, agent=agent, summary="reason")


def _whole_view(record: Record, finding: Finding) -> View:
    """A merged finding shows as the one that it is a part of."""
    while finding.merged_into:
        finding = record.find(Finding, finding.merged_into)
    return finding_view(finding)


def _order(finding: Finding) -> tuple[object, ...]:
    return state_order(finding), -(finding.filed_at or 0), finding.rank
