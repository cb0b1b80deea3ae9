"""The part of an agent's inbox that is meant for one leg."""

import time
from collections.abc import Iterable

from ops_agents.legs.context import Connection, answer_to
from ops_agents.legs.joining import LegIdentity
from ops_bus.events.runs import MessageReceived, MessageReturned
from ops_bus.masking import mask_id
from ops_bus.messages import Message, MessageKind


class Mailbox:
    """Hands each message for the leg `reader` out once, and acknowledges it."""

    def __init__(self, connection: Connection, reader: LegIdentity, taken: Iterable[str] = ()) -> None:
        self._connection = connection
        self.reader = reader
        # The service goes on listing a message until it has seen the acknowledgement.
        self._taken = set(taken)
        self._caught_up = False

    def catch_up(self, timeout: float) -> None:
        """Wait for the inbox that a new connection asks for, so a stop or challenge meets the first turn."""
        if self._caught_up:
            return
        give_up = time.monotonic() + timeout
        answer = answer_to(self._connection, "inbox", timeout)
        self._caught_up = answer is not None
        while answer and not self._connection.inbox() and time.monotonic() < give_up:
            time.sleep(0.002)

    def pending(self, *kinds: MessageKind) -> list[Message]:
        """Messages of these kinds, or of any kind."""
        return [
            message
            for message in self._connection.inbox()
            if message.id not in self._taken
            and message.is_for(mask_id(self.reader.run), self.reader.leg)
            and (not kinds or message.kind in kinds)
        ]

    def take(self, *kinds: MessageKind) -> list[Message]:
        messages = self.pending(*kinds)
        for message in messages:
            self.acknowledge(message)
        return messages

    def acknowledge(self, message: Message) -> None:
        self._taken.add(message.id)
        self._connection.publish(MessageReceived(message=message.id))

    def give_back(self, message: Message, reason: str) -> None:
        self._taken.add(message.id)
        self._connection.publish(MessageReturned(message=message.id, reason=reason))

    def still_listed(self) -> list[str]:
        """What a successor must not deliver again."""
        return [message.id for message in self._connection.inbox() if message.id in self._taken]


def as_prompt(*parts: str | Message) -> str:
    """The texts as one user's message for the model."""
    return "\n\n".join(filter(None, (part if isinstance(part, str) else part.text for part in parts)))
