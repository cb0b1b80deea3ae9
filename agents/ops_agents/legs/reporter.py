"""Publishes a leg's life cycle: its start, heartbeats, turns and end."""

import os
import socket
import threading
from collections.abc import Iterable

from msgspec.structs import replace

from ops_agents.intake import Intake, excerpt
from ops_agents.legs.budget import Budget
from ops_agents.legs.context import Connection
from ops_agents.legs.endings import MAX_REASON, LegResult, inferred_end
from ops_agents.legs.joining import LegIdentity
from ops_agents.replies.reply import Call, Reply
from ops_bus.config.schema import Config
from ops_bus.endings import Evidence
from ops_bus.events.base import Event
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

MAX_OUTPUT = 4000


class Reporter:
    """Turns what one leg does into events, by way of the intake. It never raises."""

    def __init__(self, connection: Connection, config: Config, identity: LegIdentity, budget: Budget) -> None:
        self._connection = connection
        self._config = config
        self._identity = identity
        self._budget = budget
        self._intake = Intake(config)
        self._ended = threading.Event()

    def start(self, via: str) -> None:
        scope, budget = self._identity.scope, self._budget.seconds
        self.report(
            LegStarted, scope=scope, budget=budget, via=via, host=socket.gethostname(), pid=os.getpid()
        )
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

    def end(self, result: LegResult) -> None:
        """End with the result that the leg itself reached."""
        self.stop_heartbeats()
        reason = excerpt(result.reason, MAX_REASON)
        self.report(LegEnded, outcome=result.outcome, reason=reason, elapsed=self._budget.elapsed)

    def end_with_evidence(self, evidence: Iterable[Evidence], exit_status: int, output: str) -> None:
        """End with the result that the wrapper infers from what it saw of a command."""
        self.stop_heartbeats()
        ended = inferred_end(self._identity.run, self._identity.leg, evidence, self._budget.elapsed)
        self.publish(replace(ended, exit_status=exit_status, output=self._intake.quote(output, MAX_OUTPUT)))

    def stop_heartbeats(self) -> None:
        self._ended.set()

    def report(self, kind: type[LegEvent], **fields: object) -> None:
        self.publish(kind(run=self._identity.run, leg=self._identity.leg, **fields))  # type: ignore[arg-type]

    def publish(self, event: Event) -> None:
        try:
            self._connection.publish(event)
        except ValueError as error:  # A report that cannot be made is not the agent's fault.
            warn_once("bad report", f"a {type(event).__name__} was not recorded: {error}")

    def _beat(self) -> None:
        me, budget = self._identity, self._budget
        while not self._ended.wait(self._config.legs.heartbeat):
            self._connection.beat(
                Heartbeat(
                    run=me.run, leg=me.leg, scope=me.scope, elapsed=budget.elapsed, budget=budget.seconds
                )
            )
