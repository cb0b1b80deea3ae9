"""`incidents` and `fires`: what detectors and hooks raised, and labelling it by hand."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import click

from ops_bus.events.watch import IncidentAcknowledged, IncidentSilenced, IncidentUnacknowledged
from ops_console.cli.access import apply, apply_each, find, read, view_of, warn_if_stale, write
from ops_console.cli.options import (
    DURATION,
    Group,
    Parsed,
    group,
    ids_of,
    one_of,
    since_option,
    state_option,
    wants_json,
)
from ops_console.cli.output import print_details, print_rows, say, say_json, warn
from ops_console.kernel import Row
from ops_console.queries.incidents import incident_details, incident_view, label_fields, target_view
from ops_console.queries.views import states_of
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import FIRE_OUTCOMES, INCIDENT_VERDICTS, Fire, Label, by_hand

INCIDENT_COLUMNS = ("id", "raised_at", "kind", "state", "agent", "run", "label", "reason")
FIRE_COLUMNS = ("id", "at", "hook", "outcome", "label_rank", "label_producer", "trigger")


@group("incidents", "incidents list --state open", "incidents ack i-4wg", "incidents label i-4wg real")
def incidents() -> None:
    """What went wrong with agents, or with the watch."""


@incidents.list_command("incidents list", "incidents list --kind loop --since 7d --json")
@state_option(states_of(Incident))
@click.option("--kind", help="Only this kind, such as lost or loop.")
@since_option
def list_incidents(states: tuple[str, ...], kind: str | None, since: float | None, limit: int | None) -> None:
    """List incidents, newest first.

    In JSON, recovered_at is when a later run of the job ended well, and label_by is the person who labelled
    it.
    """
    warn_if_stale()
    with read() as record:
        found = record.rows(Incident, state=states, newest_first=True)
        # One that began earlier may have happened again since.
        chosen = (
            each for each in found if kind in (None, each.kind) and max(each.at, each.last_at) >= (since or 0)
        )
        views = (incident_view(record, each) for each in chosen)
        print_rows(islice(views, limit), INCIDENT_COLUMNS, empty="No incidents.")


@incidents.row_command("show", "incidents show i-4wg")
def show_incident(typed: str) -> None:
    """Show an incident with its evidence and history."""
    print_details(view_of(Incident, typed, incident_details))


@incidents.subcommand("ack", "incidents ack i-4wg i-7tk", "incidents ack --all")
@click.argument("typed", metavar="[INCIDENT]...", nargs=-1, shell_complete=ids_of("incident"))
@click.option("--all", "every", is_flag=True, help="Every incident that needs you.")
@click.option(
    "--line", "with_line", is_flag=True, help="Also the incidents that share its line under Needs you."
)
def ack(typed: tuple[str, ...], every: bool, with_line: bool) -> None:
    """Acknowledge incidents, so that they no longer need you or send notices."""
    from ops_console.queries.needs import needs_you  # It imports every rule.

    if every == bool(typed):
        raise click.UsageError("give either INCIDENT... or --all")
    with read() as record:
        named, lines = _ids(typed), [need.incidents for need in needs_you(record)]
    rest = [each for line in lines if every or set(line) & set(named) for each in line if each not in named]
    if not (ids := named + rest if every or with_line else named):
        print_rows([], ("id", "state"), empty="No incident needs you.")
        return
    events = {each: IncidentAcknowledged(incident=each) for each in ids}
    apply_each(events, Incident, incident_view, as_list=with_line or len(typed) != 1)
    with read() as record:
        if left := [each for each in rest if each not in ids and record.find(Incident, each).is_open]:
            warn(f"{len(left):,} more of that cause need you: `ops-console incidents ack {left[0]} --line`.")


@incidents.rows_command("unack", "incidents unack i-4wg i-7tk")
def unack(typed: tuple[str, ...]) -> None:
    """Take acknowledgements back, so that the incidents need you again."""
    events = {each: IncidentUnacknowledged(incident=each) for each in _ids(typed)}
    apply_each(events, Incident, incident_view, as_list=len(typed) > 1)


def _ids(typed: Sequence[str]) -> list[str]:
    with read() as record:
        return [record.find(Incident, each).id for each in typed]


@incidents.row_command("silence", "incidents silence i-4wg --for 2h")
@click.option("--for", "seconds", type=DURATION, default="1h", show_default=True, help="How long.")
def silence(typed: str, seconds: float) -> None:
    """Hide an incident for a time, with all others of its cause and scope."""
    event = IncidentSilenced(incident=find(Incident, typed).id, seconds=float(seconds))
    apply(event, Incident, {"id": event.incident}, incident_view)


@group("fires", "fires list", "fires show h-7tk", "fires label h-7tk false_positive")
def fires() -> None:
    """The times that your hooks warned or blocked an agent."""


@fires.list_command("fires list --hook read-the-notes --outcome unknown")
@click.option("--hook", default="", help="Only the fires of this hook.")
@click.option("--outcome", type=one_of(FIRE_OUTCOMES), help="Only this outcome.")
def list_fires(hook: str, outcome: str | None, limit: int | None) -> None:
    """List fires, oldest first."""
    with read() as record, record.snapshot():
        found = record.rows(Fire, parent=hook, newest_first=True)
        rows = (target_view(record, fire) for fire in found)
        chosen = list(islice((row for row in rows if outcome in (None, row["outcome"])), limit))[::-1]
    empty = "No fires. They come from `ops_agents.fire(...)`, or from `ops-console import fires.jsonl`."
    print_rows(chosen, FIRE_COLUMNS, empty="No such fires." if hook or outcome else empty)


@fires.row_command("show", "fires show h-7tk", metavar="ID")
def show_fire(typed: str) -> None:
    """Show one fire, its label and who gave it."""
    row = view_of(Fire, typed, target_view)
    if not wants_json():
        row = {name: value for name, value in row.items() if value is not None and name != "label"}
    print_details(row)


def _add_label_command(parent: Group, kind: type[Row], values: Sequence[str], example: str) -> None:
    def spelled(typed: str) -> str:
        if (value := typed.lower().replace("-", "_").replace(" ", "_")) not in values:
            raise ValueError(f"{typed!r} is not one of {', '.join(values)}")
        return value

    @parent.row_command(
        "label",
        example,
        metavar="ID",
        short_help="Give a verdict by hand.",
        help=f"Give a verdict by hand, which no labeller can overwrite. VALUE is one of {', '.join(values)}.",
    )
    @click.argument(
        "value",
        type=Parsed("value", spelled),
        shell_complete=lambda _, __, typed: [value for value in values if value.startswith(typed)],
    )
    @click.option("--reason", default="", help="Why, for whoever reads it later.")
    def label(typed: str, value: Any, reason: str) -> None:
        target = find(kind, typed).id
        applied = write(by_hand(target, value, reason))
        with read() as record:
            say_json({"id": target, **label_fields(record.get(Label, target)), "queued": not applied})
        if applied:
            say(f"Labelled {kind.table} {target} {value}.")


_add_label_command(incidents, Incident, INCIDENT_VERDICTS, "incidents label i-4hq real")
_add_label_command(fires, Fire, FIRE_OUTCOMES, "fires label h-7tk error_prevented")
