from typing import get_args, get_type_hints

import click

from ops_bus.events.base import Event
from ops_bus.events.watch import IncidentAcknowledged, IncidentSilenced
from ops_console.cli.access import read, write
from ops_console.cli.completion import ids_of
from ops_console.cli.labelling import label_incident
from ops_console.cli.options import DURATION, examples, json_option, limit_option, state_option
from ops_console.cli.output import print_details, print_json, print_rows, say
from ops_console.queries.incidents import incident_details, incident_view
from ops_console.queries.needs import needs_you
from ops_console.queries.views import View
from ops_console.rules.incidents import Incident

COLUMNS = ("id", "kind", "state", "agent", "run", "label", "reason")

command = click.Group(
    "incidents",
    help="What went wrong with agents. An id may be cut short.",
    epilog=examples("incidents list --state open", "incidents ack i-4wg", "incidents label i-4wg real"),
)
command.add_command(label_incident)


@command.command("list", epilog=examples("incidents list", "incidents list --kind loop --json"))
@state_option(get_args(get_type_hints(Incident)["state"]))
@click.option("--kind", help="Only this kind, such as lost or loop.")
@limit_option
@json_option
def list_incidents(states: tuple[str, ...], kind: str | None, limit: int | None, as_json: bool) -> None:
    """List incidents, newest first."""
    with read() as record:
        found = [
            each
            for each in record.rows(Incident, state=states, newest_first=True)
            if kind in (None, each.kind)
        ]
        views = (incident_view(record, incident) for incident in found[:limit])
        print_rows(views, COLUMNS, as_json=as_json, empty="No incidents.")


@command.command(epilog=examples("incidents show i-4wg"))
@click.argument("typed", metavar="INCIDENT", shell_complete=ids_of("incident"))
@json_option
def show(typed: str, as_json: bool) -> None:
    """Show an incident with its evidence and history."""
    with read() as record:
        details = incident_details(record, record.find(Incident, typed))
    print_details(details, as_json=as_json)


@command.command(epilog=examples("incidents ack i-4wg", "incidents ack --all"))
@click.argument("typed", metavar="[INCIDENT]", required=False, shell_complete=ids_of("incident"))
@click.option("--all", "every", is_flag=True, help="Every incident that needs you.")
@json_option
def ack(typed: str | None, every: bool, as_json: bool) -> None:
    """Acknowledge an incident: no more notices, and it leaves the report."""
    if every == (typed is not None):
        raise click.UsageError("give either an INCIDENT or --all")
    with read() as record:
        if typed is None:
            ids = [each for need in needs_you(record) for each in need.incidents]
        else:
            ids = [record.find(Incident, typed).id]
    views = _applied({each: IncidentAcknowledged(incident=each) for each in ids})
    if every:
        print_rows(views, ("id", "state"), as_json=as_json, empty="No incident needs you.")
    else:
        _print(views[0], as_json)


@command.command(epilog=examples("incidents silence i-4wg --for 2h"))
@click.argument("typed", metavar="INCIDENT", shell_complete=ids_of("incident"))
@click.option("--for", "seconds", type=DURATION, default="1h", show_default=True, help="How long.")
@json_option
def silence(typed: str, seconds: float, as_json: bool) -> None:
    """Hold back an incident's notices for a time."""
    with read() as record:
        found = record.find(Incident, typed).id
    _print(_applied({found: IncidentSilenced(incident=found, seconds=float(seconds))})[0], as_json)


def _applied(by_incident: dict[str, Event]) -> list[View]:
    if by_incident and not write(*by_incident.values()):
        return [{"id": each, "state": "queued"} for each in by_incident]
    with read() as record:
        return [incident_view(record, record.find(Incident, each)) for each in by_incident]


def _print(view: View, as_json: bool) -> None:
    if as_json:
        print_json(view)
    else:
        say(f"{view['id']}  {view['state']}")
