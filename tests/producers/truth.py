"""What the model server really sent."""

from tests.clis.model import total


def counts(replies):
    return {
        "turns": len(replies),
        "tool_calls": sum(len(reply.step.calls) for reply in replies),
        "tokens": total(reply.tokens for reply in replies)._asdict(),
    }
