"""What a leg does after a reply, and what its last reply means if nothing follows."""

from typing import Any, Literal, NamedTuple

from ops_agents.legs.reporter import Verdict
from ops_agents.replies import Reply
from ops_bus.durations import spoken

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
        return Step("stop", history, reason=failure_of(reply).reason)
    if reply.kind == "tools":
        return Step("tools", history)
    if reply.is_answer:
        return Step("done", history)
    # A paused reply goes back unchanged. After any other, most models need a user's turn.
    return Step("continue", history, "" if reply.kind == "paused" else GO_ON, reply.cause)


def failure_of(reply: Reply) -> Verdict:
    if reply.kind == "refused":
        return Verdict("failed", "The model refused.")
    return Verdict("failed", f"The model's reply was an error: {reply.cause}")


def verdict_on_leaving(last: Reply | None, findings: int, spent_budget: float | None) -> Verdict:
    """For a leg that said neither `done` nor `handoff`. `spent_budget` is its budget, if that ran out."""
    if last and last.is_answer:
        return Verdict("done", "The last reply was a whole answer.")
    if not last and findings:
        return Verdict("done", f"It reported {findings} finding{'s' * (findings > 1)}.")
    if last and last.kind in ("refused", "error"):
        return failure_of(last)
    if spent_budget is not None:
        return Verdict("out_of_time", f"Its budget of {spoken(spent_budget)} ran out, with no handoff.")
    return Verdict("silent_stop", f"It ended {_after(last)}, without saying that it was done.")


def _after(last: Reply | None) -> str:
    if last is None:
        return "with no turn and no finding"
    if last.kind == "tools":
        return "after a tool call"
    return f"after an {'empty' if last.kind == 'empty' else 'unfinished'} reply ({last.cause})"
