"""The short text that leads a successor to its run and its checkpoint."""

import base64
from typing import Annotated

import msgspec

from ops_agents.checkpoints.error import CheckpointError
from ops_bus.events.base import Count, Id, Name


class Token(msgspec.Struct, frozen=True):
    agent: Name
    scope: str
    run: Id
    leg: Annotated[int, msgspec.Meta(ge=2, le=1_000_000)]
    checkpoint: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")]
    silence: tuple[Count, Count]  # Empty replies in a row, and nudges.
    taken: list[str]  # Messages that were delivered, but may still be listed in the inbox.

    def is_for(self, agent: str, scope: str) -> bool:
        return (self.agent, self.scope) == (agent, scope)

    def text(self) -> str:
        return base64.urlsafe_b64encode(msgspec.msgpack.encode(self)).decode().rstrip("=")

    @classmethod
    def parse(cls, text: str) -> "Token":
        try:
            return msgspec.msgpack.decode(base64.urlsafe_b64decode(text.strip() + "=="), type=cls)
        except (ValueError, TypeError, RecursionError, msgspec.DecodeError):
            raise CheckpointError(f"{text[:40]!r} is not a token from a handoff") from None
