"""Tells an agent when its word in a challenge or a review was refused, since it did not wait to hear."""

from ops_bus.events import findings
from ops_bus.events.codec import tag_of
from ops_bus.subjects import Role
from ops_console.kernel import Sender, World, on_change
from ops_console.kernel.bookkeeping import Rejection
from ops_console.rules.inbox import send_message

_WORDS = {
    tag_of(findings.ChallengeRaised): "challenge",
    tag_of(findings.ChallengeAnswered): "answer to a challenge",
    tag_of(findings.ChallengePressed): "pressing of a challenge",
    tag_of(findings.DefenceAccepted): "acceptance of a defence",
    tag_of(findings.ReviewPassed): "pass of a review",
}


@on_change(Rejection)
def tell_sender(world: World, before: Rejection | None, rejection: Rejection) -> None:
    if rejection.type in _WORDS and (sender := Sender.of(rejection.subject)).role is Role.AGENT:
        text = f"Your {_WORDS[rejection.type]} was refused, and had no effect: {rejection.reason}"
        send_message(world, sender.name, "refusal", text, about=rejection.id)
