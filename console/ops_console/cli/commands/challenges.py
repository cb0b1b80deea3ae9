"""`challenges`, `reviews` and `claims`: what agents assert, and how others object to it or pass it."""

import json
from contextlib import suppress
from typing import Literal

import click

from ops_agents.legs.joining import joined
from ops_bus.events.base import Event
from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    ChallengeRuled,
    ClaimMade,
    DefenceAccepted,
    ReviewPassed,
)
from ops_bus.ids import challenge_id, claim_id
from ops_console.cli.access import admitted, apply, apply_each, find, read, view_of
from ops_console.cli.options import (
    NAME,
    WORDS,
    agent_option,
    group,
    ids_of,
    json_option,
    one_of,
    scope_option,
    state_option,
    wants_json,
)
from ops_console.cli.output import print_details, print_rows
from ops_console.kernel.memory import R
from ops_console.queries.challenges import (
    challenge_details,
    challenge_view,
    claim_details,
    claim_view,
    review_view,
)
from ops_console.queries.views import View, states_of
from ops_console.rules.challenges.rows import Challenge, Claim, ClaimValue, Review
from ops_console.rules.findings.rows import Finding
from ops_console.store.errors import NotFound

challenger_option = click.option(
    "--agent", type=NAME, envvar="OPS_AGENT", help="The agent to act as, if not the challenger."
)


@group("challenges", "challenges list --state disputed", "challenges rule c-p3d --for author")
def challenges() -> None:
    """Agents' objections to each other's findings and claims."""


@challenges.list_command("challenges list", "challenges list --state unanswered --json")
@state_option(states_of(Challenge))
def list_challenges(states: tuple[str, ...], limit: int | None) -> None:
    """List challenges, newest first."""
    with read() as record:
        found = record.rows(Challenge, state=states, newest_first=True, limit=limit)
        columns = ("id", "state", "by", "author", "target", "question")
        print_rows(map(challenge_view, found), columns, empty="No challenges.")


@challenges.row_command("show", "challenges show c-p3d")
def show(typed: str) -> None:
    """Show a challenge and its thread."""
    print_details(challenge_details(find(Challenge, typed)))


@challenges.subcommand("add", 'challenges add f-k2q "Was that traffic a bot?" --agent infra')
@click.argument("target", shell_complete=ids_of("finding", "claim"))
@click.argument("question", type=WORDS)
@agent_option
def add(target: str, question: str, agent: str) -> None:
    """Challenge another agent's finding or claim."""
    target = _full_id(Claim if target.startswith("k-") else Finding, target)
    event = admitted(ChallengeRaised(target=target, question=question))
    known = {"id": challenge_id(target, agent, event.question), "target": target, "by": agent}
    _apply(event, known, agent)


@challenges.row_command("answer", 'challenges answer c-p3d --agent shop --defend "I saw it in a browser."')
@agent_option
@click.option("--defend", metavar="TEXT", help="Defend the finding or claim, with this reason.")
@click.option("--concede", is_flag=True, help="Admit that the challenge is right.")
def answer(typed: str, agent: str, defend: str | None, concede: bool) -> None:
    """Answer as the author."""
    if concede == (defend is not None):
        raise click.UsageError("give either --defend TEXT or --concede")
    found = _full_id(Challenge, typed)
    event = admitted(ChallengeAnswered(challenge=found, text=defend or "", concede=concede))
    _apply(event, {"id": found}, agent)


@challenges.row_command("accept", "challenges accept c-p3d --agent infra")
@challenger_option
def accept(typed: str, agent: str | None) -> None:
    """As the challenger, accept the defence and drop the challenge."""
    found = _full_id(Challenge, typed)
    _apply(DefenceAccepted(challenge=found), {"id": found}, agent or find(Challenge, typed).by)


@challenges.row_command("press", 'challenges press c-p3d "From which address?" --agent infra')
@click.argument("text", default="The defence does not convince me.")
@challenger_option
def press(typed: str, text: str, agent: str | None) -> None:
    """As the challenger, reject the defence. After a second defence, the challenge becomes disputed."""
    found = _full_id(Challenge, typed)
    event = admitted(ChallengePressed(challenge=found, text=text))
    _apply(event, {"id": found}, agent or find(Challenge, typed).by)


