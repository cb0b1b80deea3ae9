"""What an agent says about the world, and to other agents."""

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
    """Secrets are masked, and text past the limits loses its middle. Bad arguments raise ValueError."""

    def __init__(self, connection: Connection, identity: LegIdentity, intake: Intake) -> None:
        self._connection = connection
        self._identity = identity
        self._intake = intake
        self._findings = 0
        self._about: dict[str, str] = {}  # The challenge behind each message, so either id will do.

    def finding(self, title: str, *, key: str = "", severity: str = "medium", evidence: object = "") -> str:
        """Report a problem, and return its id without waiting. The same `key` again is another sighting."""
        title, key, me = _words("title", title), _text(key), self._identity
        level = str(severity).strip().lower()
        if level not in _SEVERITIES:
            raise ValueError(f"severity {severity!r} is not one of {', '.join(_SEVERITIES)}")
        said = self._say(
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
        return ids.finding_id(me.scope, said.key, said.title)

    def findings(self) -> list[dict[str, Any]]:
        """The findings already known in this scope, whoever made them. Empty if no service answers."""
        return list(answer_to(self._connection, "findings", scope=self._identity.scope) or ())

    def claim(self, key: str, value: float | str, *, method: str, counts: str) -> str:
        """State a measurement, how it was made and what it counts, and return its id."""
        key, method, me = _words("key", key), _words("method", method), self._identity
        said = self._say(
            ClaimMade(
                key=key,
                value=value,
                method=method,
                counts=_words("sentence on what it counts", counts),
                scope=me.scope,
                run=me.run,
            )
        )
        return ids.claim_id(me.scope, said.key, said.method)

    def challenge(self, target: str, question: str) -> str:
        """Object to another agent's finding or claim, and return the challenge's id."""
        said = self._say(ChallengeRaised(target=target, question=_words("question", question)))
        return ids.challenge_id(target, self._identity.agent, said.question)

    def answer(self, id: str, text: str = "", concede: bool = False) -> None:
        """Defend against a challenge, or concede it. A blank defence is no answer."""
        self._say(ChallengeAnswered(challenge=self._challenge(id), text=_text(text), concede=bool(concede)))

    def accept(self, id: str) -> None:
        """Accept the defence against your challenge."""
        self._say(DefenceAccepted(challenge=self._challenge(id)))

    def press(self, id: str, text: str) -> None:
        """Reject the defence against your challenge, and say why."""
        self._say(ChallengePressed(challenge=self._challenge(id), text=_words("text", text)))

    def _say(self, event: E) -> E:
        """Publish it, and return it as it travels."""
        event = self._intake.admit(event, cut=True)
        self._connection.publish(event)
        return event

    def _challenge(self, id: str) -> str:
        return self._about.get(id) or id


def _text(value: object) -> str:
    if not value and not isinstance(value, int | float):
        return ""
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _words(name: str, value: object) -> str:
    if not (text := _text(value).strip()):
        raise ValueError(f"the {name} is blank")
    return text
