"""What every framework's adapter does around a model call."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from ops_agents.legs.leg import Leg
from ops_agents.legs.mailbox import as_prompt
from ops_agents.legs.steps import Halted, has_place_for_mail
from ops_agents.replies.reply import NO_REPLY, Reply
from ops_bus.events.turns import Usage

M = TypeVar("M")

# In a row. A server with a word of its own for "stop" would be asked, and paid, without end.
_MOST_DOUBTFUL_REPLIES = 3


class TurnController(Generic[M]):
    """Applies a leg's decisions to a framework that keeps its own loop. `M` is its type of message."""

    def __init__(self, leg: Leg, as_user: Callable[[str], M]) -> None:
        self._leg = leg
        self._as_user = as_user
        self._pending_text = ""
        self._has_place_for_mail = False
        self._doubtful = 0  # Replies that had text and were no whole answer.

    def before_model(self, history: Sequence[M]) -> list[M]:
        """The messages to add to `history`. Raises Halted if there is to be no further turn."""
        added = self.take_messages()
        if not self._leg.has_time():
            raise Halted(self._leg._why_halted, [*history, *added])
        return added

    def after_model(self, reply: Reply, history: Sequence[M]) -> bool:
        """Whether the model must be asked again, though it called no tool. `history` is without `reply`."""
        step = self._leg._record(reply)
        # A last answer still reaches the caller, and refusals and errors are the framework's to raise.
        if step.action == "stop" and reply.kind in ("tools", "empty", "paused"):
            raise Halted(step.reason, list(history))
        self._doubtful = self._doubtful + 1 if reply.kind == "text" and step.action == "continue" else 0
        if self._doubtful >= _MOST_DOUBTFUL_REPLIES:
            return False
        self._pending_text = as_prompt(self._pending_text, step.message)
        self._has_place_for_mail |= has_place_for_mail(step)
        return step.action in ("nudge", "continue")

    def take_messages(self) -> list[M]:
        """Mail is taken only now: a framework may end, as after a streamed answer, without coming here."""
        text = self._leg._with_mail(self._pending_text) if self._has_place_for_mail else self._pending_text
        self._pending_text, self._has_place_for_mail = "", False
        return [self._as_user(text)] if text else []

    def finished(self) -> None:
        """The framework has its output, which may be a tool's result."""
        self._leg._take_tools_as_answer()


def report_usage(leg: Leg, usage: Usage | None) -> None:
    """For a model call that is no turn of the leg's conversation, as that of an agent used as a tool."""
    if usage and usage.tokens.total:
        leg._reporter.turn(Reply("paused", NO_REPLY, usage=usage))
