from itertools import islice

import click

from ops_console.cli.access import read
from ops_console.cli.completion import ids_of
from ops_console.cli.labelling import label_fire
from ops_console.cli.options import examples, json_option, limit_option
from ops_console.cli.output import print_details, print_rows
from ops_console.queries.labels import target_fields
from ops_console.rules.labels import FIRE_OUTCOMES, Fire, Label

_COLUMNS = ("id", "at", "hook", "outcome", "label_rank", "label_producer", "trigger")


@click.group("fires", epilog=examples("fires list", "fires show h-7tk", "fires label h-7tk false_positive"))
def command() -> None:
    """The moments at which a hook warned or blocked an agent, and what came of each."""


@command.command("list", epilog=examples("fires list --hook read-the-notes --outcome unknown"))
@click.option("--hook", default="", help="Only the fires of this hook.")
@click.option("--outcome", type=click.Choice(FIRE_OUTCOMES, case_sensitive=False), help="Only this outcome.")
@limit_option
@json_option
def list_fires(hook: str, outcome: str | None, limit: int | None, as_json: bool) -> None:
    """List fires, oldest first."""
    with read() as record, record.snapshot():
        fires = record.rows(Fire, parent=hook, newest_first=True)
        rows = (target_fields(fire, record.get(Label, fire.id)) for fire in fires)
        chosen = list(islice((row for row in rows if outcome in (None, row["outcome"])), limit))[::-1]
    empty = "No fires. They come from `ops_agents.fire(...)`, or from `ops-console import fires.jsonl`."
    print_rows(chosen, _COLUMNS, as_json=as_json, empty="No such fires." if hook or outcome else empty)


@command.command(epilog=examples("fires show h-7tk"))
@click.argument("typed", metavar="ID", shell_complete=ids_of("fire"))
@json_option
def show(typed: str, as_json: bool) -> None:
    """Show one fire, its label and who gave it."""
    with read() as record:
        fire = record.find(Fire, typed)
        row = target_fields(fire, record.get(Label, fire.id))
    if not as_json:
        row = {name: value for name, value in row.items() if value is not None and name != "label"}
    print_details(row, as_json=as_json)


command.add_command(label_fire)
