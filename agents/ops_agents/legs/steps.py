"""What a leg does after a reply, and what its last reply means if nothing follows."""

from typing import Any, Literal, NamedTuple

from ops_agents.legs.reporter import Verdict
from ops_agents.replies import Reply
from ops_agents.replies.last_words import last_words
from ops_bus.endings import Evidence, Sign, decide
from ops_bus.formatting import format_duration

Action = Literal["tools", "done", "continue", "nudge", "stop"]

GO_ON = "Your last reply was not complete. Go on from where it ended, or say that you are done."


class Step(NamedTuple):
    """What to do next."""

    action: Action
    history: list[Any]  # The reply, safe to send back: no empty or partial blocks.
    message: str = ""  # To send as the user, after the results of any tools.
    reason: str = ""  # Why the reply was not a tool call or a whole answer, or why to stop.


def step_after(reply: Reply) -> Step:
    """For any reply but an empty one, whose step depends on those before it."""
    history = list(reply.history)
    if reply.kind in ("refused", "error"):
        return Step("stop", history, reason=last_words(reply)[1])
    if reply.kind == "tools":
        return Step("tools", history)
    if reply.is_answer:
        return Step("done", history)
    # A paused reply goes back unchanged. After any other, most models need a user's turn.
    return Step("continue", history, "" if reply.kind == "paused" else GO_ON, reply.cause)


def verdict_on_leaving(last: Reply | None, findings: int, spent_budget: float | None) -> Verdict:
    """For a leg that said neither `done` nor `handoff`. `spent_budget` is its budget, if that ran out."""
    seen: list[tuple[Sign, str]] = [last_words(last) if last else _without_turns(findings)]
    if spent_budget is not None and seen[0][0] == "unfinished":
        seen.append(
            ("out_of_time", f"Its budget of {format_duration(spent_budget)} ran out, with no handoff.")
        )
    ending = decide(Evidence(witness="own", sign=sign, reason=reason) for sign, reason in seen)
    return Verdict(ending.outcome, ending.reason)


def _without_turns(findings: int) -> tuple[Sign, str]:
    if findings:
        return "done", f"It reported {findings} finding{'s' * (findings > 1)}."
    return "unfinished", "It ended with no turn and no finding, without saying that it was done."
