"""`emit`: publishing events that are given as JSON Lines."""

from typing import BinaryIO

import click

from ops_bus.home import Home
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import NAME, examples
from ops_console.cli.output import print_json, warn


@click.command(
    "emit",
    epilog=examples(
        """emit --agent scout <<< '{"type": "finding", "title": "Checkout returns 500"}'""",
        "emit events.jsonl",
        "emit --schema",
    ),
)
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--agent", type=NAME, help='Who speaks. Otherwise a line\'s "agent" field, or OPS_AGENT.')
@click.option("--schema", is_flag=True, help="Print the JSON Schema of a line.")
def command(file: BinaryIO, agent: str | None, schema: bool) -> None:
    """Publish events given as JSON Lines, in FILE or on standard input.

    A bad line is named and skipped, and makes the exit status 2. The other lines are kept.
    """
    from ops_agents.adapters.json_lines import json_schema, numbered_lines
    from ops_console.publishing import Emitter, Publisher

    if schema:
        print_json(json_schema())
        return
    kept = skipped = 0
    with Publisher(Home.find()) as publisher:
        emitter = Emitter(publisher, agent)
        for number, line in numbered_lines(file):
            try:
                emitter.emit(line, number)
                kept += 1
            except ValueError as error:
                warn(f"{getattr(file, 'name', '<stdin>')}, line {number}: {error}")
                skipped += 1
        applied, refusals = publisher.result()
    if not applied and not refusals:
        warn(f"Queued: {publisher.client.trouble or 'no service on this host has applied the events yet'}")
    if skipped:
        raise BadInput("\n".join([*refusals, f"skipped {skipped:,} of {kept + skipped:,} lines"]))
    if refusals:
        raise Failure("\n".join(refusals))
