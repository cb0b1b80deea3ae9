"""`findings`: listing, raising and deciding on findings."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Literal

import click

from ops_agents.legs.joining import joined
from ops_bus.events.findings import FindingDecided, FindingRaised, FindingsMerged, FindingSplit, Severity
from ops_bus.events.masking import masked_name
from ops_bus.formatting import format_ago
from ops_bus.ids import finding_id
from ops_console.cli.access import admitted, apply, apply_each, find, read, view_of
from ops_console.cli.commands.finding_import import import_findings
from ops_console.cli.errors import Failure
from ops_console.cli.options import agent_option, group, one_of, scope_option, state_option, wants_json
from ops_console.cli.output import print_details, print_rows, warn
from ops_console.queries.findings import (
    best_first,
    finding_details,
    finding_view,
    similar_to,
    similar_view,
    whole_of,
)
from ops_console.queries.views import View, fields, states_of
from ops_console.rules.findings.rows import SEVERITIES, Finding
from ops_console.store.record import Record
from ops_console.text import one_line

COLUMNS = ("id", "state", "severity", "sightings", "seen", "group", "agent", "scope", "title")
STATES = states_of(Finding)


@group("findings", "findings list", 'findings add "Checkout returns 500" --agent shop --severity high')
def findings() -> None:
    """Problems that agents found, and the nightly cap on them."""


findings.add_command(import_findings)


@findings.list_command("findings list", "findings list --agent lint --severity high --severity critical")
@state_option(STATES)
@click.option("--agent", "agents", multiple=True, help="Only what this agent reported.")
@click.option("--scope", "scopes", multiple=True, help="Only those of this scope.")
@click.option(
    "--severity", "severities", type=one_of(SEVERITIES), multiple=True, help="Only of this severity."
)
def list_findings(
    states: tuple[str, ...],
    agents: tuple[str, ...],
    scopes: tuple[str, ...],
    severities: tuple[str, ...],
    limit: int | None,
) -> None:
    """List findings in the order in which they get slots. Merged ones show only with `--state merged`.

    In JSON, group is the id of the finding that leads its group, group_size counts the lead too, and over_cap
    marks one that you filed past the cap.
    """

    def is_wanted(finding: Finding) -> bool:
        has = (
            (agents, {finding.agent, *finding.reporters}),
            ([masked_name(scope) for scope in scopes], {finding.scope}),
            (severities, {finding.severity}),
        )
        return all(own.intersection(asked) for asked, own in has if asked)

    view = finding_view if wants_json() else _list_line

    def views() -> Iterator[View]:  # The snapshot ends with the last row, though a pager may stay open.
        with read() as record, record.snapshot():
            newest = record.rows(Finding, state=states or set(STATES) - {"merged"}, newest_first=True)
            for each in best_first(record, islice(filter(is_wanted, newest), limit)):
                yield view(record, each)

    print_rows(views(), COLUMNS, empty="No findings.")


def _list_line(record: Record, finding: Finding) -> View:
    view = finding_view(record, finding)
    size = f"leads {view['group_size']:,}" if view["group_size"] > 1 else ""
    return view | {"seen": format_ago(finding.seen_at, time.time()), "group": view["group"] or size}


@findings.row_command("show", "findings show f-k2q")
def show(typed: str) -> None:
    """Show a finding: why it has or lacks a slot, `similar` findings, its group, sightings and challenges."""
    print_details(view_of(Finding, typed, finding_details))


@findings.subcommand("add", 'findings add "Disk is 97% full" --agent infra --key disk --severity high')
@click.argument("title")
@agent_option
@click.option(
    "--key",
    default="",
    help="Identifies the problem, so that a repeat is not a new finding. Default: the title.",
)
@click.option("--severity", type=one_of(SEVERITIES), default="medium", help="How bad it is.")
@click.option("--evidence", default="", help="What was seen, and how to see it again.")
@scope_option
def add(title: str, agent: str, key: str, severity: Severity, evidence: str, scope: str) -> None:
    """Raise a finding, and name any that look like it. Inside `ops-console run` it joins that run."""
    if not title.strip():
        raise click.BadParameter("the title is blank", param_hint="TITLE")
    run = inside.run if (inside := joined()) else ""
    event = admitted(
        FindingRaised(title=title, key=key, severity=severity, evidence=evidence, scope=scope, run=run)
    )
    known = {
        "id": finding_id(event.scope, event.key, event.title),
        **fields(event, "key scope title severity"),
    }
    known |= {"sightings": 1, "agent": agent}
    row = apply(event, Finding, known, _raised_view, agent=agent, summary="reason")
    for twin in row.get("similar_list", ()) if not wants_json() else ():
        warn(f"It looks like {twin['id']} ({twin['state']}): {one_line(twin['title'], 200)}")


def _decision(decision: Literal["dismiss", "file", "resolve"], summary: str) -> None:
    @findings.rows_command(decision, f"findings {decision} f-k2q f-7ha", help=summary)
    @click.option("--reason", default="", help="Kept in the finding's history.")
    def decide(typed: tuple[str, ...], reason: str, with_group: bool = False) -> None:
        events = {
            found: FindingDecided(finding=found, decision=decision, reason=reason, with_group=with_group)
            for found in _ids(typed)
        }
        apply_each(events, Finding, _whole_view, summary="reason", as_list=len(typed) > 1)

    if decision != "file":
        click.option("--group", "with_group", is_flag=True, help="Apply it to the finding's whole group.")(
            decide
        )


_decision("dismiss", "Dismiss findings. Each stays dismissed unless it is seen as more severe.")
_decision("file", "File findings now, even if that exceeds the cap.")
_decision("resolve", "Mark findings as fixed. They reopen if they are reported again.")


@findings.rows_command(
    "merge", "findings merge f-7ha", "findings merge f-7ha f-k2q", metavar="FINDING... [INTO]"
)
def merge(typed: tuple[str, ...]) -> None:
    """Merge each FINDING into INTO. With one id, choose from the similar findings."""
    parts, into = _ids(typed[:-1] or typed), find(Finding, typed[-1])
    into = into if len(typed) > 1 else _chosen_twin(into)
    events = {part: FindingsMerged(finding=part, into=into.id) for part in parts}
    apply_each(events, Finding, _whole_view, summary="reason", as_list=len(typed) > 2)


def _chosen_twin(finding: Finding) -> Finding:
    with read() as record:
        twins = similar_to(record, finding)
    if not twins:
        raise Failure(f"no finding looks like {finding.id}: name the one to merge it into")
    for number, twin in enumerate(twins, 1):
        warn(f"{number}  {twin.id}  {twin.state}  {one_line(twin.title, 200)}")
    chosen: int = click.prompt("Merge it into", type=click.IntRange(1, len(twins)), err=True)
    return twins[chosen - 1]


@findings.rows_command("split", "findings list --state merged", "findings split f-7ha")
def split(typed: tuple[str, ...]) -> None:
    """Undo a merge, or take findings out of their group."""
    events = {found: FindingSplit(finding=found) for found in _ids(typed)}
    apply_each(events, Finding, _whole_view, summary="reason", as_list=len(typed) > 1)


def _ids(typed: tuple[str, ...]) -> list[str]:
    """All are looked up before any is acted on."""
    with read() as record:
        return [record.find(Finding, each).id for each in typed]


def _whole_view(record: Record, finding: Finding) -> View:
    return finding_view(record, whole_of(record, finding))


def _raised_view(record: Record, finding: Finding) -> View:
    whole = whole_of(record, finding)
    return finding_view(record, whole) | similar_view(record, whole)
