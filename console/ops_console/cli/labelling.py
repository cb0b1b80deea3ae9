"""`incidents label` and `fires label`."""

from collections.abc import Sequence
from typing import Any

import click

from ops_console.cli.access import read, write
from ops_console.cli.completion import ids_of
from ops_console.cli.options import Parsed, examples, json_option
from ops_console.cli.output import print_json, say
from ops_console.kernel import Row
from ops_console.queries.labels import label_fields
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import FIRE_OUTCOMES, INCIDENT_VERDICTS, Fire, Label, by_hand

__all__ = ["label_fields", "label_fire", "label_incident"]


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
    @click.argument("typed", metavar="ID", shell_complete=ids_of(kind.table))
    @click.argument(
        "value",
        type=Parsed("value", spelled),
        shell_complete=lambda _, __, typed: [value for value in values if value.startswith(typed)],
    )
    @click.option("--reason", default="", help="Why, for whoever reads it later.")
    @json_option
    def label(typed: str, value: Any, reason: str, as_json: bool) -> None:
        with read() as record:
            target = record.find(kind, typed).id
        applied = write(by_hand(target, value, reason))
        if as_json:
            with read() as record:
                print_json({"id": target, **label_fields(record.get(Label, target)), "queued": not applied})
        elif applied:
            say(f"Labelled {kind.table} {target} {value}.")

    return label


label_incident = _label_command(Incident, INCIDENT_VERDICTS, "incidents label i-4hq real")
label_fire = _label_command(Fire, FIRE_OUTCOMES, "fires label h-7tk error_prevented")
