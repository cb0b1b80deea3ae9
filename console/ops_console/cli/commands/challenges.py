"""`challenges` and `reviews`: how agents object to each other's findings and claims, or pass them."""

from typing import Literal

import click

from ops_bus.events.base import Event
from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    ChallengeRuled,
    DefenceAccepted,
    ReviewPassed,
)
from ops_bus.ids import challenge_id
from ops_console.cli.access import admitted, apply, find, read
from ops_console.cli.options import (
    NAME,
    WORDS,
    agent_option,
    examples,
    id_argument,
    ids_of,
    json_option,
    limit_option,
    state_option,
)
from ops_console.cli.output import print_details, print_rows
from ops_console.kernel.memory import R
from ops_console.queries.findings import challenge_details, challenge_view, review_view
from ops_console.queries.views import View, states_of
from ops_console.rules.challenges.rows import Challenge, Claim, Review
from ops_console.rules.findings.rows import Finding
from ops_console.store.errors import NotFound

COLUMNS = ("id", "state", "by", "author", "target", "question")

challenges = click.Group(
    "challenges",
    help="Agents' objections to each other's findings and claims. An id may be cut short.",
    epilog=examples("challenges list --state disputed", "challenges rule c-p3d --for author"),
)
challenger_option = click.option("--agent", type=NAME, envvar="OPS_AGENT", help="Default: the challenger.")


@challenges.command("list", epilog=examples("challenges list", "challenges list --state unanswered --json"))
@state_option(states_of(Challenge))
@limit_option
@json_option
def list_challenges(states: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """List challenges, newest first."""
    with read() as record:
        found = record.rows(Challenge, state=states, newest_first=True, limit=limit)
        print_rows(map(challenge_view, found), COLUMNS, as_json=as_json, empty="No challenges.")


@challenges.command(epilog=examples("challenges show c-p3d"))
@id_argument("challenge")
@json_option
def show(typed: str, as_json: bool) -> None:
    """Show a challenge and its thread."""
    print_details(challenge_details(find(Challenge, typed)), as_json=as_json)


@challenges.command(epilog=examples('challenges add f-k2q "Was that traffic a bot?" --agent infra'))
@click.argument("target", shell_complete=ids_of("finding", "claim"))
@click.argument("question", type=WORDS)
@agent_option
@json_option
def add(target: str, question: str, agent: str, as_json: bool) -> None:
    """Challenge another agent's finding or claim."""
    target = _full_id(Claim if target.startswith("k-") else Finding, target)
    event = admitted(ChallengeRaised(target=target, question=question))
    known = {"id": challenge_id(target, agent, event.question), "target": target, "by": agent}
    _apply(event, known, as_json, agent)


@challenges.command(epilog=examples('challenges answer c-p3d --agent shop --defend "I saw it in a browser."'))
@id_argument("challenge")
@agent_option
@click.option("--defend", metavar="TEXT", help="Stand by the statement, with this reason.")
@click.option("--concede", is_flag=True, help="Give it up.")
@json_option
def answer(typed: str, agent: str, defend: str | None, concede: bool, as_json: bool) -> None:
    """Answer as the author."""
    if concede == (defend is not None):
        raise click.UsageError("give either --defend TEXT or --concede")
    found = _full_id(Challenge, typed)
    event = admitted(ChallengeAnswered(challenge=found, text=defend or "", concede=concede))
    _apply(event, {"id": found}, as_json, agent)


@challenges.command(epilog=examples("challenges accept c-p3d --agent infra"))
@id_argument("challenge")
@challenger_option
@json_option
def accept(typed: str, agent: str | None, as_json: bool) -> None:
    """As the challenger, accept the defence and drop the challenge."""
    found = _full_id(Challenge, typed)
    _apply(DefenceAccepted(challenge=found), {"id": found}, as_json, agent or find(Challenge, typed).by)


@challenges.command(epilog=examples('challenges press c-p3d "From which address?" --agent infra'))
@id_argument("challenge")
@click.argument("text", default="The defence does not convince me.")
@challenger_option
@json_option
def press(typed: str, text: str, agent: str | None, as_json: bool) -> None:
    """As the challenger, press once more. After a second defence, this makes the challenge disputed."""
    found = _full_id(Challenge, typed)
    event = admitted(ChallengePressed(challenge=found, text=text))
    _apply(event, {"id": found}, as_json, agent or find(Challenge, typed).by)


@challenges.command(epilog=examples("challenges rule c-p3d --for challenger"))
@id_argument("challenge")
@click.option(
    "--for", "winner", type=click.Choice(["author", "challenger"], case_sensitive=False), required=True
)
@click.option("--reason", default="", help="Kept in the thread.")
@json_option
def rule(typed: str, winner: Literal["author", "challenger"], reason: str, as_json: bool) -> None:
    """Settle a challenge as the operator."""
    found = find(Challenge, typed).id
    _apply(ChallengeRuled(challenge=found, winner=winner, reason=reason), {"id": found}, as_json)


def _full_id(kind: type[R], typed: str) -> str:
    """An agent's host may have no record, so an id that is not found here is left to the rules."""
    try:
        return find(kind, typed).id
    except NotFound:
        if len(typed) < len(challenge_id("", "", "")):
            raise
        return typed


def _apply(event: Event, known: View, as_json: bool, agent: str | None = None) -> None:
    apply(event, Challenge, known, lambda _, row: challenge_view(row), agent=agent, as_json=as_json)


reviews = click.Group(
    "reviews",
    help="Cold reviews of findings and claims. A reviewer that objects uses `challenges add`.",
    epilog=examples("reviews list --state not_reviewed"),
)


@reviews.command("list", epilog=examples("reviews list --json"))
@state_option(states_of(Review))
@limit_option
@json_option
def list_reviews(states: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """List reviews, newest first."""
    with read() as record:
        views = map(review_view, record.rows(Review, state=states, newest_first=True, limit=limit))
        columns = ("id", "target", "reviewer", "state", "reason")
        print_rows(views, columns, as_json=as_json, empty="No reviews. Name a reviewer under [review].")


@reviews.command("pass", epilog=examples('reviews pass v-7qa2m4kd3x --checked "Ran the query again."'))
@id_argument("review")
@agent_option
@click.option("--checked", type=WORDS, required=True, help="What the reviewer ran.")
@json_option
def approve(typed: str, agent: str, checked: str, as_json: bool) -> None:
    """As the reviewer, say that the statement survived."""
    with read() as record:  # A host with only a sidecar has no record, so the rules judge the id.
        found = record.find(Review, typed).id if any(record.rows(Review, limit=1)) else typed
    event = admitted(ReviewPassed(review=found, checked=checked))
    apply(event, Review, {"id": found}, lambda _, review: review_view(review), agent=agent, as_json=as_json)
