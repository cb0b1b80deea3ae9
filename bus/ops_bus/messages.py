"""What travels from the service to an agent: its inbox, and answers to its questions."""

from typing import Any, Literal

import msgspec

from ops_bus.value import Value

MessageKind = Literal["nudge", "stop", "wrap_up", "challenge", "answer", "review", "refusal"]


class Message(Value):
    """An item in an agent's inbox. It is pending until the agent takes it, or it expires."""

    id: str  # Its id.
    # `nudge`, `stop`, `wrap_up` (one last turn at a spend limit), `challenge`, `answer`, `review` or
    # `refusal`.
    kind: MessageKind
    text: str  # The words for the model.
    run: str = ""  # The run that it is for, or empty for any.
    leg: int = 0  # The leg that it is for, or 0 for any.
    about: str = ""  # The id of a challenge, finding or claim.

    def is_for(self, run: str, leg: int) -> bool:
        return self.run in ("", run) and self.leg in (0, leg)


class Inbox(Value):
    """Every pending message of one agent. Sent on each change and each tick, and on the question `inbox`."""

    messages: tuple[Message, ...] = ()

    def within(self, limit: int) -> "Inbox":
        """The first messages that fit so many bytes, also as an `Answer`. The rest follow later."""
        inbox = self
        while inbox.messages and len(msgspec.msgpack.encode(Answer(value=inbox))) > limit:
            inbox = Inbox(messages=inbox.messages[:-1])
        return inbox


class Question(Value):
    """A request to the service. The rule that answers `topic` gets the `args`."""

    topic: str
    args: dict[str, Any] = {}


class Answer(Value):
    """The service's reply to a Question: a value, or why it was refused."""

    value: Any = None
    error: str = ""
