from typing import get_args, get_type_hints

import click

from ops_bus.events.challenges import ReviewPassed
from ops_console.cli.access import admitted, read, write
from ops_console.cli.completion import ids_of
from ops_console.cli.options import WORDS, agent_option, examples, json_option, limit_option, state_option
from ops_console.cli.output import print_json, print_rows, say
from ops_console.queries.challenges import review_view
from ops_console.queries.views import View
from ops_console.rules.challenges.rows import Review

command = click.Group(
    "reviews",
    help="Cold reviews of findings and claims. A reviewer that objects uses `challenges add`.",
    epilog=examples("reviews list --state not_reviewed"),
)


@command.command("list", epilog=examples("reviews list --json"))
@state_option(get_args(get_type_hints(Review)["state"]))
@limit_option
@json_option
def list_reviews(states: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """List reviews, newest first."""
    with read() as record:
        views = map(review_view, record.rows(Review, state=states, newest_first=True, limit=limit))
        columns = ("id", "target", "reviewer", "state", "reason")
        print_rows(views, columns, as_json=as_json, empty="No reviews. Name a reviewer under [review].")


@command.command("pass", epilog=examples('reviews pass v-7qa2m4kd3x --checked "Ran the query again."'))
@click.argument("typed", metavar="REVIEW", shell_complete=ids_of("review"))
@agent_option
@click.option("--checked", type=WORDS, required=True, help="What the reviewer ran.")
@json_option
def approve(typed: str, agent: str, checked: str, as_json: bool) -> None:
    """As the reviewer, say that the statement survived."""
    view: View = {"id": _full_id(typed), "state": "queued"}
    if write(admitted(ReviewPassed(review=view["id"], checked=checked)), agent=agent):
        with read() as record:
            view = review_view(record.find(Review, view["id"]))
    if as_json:
        print_json(view)
    else:
        say(f"{view['id']}  {view['state']}")


def _full_id(typed: str) -> str:
    """A host with only a sidecar has no record, so the service is left to judge the id."""
    with read() as record:
        return record.find(Review, typed).id if any(record.rows(Review, limit=1)) else typed
