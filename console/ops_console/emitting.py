"""Publishing JSON Lines, each in the name of its agent."""

import os
import resource
from typing import Any

from ops_agents import joining
from ops_agents.intake import Intake
from ops_agents.json_lines import event_from, fields_of
from ops_agents.legs.notes import OWN_WORD, Notes
from ops_agents.legs.reporter import Verdict
from ops_bus.codec import BadEvent
from ops_bus.events.runs import Heartbeat, LegEnded
from ops_bus.subjects import checked_name
from ops_console.writing import Pen

MAX_AGENTS = 1000


class Emitter:
    def __init__(self, pen: Pen, agent: str | None) -> None:
        self._pen, self._agent = pen, agent
        self._intake = Intake(pen.client.config)
        self._joined = joining.joined()
        self._agents: set[str] = set()
        _allow_open_files(MAX_AGENTS + 100)  # Each agent has an outbox file.

    def emit(self, line: bytes, number: int) -> None:
        """Raises ValueError for a bad line."""
        fields = fields_of(line)
        agent = self._speaker(fields)
        event = self._intake.admit(event_from(self._in_run(agent, fields)))
        if isinstance(event, Heartbeat):
            self._pen.client.beat(event, agent=agent)
        else:
            self._pen.add(event, agent, number)
        if isinstance(event, LegEnded) and self._joined and event.run == self._joined.run:
            notes = Notes(os.environ.get(joining.NOTES, ""))
            notes.leave_verdict(OWN_WORD, Verdict(event.outcome, event.reason))

    def _speaker(self, fields: dict[str, Any]) -> str:
        agent = self._agent or fields.get("agent") or os.environ.get(joining.AGENT)
        if not isinstance(agent, str):
            raise BadEvent(f'no agent is named: use --agent, an "agent" field or {joining.AGENT}')
        if checked_name(agent) not in self._agents and len(self._agents) == MAX_AGENTS:
            raise BadEvent(f"one input may speak for {MAX_AGENTS:,} agents at most")
        self._agents.add(agent)
        return agent

    def _in_run(self, agent: str, fields: dict[str, Any]) -> dict[str, Any]:
        """Under `ops-console run`, an event that names no other run belongs to that one."""
        joined = self._joined
        if joined is None or agent != joined.agent or fields.get("run", joined.run) != joined.run:
            return fields
        return {"run": joined.run, "leg": joined.leg, "scope": joined.scope, **fields}


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:  # macOS starts at 256. Below zero means no limit.
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
