"""Publishes what a leg does (its start, turns and end) and what it states (findings, claims, challenges)."""

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, cast, get_args

from msgspec.structs import replace

from ops_agents.intake import Intake, excerpt
from ops_agents.legs.budget import Budget
from ops_agents.legs.context import Connection, answer_to
from ops_agents.legs.endings import MAX_REASON, LegResult, Notes, inferred_end, verdict_of
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.told import ToldCalls
from ops_agents.replies.reply import Call, Reply
from ops_agents.replies.troubles import trouble_in
from ops_bus import ids
from ops_bus.config.schema import Config
from ops_bus.endings import Evidence
from ops_bus.events.base import Event
from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    ClaimMade,
    DefenceAccepted,
    FindingRaised,
    FindingResolved,
    ScanCompleted,
    Severity,
)
from ops_bus.events.runs import (
    HandedOff,
    Heartbeat,
    LegEnded,
    LegEvent,
    LegStarted,
    Nudged,
    ToolUsed,
    TurnTaken,
    UsageReported,
)
from ops_bus.warning import warn_once

E = TypeVar("E", bound=Event)

_SEVERITIES = get_args(Severity)


class Reporter:
    """Turns what one leg does into events, by way of the intake. It never raises."""

    def __init__(
        self,
        connection: Connection,
        config: Config,
        identity: LegIdentity,
        budget: Budget,
        notes: Notes,
        told: ToldCalls | None = None,
    ) -> None:
        self._told = told
        self._notes = notes  # Those of a wrapper around this leg.
        self._connection = connection
        self._config = config
        self._identity = identity
        self._budget = budget
        self._intake = Intake(config)
        self._ended = threading.Event()

    def start(self, via: str, argv: Sequence[str] = (), *, recovers: bool = False) -> None:
        """`argv` is the command, if that is not this process."""
        scope, budget, host = self._identity.scope, self._budget.seconds, socket.gethostname()
        command = self._intake.command(argv or [*sys.orig_argv[:1], *sys.argv])
        where = {"via": via, "host": host, "pid": os.getpid(), "command": command}
        if self._told:
            self._told.open_leg()
        self.report(LegStarted, scope=scope, budget=budget, recovers=recovers, **where)
        threading.Thread(target=self._beat, name="ops-heartbeat", daemon=True).start()

    def turn(self, reply: Reply) -> None:
        if reply.is_turn:
            self.report(TurnTaken, turn=self._intake.turn(reply))
        elif reply.usage:
            self.report(UsageReported, usage=self._intake.usage(reply.usage))

    def tool(self, call: Call) -> None:
        self.report(ToolUsed, call=self._intake.call(call))

    def nudged(self, cause: str) -> None:
        self.report(Nudged, cause=cause)

    def hand_off(self) -> None:
        self.report(HandedOff, elapsed=self._budget.elapsed)
        self.stop_heartbeats()

    def end(self, result: LegResult, *, is_a_part: bool = False) -> None:
        """End with the result that the leg itself reached."""
        has_handed_off = self._ended.is_set()  # Then the rules take no ending from a wrapper.
        self.stop_heartbeats()
        if self._notes.leaves_ending_to_wrapper and not has_handed_off:
            return
        me, elapsed = self._identity, self._budget.elapsed
        if (verdict := verdict_of(result, is_a_part=is_a_part)).witness == "part":
            self.publish(inferred_end(me.run, me.leg, [verdict], elapsed))
            return
        found = trouble_in(result.reason, time.time()) if result.outcome == "failed" else None
        trouble, until = found or (None, None)
        said = {"outcome": result.outcome, "reason": excerpt(result.reason, MAX_REASON)}
        self.report(LegEnded, **said, elapsed=elapsed, trouble=trouble, until=until)

    def end_with_evidence(self, evidence: Iterable[Evidence], **fields: Any) -> None:
        """End with the result that the wrapper infers from what it saw of a command."""
        self.stop_heartbeats()
        ended = inferred_end(self._identity.run, self._identity.leg, evidence, self._budget.elapsed)
        self.publish(replace(ended, **fields))

    def stop_heartbeats(self) -> None:
        if self._told and not self._ended.is_set():
            self._told.close_leg()
        self._ended.set()

    def report(self, kind: type[LegEvent], **fields: object) -> None:
        self.publish(kind(run=self._identity.run, leg=self._identity.leg, **fields))  # type: ignore[arg-type]

    def publish(self, event: Event) -> None:
        self._notes.note_work(event)
        if self._told and not self._told.admits(event):
            return
        try:
            self._connection.publish(event)
        except ValueError as error:  # A report that cannot be made is not the agent's fault.
            warn_once("bad report", f"a {type(event).__name__} was not recorded: {error}")

    def _beat(self) -> None:
        me = self._identity
        heartbeat = Heartbeat(run=me.run, leg=me.leg, scope=me.scope, budget=self._budget.seconds)
        while not self._ended.wait(self._config.legs_of(me.agent).heartbeat):
            self._connection.beat(replace(heartbeat, elapsed=self._budget.elapsed))


