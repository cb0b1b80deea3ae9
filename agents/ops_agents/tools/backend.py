"""Carries out what the model's tools ask for, and waits for the service's ruling."""

import time
from collections.abc import Callable
from typing import Any, Self

from ops_agents.intake import Intake
from ops_agents.legs.context import Connection, answer_to
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.leg import Leg
from ops_agents.legs.statements import StatementPublisher
from ops_bus.events.challenges import ReviewPassed
from ops_bus.messages import Message
from ops_bus.outbox import Receipt

PATIENCE = 5.0
QUEUED = "queued: the service has not confirmed it yet, and it needs no repeating"


class ToolBackend(StatementPublisher):
    """Publishes and reads for a model, and raises ValueError for a refusal or an unanswered question."""

    def __init__(
        self,
        connection: Connection,
        identity: LegIdentity,
        intake: Intake,
        inbox: Callable[[], list[Message]],
    ) -> None:
        super().__init__(connection, identity, intake)
        self._inbox = inbox
        self.status = ""  # Of the latest event that it published.

    @classmethod
    def of(cls, leg: Leg) -> Self:
        return cls(leg._connection, leg._identity, leg._intake, leg.inbox)

    def known_findings(self) -> list[dict[str, Any]]:
        known = answer_to(self._connection, "findings", scope=self._identity.scope)
        if known is None:
            raise ValueError("no service answers, so the findings are unknown; you can still raise one")
        return list(known)

    def messages(self) -> list[Message]:
        if not (messages := self._inbox()) and answer_to(self._connection, "inbox") is None:
            raise ValueError("no service answers, so the inbox is unknown; go on with your work")
        return messages

    def pass_review(self, review: str, checked: str) -> None:
        self._publish(ReviewPassed(review=review, checked=checked))

    def _on_published(self, receipt: object) -> None:
        self.status = self._await_status(receipt)

    def _await_status(self, receipt: object) -> str:
        if not isinstance(receipt, Receipt):  # As under `testing.watch()`.
            return QUEUED
        if not receipt.source:
            raise ValueError("it was lost: the outbox takes no events")
        give_up = time.monotonic() + PATIENCE
        while fate := answer_to(self._connection, "fate", source=receipt.source, place=receipt.place):
            if fate["refusal"]:
                raise ValueError(f"refused: {fate['refusal']}")
            if fate["folded"]:
                return "recorded"
            if time.monotonic() > give_up:
                break
            time.sleep(0.02)
        return QUEUED
