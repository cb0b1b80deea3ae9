"""`tasks patterns`: work that keeps coming back."""

import time
from datetime import UTC, datetime

import click

from ops_bus.events.tasks import PatternDismissed
from ops_console.cli.access import read, write
from ops_console.cli.errors import Failure
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_rows, say
from ops_console.queries.patterns import OCCURRENCES, patterns_before
from ops_console.rules.tasks.editing import Proposal


@click.command(
    epilog=examples("tasks patterns", "tasks patterns --as-of 2026-08-20", "tasks patterns --dismiss p-x3f")
)
@click.option("--as-of", type=click.DateTime(["%Y-%m-%d"]), help="The 7 days before 00:00 UTC on this date.")
@click.option("--dismiss", metavar="ID", help="Never propose this pattern.")
@json_option
def patterns(as_of: datetime | None, dismiss: str | None, as_json: bool) -> None:
    """List recurring work.

    Similar subjects, and chains of sources, that came up three times or more in 7 days.
    """
    with read() as record, record.snapshot():
        until = as_of.replace(tzinfo=UTC).timestamp() if as_of else max(time.time(), record.clock().now + 1)
        found = patterns_before(record, until)
        states = {proposal.id: proposal.state for proposal in record.rows(Proposal)}
    if dismiss:
        _dismiss(dismiss, {*states, *(pattern.id for pattern in found)})
        return
    rows = [
        {
            "id": pattern.id,
            "count": pattern.occurrences,
            "kind": pattern.kind,
            "state": states.get(pattern.id, "new"),
            "pattern": pattern.title,
            "examples": pattern.examples,
        }
        for pattern in found
    ]
    empty = f"Nothing came up {OCCURRENCES} times in those 7 days."
    print_rows(rows, ["id", "count", "kind", "state", "pattern"], as_json=as_json, empty=empty)


def _dismiss(typed: str, known: set[str]) -> None:
    matching = [pattern for pattern in known if pattern.startswith(typed)]
    if len(matching) != 1:
        raise Failure(
            f"{len(matching)} patterns have an id that starts with {typed!r}; an old one needs its --as-of"
        )
    if write(PatternDismissed(pattern=matching[0])):
        say(f"{matching[0]} is dismissed for good.")
