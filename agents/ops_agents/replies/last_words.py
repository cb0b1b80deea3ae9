"""What a reply shows of its leg's ending, if nothing follows it."""

from ops_agents.replies.reply import Reply
from ops_agents.silence import adjective_for
from ops_bus.endings import Sign


def last_words(reply: Reply) -> tuple[Sign, str]:
    """The sign, and a sentence that says so."""
    if reply.is_answer:
        return "done", "Its last reply was a whole answer."
    if reply.kind == "refused":
        return "failed", "The model refused."
    if reply.kind == "error":
        return "failed", f"The model's reply was an error: {reply.cause}"
    if reply.kind == "tools":
        return "unfinished", "It ended after a tool call, without saying that it was done."
    adjective = adjective_for(reply.cause) if reply.kind == "empty" else "unfinished"
    return "unfinished", f"Its last reply was {adjective} ({reply.cause})."
