"""`incidents` and `fires`: what detectors and hooks raised, and labelling it by hand."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import click

from ops_bus.events.watch import IncidentAcknowledged, IncidentSilenced
from ops_console.cli.access import apply, find, read, view_of, write
from ops_console.cli.options import (
    DURATION,
    Parsed,
    examples,
    id_argument,
    ids_of,
    json_option,
    limit_option,
    state_option,
)
from ops_console.cli.output import print_details, print_json, print_rows, say
from ops_console.kernel import Row
from ops_console.queries.incidents import incident_details, incident_view, label_fields, target_fields
from ops_console.queries.views import View, states_of
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import FIRE_OUTCOMES, INCIDENT_VERDICTS, Fire, Label, by_hand
from ops_console.store.record import Record

INCIDENT_COLUMNS = ("id", "kind", "state", "agent", "run", "label", "reason")
FIRE_COLUMNS = ("id", "at", "hook", "outcome", "label_rank", "label_producer", "trigger")

incidents = click.Group(
    "incidents",
    help="What went wrong with agents. An id may be cut short.",
    epilog=examples("incidents list --state open", "incidents ack i-4wg", "incidents label i-4wg real"),
)


@incidents.command("list", epilog=examples("incidents list", "incidents list --kind loop --json"))
@state_option(states_of(Incident))
@click.option("--kind", help="Only this kind, such as lost or loop.")
@limit_option
@json_option
def list_incidents(states: tuple[str, ...], kind: str | None, limit: int | None, as_json: bool) -> None:
    """List incidents, newest first."""
    with read() as record:
        found = record.rows(Incident, state=states, newest_first=True)
        views = (incident_view(record, each) for each in found if kind in (None, each.kind))
        print_rows(islice(views, limit), INCIDENT_COLUMNS, as_json=as_json, empty="No incidents.")


@incidents.command("show", epilog=examples("incidents show i-4wg"))
@id_argument("incident")
@json_option
def show_incident(typed: str, as_json: bool) -> None:
    """Show an incident with its evidence and history."""
    print_details(view_of(Incident, typed, incident_details), as_json=as_json)


@incidents.command(epilog=examples("incidents ack i-4wg", "incidents ack --all"))
@click.argument("typed", metavar="[INCIDENT]", required=False, shell_complete=ids_of("incident"))
@click.option("--all", "every", is_flag=True, help="Every incident that needs you.")
@json_option
def ack(typed: str | None, every: bool, as_json: bool) -> None:
    """Acknowledge an incident: no more notices, and it leaves the report."""
    from ops_console.queries.needs import needs_you  # It imports every rule.

    if every == (typed is not None):
        raise click.UsageError("give either an INCIDENT or --all")
    if typed is not None:
        found = find(Incident, typed).id
        apply(IncidentAcknowledged(incident=found), Incident, {"id": found}, incident_view, as_json=as_json)
        return
    with read() as record:
        ids = [each for need in needs_you(record) for each in need.incidents]
    views: list[View] = [{"id": each, "state": "queued"} for each in ids]
    if ids and write(*(IncidentAcknowledged(incident=each) for each in ids)):
        with read() as record:
            views = [incident_view(record, record.find(Incident, each)) for each in ids]
    print_rows(views, ("id", "state"), as_json=as_json, empty="No incident needs you.")


@incidents.command(epilog=examples("incidents silence i-4wg --for 2h"))
@id_argument("incident")
@click.option("--for", "seconds", type=DURATION, default="1h", show_default=True, help="How long.")
@json_option
def silence(typed: str, seconds: float, as_json: bool) -> None:
    """Hold back an incident's notices for a time."""
    event = IncidentSilenced(incident=find(Incident, typed).id, seconds=float(seconds))
    apply(event, Incident, {"id": event.incident}, incident_view, as_json=as_json)


@click.group(epilog=examples("fires list", "fires show h-7tk", "fires label h-7tk false_positive"))
def fires() -> None:
    """The moments at which a hook warned or blocked an agent, and what came of each."""


@fires.command("list", epilog=examples("fires list --hook read-the-notes --outcome unknown"))
@click.option("--hook", default="", help="Only the fires of this hook.")
@click.option("--outcome", type=click.Choice(FIRE_OUTCOMES, case_sensitive=False), help="Only this outcome.")
@limit_option
@json_option
def list_fires(hook: str, outcome: str | None, limit: int | None, as_json: bool) -> None:
    """List fires, oldest first."""
    with read() as record, record.snapshot():
        found = record.rows(Fire, parent=hook, newest_first=True)
        rows = (_fire_view(record, fire) for fire in found)
        chosen = list(islice((row for row in rows if outcome in (None, row["outcome"])), limit))[::-1]
    empty = "No fires. They come from `ops_agents.fire(...)`, or from `ops-console import fires.jsonl`."
    print_rows(chosen, FIRE_COLUMNS, as_json=as_json, empty="No such fires." if hook or outcome else empty)


@fires.command("show", epilog=examples("fires show h-7tk"))
@id_argument("fire", "ID")
@json_option
def show_fire(typed: str, as_json: bool) -> None:
    """Show one fire, its label and who gave it."""
    row = view_of(Fire, typed, _fire_view)
    if not as_json:
        row = {name: value for name, value in row.items() if value is not None and name != "label"}
    print_details(row, as_json=as_json)


def _fire_view(record: Record, fire: Fire) -> View:
    return target_fields(fire, record.get(Label, fire.id))


def _label_command(kind: type[Row], values: Sequence[str], example: str) -> click.Command:
    def spelled(typed: str) -> str:
        if (value := typed.lower().replace("-", "_").replace(" ", "_")) not in values:
            raise ValueError(f"{typed!r} is not one of {', '.join(values)}")
        return value

    @click.command(
        "label",
        short_help="Give a verdict by hand.",
        help=f"Give a verdict by hand, which no labeller can overwrite. VALUE is one of {', '.join(values)}.",
        epilog=examples(example),
    )
    @id_argument(kind.table, "ID")
    @click.argument(
        "value",
        type=Parsed("value", spelled),
        shell_complete=lambda _, __, typed: [value for value in values if value.startswith(typed)],
    )
    @click.option("--reason", default="", help="Why, for whoever reads it later.")
    @json_option
    def label(typed: str, value: Any, reason: str, as_json: bool) -> None:
        target = find(kind, typed).id
        applied = write(by_hand(target, value, reason))
        if as_json:
            with read() as record:
                print_json({"id": target, **label_fields(record.get(Label, target)), "queued": not applied})
        elif applied:
            say(f"Labelled {kind.table} {target} {value}.")

    return label


incidents.add_command(_label_command(Incident, INCIDENT_VERDICTS, "incidents label i-4hq real"))
fires.add_command(_label_command(Fire, FIRE_OUTCOMES, "fires label h-7tk error_prevented"))
