"""What a leg says about itself: start, heartbeats, turns and end."""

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
from ops_bus.events.turns import Usage
from ops_bus.warning import warn_once

MAX_OUTPUT = 4000


class Reporter:
    def __init__(self, connection: Connection, config: Config, identity: LegIdentity, budget: Budget) -> None:
        self._connection = connection
        self._config = config
        self._identity = identity
        self._budget = budget
        self._intake = Intake(config)
        self._silenced = threading.Event()

    def start(self, via: str) -> None:
        scope, budget = self._identity.scope, self._budget.seconds
        self.report(
            LegStarted, scope=scope, budget=budget, via=via, host=socket.gethostname(), pid=os.getpid()
        )
        threading.Thread(target=self._beat, name="ops-heartbeat", daemon=True).start()

    def turn(self, reply: Reply) -> None:
        if not reply.is_turn:
            return self.usage(reply.usage)
        return self.report(TurnTaken, turn=self._intake.turn(reply))

    def tool(self, call: Call) -> None:
        self.report(ToolUsed, call=self._intake.call(call))

    def usage(self, usage: Usage | None) -> None:
        if usage:
            self.report(UsageReported, usage=self._intake.usage(usage))

    def nudged(self, cause: str) -> None:
        self.report(Nudged, cause=cause)

    def hand_off(self) -> None:
        self.report(HandedOff, elapsed=self._budget.elapsed)
        self.stop_heartbeats()

    def end(self, result: LegResult) -> None:
        """The leg's own word."""
        self.stop_heartbeats()
        reason = excerpt(result.reason, MAX_REASON)
        self.report(LegEnded, outcome=result.outcome, reason=reason, elapsed=self._budget.elapsed)

    def end_with_evidence(self, evidence: Iterable[Evidence], exit_status: int, output: str) -> None:
        """The end of a command, as the wrapper saw it."""
        self.stop_heartbeats()
        ended = inferred_end(self._identity.run, self._identity.leg, evidence, self._budget.elapsed)
        self.publish(replace(ended, exit_status=exit_status, output=self._intake.quote(output, MAX_OUTPUT)))

    def stop_heartbeats(self) -> None:
        self._silenced.set()

    def report(self, kind: type[LegEvent], **fields: object) -> None:
        self.publish(kind(run=self._identity.run, leg=self._identity.leg, **fields))  # type: ignore[arg-type]

    def publish(self, event: Event) -> None:
        """A report that cannot be made is not the agent's fault, so it never raises."""
        try:
            self._connection.publish(event)
        except ValueError as error:
            warn_once("bad report", f"a {type(event).__name__} was not recorded: {error}")

    def _beat(self) -> None:
        me, budget = self._identity, self._budget
        while not self._silenced.wait(self._config.legs.heartbeat):
            self._connection.beat(
                Heartbeat(
                    run=me.run, leg=me.leg, scope=me.scope, elapsed=budget.elapsed, budget=budget.seconds
                )
            )
