"""What an agent's loop does after a reply."""

from typing import Any, Literal, NamedTuple

from ops_agents.replies.reply import Reply, last_words

Action = Literal["tools", "done", "continue", "nudge", "stop"]

GO_ON = "Your last reply was not complete. Go on from where it ended, or say that you are done."


# A checkpoint that holds one names it by module, so it must stay here.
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
