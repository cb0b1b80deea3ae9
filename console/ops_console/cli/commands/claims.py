import json
from contextlib import suppress

import click

from ops_agents.legs.joining import joined
from ops_bus.events.claims import ClaimMade
from ops_bus.ids import claim_id
from ops_console.cli.access import admitted, read, write
from ops_console.cli.completion import ids_of
from ops_console.cli.options import WORDS, agent_option, examples, json_option, limit_option
from ops_console.cli.output import print_details, print_json, print_rows, say
from ops_console.queries.challenges import claim_details, claim_view
from ops_console.queries.views import View
from ops_console.rules.challenges.rows import Claim, ClaimValue

COLUMNS = ("id", "key", "value", "state", "review", "agent", "method", "counts")


@click.group("claims", invoke_without_command=True, epilog=examples("claims", "claims show k-2xd"))
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Figures that agents assert. Without a command, lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_claims, as_json=as_json)
    elif as_json:
        raise click.UsageError(f"put --json after `{context.invoked_subcommand}`")


@command.command("list", epilog=examples("claims list --json"))
@limit_option
@json_option
def list_claims(limit: int | None, as_json: bool) -> None:
    """List claims, newest first."""
    with read() as record:
        views = (claim_view(record, claim) for claim in record.rows(Claim, newest_first=True, limit=limit))
        print_rows(views, COLUMNS, as_json=as_json, empty="No claims.")


@command.command(epilog=examples("claims show k-2xd"))
@click.argument("typed", metavar="CLAIM", shell_complete=ids_of("claim"))
@json_option
def show(typed: str, as_json: bool) -> None:
    """Show a claim with its revisions, reviews and challenges."""
    with read() as record:
        details = claim_details(record, record.find(Claim, typed))
    print_details(details, as_json=as_json)


@command.command(
    context_settings={"ignore_unknown_options": True},  # A value may be negative.
    epilog=examples(
        'claims add visitors 412 --agent stats --method "access log" --counts "Distinct IPs, today"'
    ),
)
@click.argument("key", type=WORDS)
@click.argument("value")
@agent_option
@click.option("--method", type=WORDS, required=True, help="How the value was obtained.")
@click.option("--counts", type=WORDS, required=True, help="A sentence on what the number counts.")
@click.option("--scope", default="", envvar="OPS_SCOPE", help="Keys are shared within a scope.")
@json_option
def add(key: str, value: str, agent: str, method: str, counts: str, scope: str, as_json: bool) -> None:
    """Make a claim, or revise the one with this key and method."""
    inside = joined()
    run = inside.run if inside else ""
    event = admitted(
        ClaimMade(key=key, value=_typed(value), method=method, counts=counts, scope=scope, run=run)
    )
    view: View = {"id": claim_id(scope, event.key, event.method), "state": "queued"}
    if write(event, agent=agent):
        with read() as record:
            view = claim_view(record, record.find(Claim, view["id"]))
    if as_json:
        print_json(view)
    else:
        say(f"{view['id']}  {view['state']}")


def _typed(text: str) -> ClaimValue:
    with suppress(ValueError):
        if isinstance(value := json.loads(text), int | float) and abs(value) < 2**63:
            return value
    return text
