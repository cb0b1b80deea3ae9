"""What a leg tells the agent's loop: a Step to take, or that it has Halted."""

from typing import Any, Literal, NamedTuple

Action = Literal["tools", "done", "continue", "nudge", "stop"]


# A checkpoint that holds one names it by module, so it must stay here.
class Step(NamedTuple):
    """What to do next."""

    # `tools`: run the reply's tool calls. `continue`: call the model again. `nudge`: send `message`. `done`:
    # the reply is a whole answer. `stop`: it is a refusal or an error, or the run has ended.
    action: Action
    history: list[Any]  # The reply as its provider's messages, without empty or partial blocks.
    message: str = ""  # To send as the user, after the results of any tools.
    reason: str = ""  # Why the reply was not a tool call or a whole answer, or why to stop.


class Halted(Exception):
    """An adapter left its framework's loop, because the run has ended or the leg is out of time.

    It does not fail the run. Its text is the reason.
    """

    def __init__(self, reason: str, history: list[Any]) -> None:
        super().__init__(reason)
        # The conversation so far, in the framework's own messages, ready to resume from.
        self.history = history


def has_place_for_mail(step: Step) -> bool:
    """Whether the user speaks after it. Otherwise mail stays pending."""
    return step.action in ("tools", "nudge") or bool(step.message)
