"""`claims`: listing and making claims."""

import json
from contextlib import suppress

import click

from ops_agents.legs.joining import joined
from ops_bus.events.findings import ClaimMade
from ops_bus.ids import claim_id
from ops_console.cli.access import admitted, apply, read, view_of
from ops_console.cli.options import WORDS, agent_option, examples, id_argument, json_option, limit_option
from ops_console.cli.output import print_details, print_rows
from ops_console.queries.findings import claim_details, claim_view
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
@id_argument("claim")
@json_option
def show(typed: str, as_json: bool) -> None:
    """Show a claim with its revisions, reviews and challenges."""
    print_details(view_of(Claim, typed, claim_details), as_json=as_json)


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
        ClaimMade(key=key, value=_number_or_text(value), method=method, counts=counts, scope=scope, run=run)
    )
    known = {"id": claim_id(scope, event.key, event.method)}
    apply(event, Claim, known, claim_view, agent=agent, as_json=as_json)


def _number_or_text(text: str) -> ClaimValue:
    with suppress(ValueError):
        if isinstance(value := json.loads(text), int | float) and abs(value) < 2**63:
            return value
    return text