@challenges.rows_command("rule", "challenges rule c-p3d --for challenger")
@click.option("--for", "winner", type=one_of(["author", "challenger"]), required=True, help="Who is right.")
@click.option("--reason", default="", help="Kept in the thread.")
def rule(typed: tuple[str, ...], winner: Literal["author", "challenger"], reason: str) -> None:
    """Settle challenges yourself."""
    found = [find(Challenge, each).id for each in typed]
    events = {each: ChallengeRuled(challenge=each, winner=winner, reason=reason) for each in found}
    apply_each(events, Challenge, lambda _, row: challenge_view(row), as_list=len(typed) > 1)


def _full_id(kind: type[R], typed: str) -> str:
    """An agent's host may have no record, so an id that is not found here is left to the rules."""
    try:
        return find(kind, typed).id
    except NotFound:
        if len(typed) < len(challenge_id("", "", "")):
            raise
        return typed


def _apply(event: Event, known: View, agent: str | None = None) -> None:
    apply(event, Challenge, known, lambda _, row: challenge_view(row), agent=agent)


@group("reviews", "reviews list --state not_reviewed")
def reviews() -> None:
    """Reviews of findings and claims by another agent. A reviewer that objects uses `challenges add`."""


@reviews.list_command("reviews list --json")
@state_option(states_of(Review))
def list_reviews(states: tuple[str, ...], limit: int | None) -> None:
    """List reviews, newest first."""
    with read() as record:
        views = map(review_view, record.rows(Review, state=states, newest_first=True, limit=limit))
        columns = ("id", "target", "reviewer", "state", "reason")
        print_rows(views, columns, empty="No reviews. Name a reviewer under [review].")


@reviews.row_command("pass", 'reviews pass v-7qa2m4kd3x --checked "Ran the query again."')
@agent_option
@click.option("--checked", type=WORDS, required=True, help="What the reviewer ran.")
def approve(typed: str, agent: str, checked: str) -> None:
    """As the reviewer, say that the finding or claim survived your checks."""
    with read() as record:  # A host with only a sidecar has no record, so the rules judge the id.
        found = record.find(Review, typed).id if any(record.rows(Review, limit=1)) else typed
    run = inside.run if (inside := joined()) and inside.agent == agent else ""
    event = admitted(ReviewPassed(review=found, checked=checked, run=run))
    apply(event, Review, {"id": found}, lambda _, review: review_view(review), agent=agent)


@group("claims", "claims", "claims show k-2xd", invoke_without_command=True)
@json_option
@click.pass_context
def claims(context: click.Context) -> None:
    """Figures that agents assert. Without a command, lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_claims)
    elif wants_json():
        raise click.UsageError(f"put --json after `{context.invoked_subcommand}`")


@claims.list_command("claims list --json")
def list_claims(limit: int | None) -> None:
    """List claims, newest first."""
    with read() as record:
        views = (claim_view(record, claim) for claim in record.rows(Claim, newest_first=True, limit=limit))
        columns = ("id", "key", "value", "state", "review", "agent", "method", "counts")
        print_rows(views, columns, empty="No claims.")


@claims.row_command("show", "claims show k-2xd")
def show_claim(typed: str) -> None:
    """Show a claim with its revisions, reviews and challenges."""
    print_details(view_of(Claim, typed, claim_details))


@claims.subcommand(
    "add",
    'claims add visitors 412 --agent stats --method "access log" --counts "Distinct IPs, today"',
    context_settings={"ignore_unknown_options": True},  # A value may be negative.
)
@click.argument("key", type=WORDS)
@click.argument("value")
@agent_option
@click.option("--method", type=WORDS, required=True, help="How the value was obtained.")
@click.option("--counts", type=WORDS, required=True, help="A sentence on what the number counts.")
@scope_option
def add_claim(key: str, value: str, agent: str, method: str, counts: str, scope: str) -> None:
    """Make a claim, or revise the one with this key and method."""
    run = inside.run if (inside := joined()) else ""
    event = admitted(
        ClaimMade(key=key, value=_number_or_text(value), method=method, counts=counts, scope=scope, run=run)
    )
    known = {"id": claim_id(event.scope, event.key, event.method)}
    apply(event, Claim, known, claim_view, agent=agent)


def _number_or_text(text: str) -> ClaimValue:
    """A number only if it is then shown as it was typed: 3.10 may be a version."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, int | float) and abs(value) < 2**63 and json.dumps(value) == text:
            return value
    return text
