"""Publishes an agent's findings and claims, and its part in challenges."""

import json
from typing import Any, TypeVar, cast, get_args

from ops_agents.intake import Intake
from ops_agents.legs.context import Connection, answer_to
from ops_agents.legs.joining import LegIdentity
from ops_bus import ids
from ops_bus.events.base import Event
from ops_bus.events.challenges import ChallengeAnswered, ChallengePressed, ChallengeRaised, DefenceAccepted
from ops_bus.events.claims import ClaimMade
from ops_bus.events.findings import FindingRaised, Severity

E = TypeVar("E", bound=Event)

_SEVERITIES = get_args(Severity)


class StatementPublisher:
    """The methods for findings, claims and challenges that a leg and the model's tools share.

    Secrets are masked, and text past the limits loses its middle. Bad arguments raise ValueError.
    """

    def __init__(self, connection: Connection, identity: LegIdentity, intake: Intake) -> None:
        self._connection = connection
        self._identity = identity
        self._intake = intake
        self._findings = 0
        self._challenge_ids: dict[str, str] = {}  # By message id, so that either id will do.

    def finding(self, title: str, *, key: str = "", severity: str = "medium", evidence: object = "") -> str:
        """Report a problem, and return its id without waiting. The same `key` again is another sighting."""
        title, key, me = _required("title", title), _text(key), self._identity
        level = str(severity).strip().lower()
        if level not in _SEVERITIES:
            raise ValueError(f"severity {severity!r} is not one of {', '.join(_SEVERITIES)}")
        sent = self._publish(
            FindingRaised(
                title=title,
                key=key,
                severity=cast(Severity, level),
                evidence=_text(evidence),
                scope=me.scope,
                run=me.run,
            )
        )
        self._findings += 1
        return ids.finding_id(me.scope, sent.key, sent.title)

    def findings(self) -> list[dict[str, Any]]:
        """The findings already known in this scope, whoever made them. Empty if no service answers."""
        return list(answer_to(self._connection, "findings", scope=self._identity.scope) or ())

    def claim(self, key: str, value: float | str, *, method: str, counts: str) -> str:
        """State a measurement, how it was made and what it counts, and return its id."""
        key, method, me = _required("key", key), _required("method", method), self._identity
        sent = self._publish(
            ClaimMade(
                key=key,
                value=value,
                method=method,
                counts=_required("sentence on what it counts", counts),
                scope=me.scope,
                run=me.run,
            )
        )
        return ids.claim_id(me.scope, sent.key, sent.method)

    def challenge(self, target: str, question: str) -> str:
        """Object to another agent's finding or claim, and return the challenge's id."""
        sent = self._publish(ChallengeRaised(target=target, question=_required("question", question)))
        return ids.challenge_id(target, self._identity.agent, sent.question)

    def answer(self, id: str, text: str = "", concede: bool = False) -> None:
        """Defend against a challenge, or concede it. A blank defence is no answer."""
        self._publish(
            ChallengeAnswered(challenge=self._challenge(id), text=_text(text), concede=bool(concede))
        )

    def accept(self, id: str) -> None:
        """Accept the defence against your challenge."""
        self._publish(DefenceAccepted(challenge=self._challenge(id)))

    def press(self, id: str, text: str) -> None:
        """Reject the defence against your challenge, and say why."""
        self._publish(ChallengePressed(challenge=self._challenge(id), text=_required("text", text)))

    def _publish(self, event: E) -> E:
        """Publish it, and return it as it travels."""
        event = self._intake.admit(event, cut=True)
        self._on_published(self._connection.publish(event))
        return event

    def _on_published(self, receipt: object) -> None:
        """A leg does not wait to hear whether the service took it."""

    def _challenge(self, id: str) -> str:
        return self._challenge_ids.get(id) or id


def _text(value: object) -> str:
    if not value and not isinstance(value, int | float):
        return ""
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _required(name: str, value: object) -> str:
    if not (text := _text(value).strip()):
        raise ValueError(f"the {name} is blank")
    return text
