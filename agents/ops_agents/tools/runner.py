"""A voice for a model, which must hear whether what it said was taken."""

import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import msgspec

from ops_agents.intake import Intake
from ops_agents.legs.context import Connection, answer_to
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.leg import Leg
from ops_agents.legs.statements import StatementPublisher
from ops_agents.tools.catalogue import TOOLS
from ops_bus.events.base import Event
from ops_bus.events.challenges import ReviewPassed
from ops_bus.messages import Message
from ops_bus.outbox import Receipt

PATIENCE = 5.0
QUEUED = "queued: the service has not confirmed it yet, and it needs no repeating"


class ToolResult(NamedTuple):
    text: str
    failed: bool


class ToolRunner(StatementPublisher):
    def __init__(
        self,
        connection: Connection,
        identity: LegIdentity,
        intake: Intake,
        inbox: Callable[[], list[Message]],
    ) -> None:
        self._line = _Line(connection)
        self._inbox = inbox
        super().__init__(self._line, identity, intake)

    @classmethod
    def of(cls, leg: Leg) -> Self:
        return cls(leg._connection, leg._identity, leg._intake, leg.inbox)

    def call(self, name: str, arguments: object) -> ToolResult:
        """`arguments` are a dict, or JSON text."""
        self._line.receipts.clear()
        try:
            if name not in TOOLS:
                raise ValueError(f"there is no tool {name[:80]!r}; there are {', '.join(TOOLS)}")
            result = msgspec.convert(_given(arguments), TOOLS[name], strict=False).run(self)
            for receipt in self._line.receipts:
                result["status"] = self._status(receipt)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            return ToolResult(f"Error: {error}", failed=True)
        return ToolResult(json.dumps(result, ensure_ascii=False), failed=False)

    def known_findings(self) -> list[dict[str, Any]]:
        known = answer_to(self._line, "findings", scope=self._identity.scope)
        if known is None:
            raise ValueError("no service answers, so the findings are unknown; you can still raise one")
        return list(known)

    def messages(self) -> list[Message]:
        if not (messages := self._inbox()) and answer_to(self._line, "inbox") is None:
            raise ValueError("no service answers, so the inbox is unknown; go on with your work")
        return messages

    def pass_review(self, review: str, checked: str) -> None:
        self._say(ReviewPassed(review=review, checked=checked))

    def _status(self, receipt: object) -> str:
        if not isinstance(receipt, Receipt):  # As under `testing.watch()`.
            return QUEUED
        if not receipt.source:
            raise ValueError("it was lost: the outbox takes no events")
        give_up = time.monotonic() + PATIENCE
        while fate := answer_to(self._line, "fate", source=receipt.source, place=receipt.place):
            if fate["refusal"]:
                raise ValueError(f"refused: {fate['refusal']}")
            if fate["folded"]:
                return "recorded"
            if time.monotonic() > give_up:
                break
            time.sleep(0.02)
        return QUEUED


def _given(arguments: object) -> object:
    """Models write null for an argument that they mean to leave out."""
    given = msgspec.json.decode(arguments) if isinstance(arguments, str) and arguments else arguments or {}
    if not isinstance(given, dict):
        return given
    return {name: value for name, value in given.items() if value is not None}


class _Line:
    """A connection that keeps the receipts."""

    def __init__(self, connection: Connection) -> None:
        self.receipts: list[object] = []
        self._connection = connection

    def publish(self, event: Event, /) -> None:
        self.receipts.append(self._connection.publish(event))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)
