"""`findings`: listing, raising and deciding on findings."""

from typing import Literal

import click

from ops_agents.legs.joining import joined
from ops_bus.events.base import Event
from ops_bus.events.findings import FindingDecided, FindingRaised, FindingsMerged, FindingSplit, Severity
from ops_bus.ids import finding_id
from ops_console.cli.access import admitted, apply, find, read, view_of
from ops_console.cli.options import (
    agent_option,
    examples,
    id_argument,
    ids_of,
    json_option,
    limit_option,
    state_option,
)
from ops_console.cli.output import print_details, print_rows
from ops_console.queries.findings import finding_details, finding_view, state_order
from ops_console.queries.views import View, fields, states_of
from ops_console.rules.findings.rows import SEVERITIES, Finding
from ops_console.store.record import Record

COLUMNS = ("id", "state", "severity", "sightings", "agent", "scope", "title")
STATES = states_of(Finding)

command = click.Group(
    "findings",
    help="What agents found, and the nightly cap on it. An id may be cut short.",
    epilog=examples("findings list", 'findings add "Checkout returns 500" --agent shop --severity high'),
)


@command.command("list", epilog=examples("findings list", "findings list --state waiting --json"))
@state_option(STATES)
@limit_option
@json_option
def list_findings(states: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """List findings, best first. A merged one is part of another, and shows only with --state merged."""
    with read() as record:
        wanted = states or [state for state in STATES if state != "merged"]
        findings = sorted(record.rows(Finding, state=wanted, newest_first=True, limit=limit), key=_order)
    print_rows(map(finding_view, findings), COLUMNS, as_json=as_json, empty="No findings.")


@command.command(epilog=examples("findings show f-k2q"))
@id_argument("finding")
@json_option
def show(typed: str, as_json: bool) -> None:
    """Show a finding: why it holds or lacks a slot, its sightings and its challenges."""
    print_details(view_of(Finding, typed, finding_details), as_json=as_json)


@command.command(epilog=examples('findings add "Disk is 97% full" --agent infra --key disk --severity high'))
@click.argument("title")
@agent_option
@click.option("--key", default="", help="The same key again is another sighting, not another finding.")
@click.option("--severity", type=click.Choice(SEVERITIES, case_sensitive=False), default="medium")
@click.option("--evidence", default="", help="What was seen, and how to see it again.")
@click.option("--scope", default="", envvar="OPS_SCOPE", help="Keys are shared within a scope.")
@json_option
def add(
    title: str, agent: str, key: str, severity: Severity, evidence: str, scope: str, as_json: bool
) -> None:
    """Raise a finding. Inside `ops-console run` it joins that run."""
    if not title.strip():
        raise click.BadParameter("the title is blank", param_hint="TITLE")
    inside = joined()
    run = inside.run if inside else ""
    event = admitted(
        FindingRaised(title=title, key=key, severity=severity, evidence=evidence, scope=scope, run=run)
    )
    new_id = finding_id(scope, event.key, event.title)
    queued = {"id": new_id, **fields(event, "key scope title severity"), "sightings": 1, "agent": agent}
    _apply(event, queued, as_json, agent)


def _decision(decision: Literal["dismiss", "file", "resolve"], summary: str) -> None:
    @command.command(decision, help=summary, epilog=examples(f"findings {decision} f-k2q"))
    @id_argument("finding")
    @click.option("--reason", default="", help="Kept in the finding's history.")
    @json_option
    def decide(typed: str, reason: str, as_json: bool) -> None:
        found = find(Finding, typed).id
        _apply(FindingDecided(finding=found, decision=decision, reason=reason), {"id": found}, as_json)


_decision("dismiss", "Dismiss a finding for good. Seen again, it stays dismissed.")
_decision("file", "File a finding now, over the cap if every slot is filed.")
_decision("resolve", "Mark a finding as fixed. Seen again, it reopens.")


@command.command(epilog=examples("findings merge f-7ha f-k2q"))
@id_argument("finding")
@click.argument("into", shell_complete=ids_of("finding"))
@json_option
def merge(typed: str, into: str, as_json: bool) -> None:
    """Make FINDING a part of INTO, with its sightings."""
    event = FindingsMerged(finding=find(Finding, typed).id, into=find(Finding, into).id)
    _apply(event, {"id": event.into}, as_json)


@command.command(epilog=examples("findings list --state merged", "findings split f-7ha"))
@id_argument("finding")
@json_option
def split(typed: str, as_json: bool) -> None:
    """Let a merged finding stand alone again."""
    found = find(Finding, typed).id
    _apply(FindingSplit(finding=found), {"id": found}, as_json)


def _apply(event: Event, known: View, as_json: bool, agent: str | None = None) -> None:
    apply(event, Finding, known, _whole_view, agent=agent, as_json=as_json, summary="reason")


def _whole_view(record: Record, finding: Finding) -> View:
    """A merged finding shows as the one that it is a part of."""
    while finding.merged_into:
        finding = record.find(Finding, finding.merged_into)
    return finding_view(finding)


def _order(finding: Finding) -> tuple[object, ...]:
    return state_order(finding), -(finding.filed_at or 0), finding.rank
