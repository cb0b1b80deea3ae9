"""A recorded reply as the turn that travels, and as the ending of its session."""

from ops_agents import replies
from ops_agents.intake import Intake
from ops_agents.replies.reply import judged
from ops_agents.transcripts.model import NO_ENDING, Ending, Reply
from ops_bus.events.turns import ReplyKind, Turn, Usage


def kind_of(reply: Reply) -> tuple[ReplyKind, str]:
    """Its kind, and the cause if it is empty."""
    if reply.calls:
        return "tools", ""
    verdict = judged(reply.stop, text=reply.text, thoughts=[reply.reasoning] if reply.reasoned else [])
    return verdict.kind, verdict.cause


def usage_of(reply: Reply) -> Usage | None:
    if reply.tokens is None:
        return None
    return Usage(
        tokens=reply.tokens, model=reply.model, message=reply.id, cache_write_1h=reply.cache_write_1h
    )


def turn_of(reply: Reply, intake: Intake, *, with_results: bool) -> Turn:
    calls = tuple(
        replies.Call(name, args, result if with_results else None, failed, at)
        for name, args, at, result, failed in reply.calls.values()
    )
    whole = replies.Reply(*kind_of(reply), reply.text, reply.reasoning, calls, usage_of(reply))
    return intake.turn(whole, at=reply.at, after_user=reply.after_user)


def ending_after(last: Reply) -> Ending:
    """How a session ends if nothing follows this reply, which is known to be whole."""
    match kind_of(last):
        case "text", _:
            return Ending("done", "Its last reply was a whole answer.")
        case "empty", cause:
            return Ending("silent_stop", f"Its last reply was empty ({cause}).")
        case "refused", _:
            return Ending("failed", "The model refused.")
    return NO_ENDING