class StatementPublisher:
    """The methods for findings, claims and challenges that a leg and the model's tools share.

    Secrets are masked, and text past the limits loses its middle. Bad arguments raise ValueError.
    """

    def __init__(self, connection: Connection, identity: LegIdentity, intake: Intake) -> None:
        self._connection = connection
        self._identity = identity
        self._intake = intake
        self._findings: int | None = None  # How many it has raised. None until it has said what it saw.
        self._challenge_ids: dict[str, str] = {}  # By message id, so that either id will do.

    def finding(self, title: str, *, key: str = "", severity: str = "medium", evidence: object = "") -> str:
        """Report a problem, and return its id without waiting. The same `key` again is another sighting."""
        title, key, me = _required("title", title), _text(key), self._identity
        level = str(severity).strip().lower()
        if level not in _SEVERITIES:
            raise ValueError(f"severity {severity!r} is not one of {', '.join(_SEVERITIES)}")
        event = FindingRaised(title=title, key=key, severity=cast(Severity, level), evidence=_text(evidence))
        sent = self._publish(replace(event, scope=me.scope, run=me.run))
        self._findings = (self._findings or 0) + 1
        return ids.finding_id(sent.scope, sent.key, sent.title)

    def resolve(self, key: str) -> None:
        """Say that you looked, and the finding with this key is gone. An unknown key does nothing."""
        _required("key", key)
        me = self._identity
        self._publish(FindingResolved(key=_text(key), scope=me.scope, run=me.run))
        self._findings = self._findings or 0

    def scan_complete(self) -> None:
        """Say that this run has reported all there is. Your other findings in the scope are resolved."""
        self._publish(ScanCompleted(scope=self._identity.scope, run=self._identity.run))
        self._findings = self._findings or 0

    def findings(self) -> list[dict[str, Any]]:
        """Up to 500 findings of this scope, from any agent. Empty if no service answers in 2 s."""
        return list(answer_to(self._connection, "findings", scope=self._identity.scope) or ())

    def claim(self, key: str, value: float | str, *, method: str, counts: str) -> str:
        """State a measurement, how it was made and what it counts, and return its id."""
        key, method, me = _required("key", key), _required("method", method), self._identity
        counts = _required("sentence on what it counts", counts)
        event = ClaimMade(key=key, value=value, method=method, counts=counts, scope=me.scope, run=me.run)
        sent = self._publish(event)
        return ids.claim_id(sent.scope, sent.key, sent.method)

    def challenge(self, target: str, question: str) -> str:
        """Object to another agent's finding or claim, and return the challenge's id."""
        sent = self._publish(ChallengeRaised(target=target, question=_required("question", question)))
        return ids.challenge_id(sent.target, self._identity.agent, sent.question)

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
