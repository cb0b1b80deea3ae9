"""How the commands and the console change the record: they publish events, and wait until it shows them."""

import getpass
import os
import resource
import time
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from ops_agents.adapters.json_lines import event_from, fields_of
from ops_agents.intake import Intake
from ops_agents.legs import joining
from ops_agents.legs.endings import OWN_RESULT, LegResult, Notes, verdict_of
from ops_agents.legs.told import ToldCalls
from ops_bus.client.clients import Client
from ops_bus.events.base import Event
from ops_bus.events.codec import BadEvent
from ops_bus.events.findings import OfScan, ScanCompleted
from ops_bus.events.runs import Heartbeat, LegEnded, LegEvent
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender, checked_name, name_from
from ops_console.health import find_service
from ops_console.kernel.bookkeeping import OutboxProgress, Rejection
from ops_console.kernel.fold import rejection_id
from ops_console.speaking import agent_for, why_refused
from ops_console.store.record import Record

PATIENCE = 10.0  # Seconds for which the service may make no progress.
MAX_AGENTS = 1000
_FLUSH_EVERY = 2000


class PublishResult(NamedTuple):
    """What became of the events that were published."""

    applied: bool  # False: queued, and applied once the service runs.
    refusals: list[str]


def operator() -> Sender:
    return Sender(Role.OPERATOR, name_from(getpass.getuser()))


class Publisher:
    """Publishes as `sender`, or as `speaking` decides, and finds out what the rules made of the events."""

    def __init__(self, home: Home, sender: Sender | None = None) -> None:
        self.home = home
        self.sender = sender or operator()
        self.client = Client(self.sender, home)
        self._spans: dict[Sender, dict[str, range]] = {}  # The places written, by outbox file.
        self._lines: dict[str, list[int]] = {}  # The line of input behind each place of a span.
        self._count = self._dropped = 0
        self._withheld: dict[str, None] = {}  # Why events were not sent, without repeats.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    def write(self, events: Iterable[Event]) -> PublishResult:
        for event in events:
            self.add(event)
        return self.result()

    def add(self, event: Event, agent: str | None = None, line: int = 0) -> None:
        """Publish without waiting; with `agent`, in that agent's name. A refusal names the `line`."""
        if refusal := why_refused(event):
            self._withheld[refusal] = None
            return
        if agent is None and self.sender.role is Role.OPERATOR:
            agent = agent_for(event) or None
        source, place = self.client.publish(event, agent=agent)
        if source:
            spans = self._spans.setdefault(Sender(Role.AGENT, agent) if agent else self.sender, {})
            spans[source] = range(spans[source].start if source in spans else place, place + 1)
            self._lines.setdefault(source, []).append(line)
        else:
            self._dropped += 1
        self._count += 1
        if self._count % _FLUSH_EVERY == 0:
            self.client.flush(60)

    def result(self) -> PublishResult:
        """What became of the events added since the last result."""
        try:
            is_shipped = self.client.flush(PATIENCE)
            if self._dropped or (self.client.at_risk and not is_shipped):
                return PublishResult(
                    False, [f"events were lost: the outbox takes none, and {self.client.trouble}"]
                )
            if self._spans and not (is_shipped and self._wait_until_folded()):
                return PublishResult(False, [*self._withheld])
            return PublishResult(True, [*self._withheld, *self._refusals()])
        finally:
            self._spans, self._lines, self._dropped, self._withheld = {}, {}, 0, {}

    def _wait_until_folded(self) -> bool:
        position, deadline, pause = -1, 0.0, 0.002
        while True:
            with Record.at(self.home.database) as record:
                if all(self._is_folded(record, sender) for sender in self._spans):
                    return True
                if record.clock().position != position:
                    position, deadline = record.clock().position, time.monotonic() + PATIENCE
            service = find_service(self.home)
            if time.monotonic() > deadline or service is None or "record" in service.troubles:
                return False
            time.sleep(pause := min(pause * 1.5, 0.1))

    def _is_folded(self, record: Record, sender: Sender) -> bool:
        source, span = next(reversed(self._spans[sender].items()))  # A sender's files ship in order.
        seen = record.get(OutboxProgress, OutboxProgress.id_of(sender.log_subject, source))
        return seen is not None and seen.has(span[-1])

    def _refusals(self) -> list[str]:
        written = (
            (line, rejection_id(sender.log_subject, source, place))
            for sender, spans in self._spans.items()
            for source, span in spans.items()
            for place, line in zip(span, self._lines[source], strict=False)
        )
        with Record.at(self.home.database) as record:
            refused = [(line, found) for line, each in written if (found := record.get(Rejection, each))]
        return [f"line {line}: {found.reason}" if line else found.reason for line, found in refused]


class Emitter:
    """Publishes lines of JSON as events, each in the name of its agent."""

    def __init__(self, publisher: Publisher, agent: str | None) -> None:
        self._publisher, self._agent = publisher, agent
        self._intake = Intake(publisher.client.config)
        self._joined, self._notes = joining.joined(), Notes(os.environ.get(joining.NOTES, ""))
        self._told = ToldCalls.of_wrapper(os.environ)
        self._agents: set[str] = set()
        self._scan = joining.new_run_id()  # Lines that name no run are one scan.
        self._has_bad_line = False
        _allow_open_files(MAX_AGENTS + 100)  # Each agent has an outbox file.

    def emit(self, line: bytes, number: int) -> None:
        """Raises ValueError for a bad line."""
        try:
            self._emit(line, number)
        except ValueError:
            self._has_bad_line = True
            raise

    def _emit(self, line: bytes, number: int) -> None:
        fields = fields_of(line)
        agent = self._speaker(fields)
        event = self._intake.admit(event_from(self._in_run(agent, fields)))
        if isinstance(event, ScanCompleted) and self._has_bad_line:
            raise BadEvent("an earlier line was not taken, so the scan is not complete and resolves nothing")
        if isinstance(event, OfScan) and not event.scan:
            event = replace(event, scan=self._scan)
        is_of_wrapper = self._joined and isinstance(event, LegEvent) and event.run == self._joined.run
        if is_of_wrapper:
            self._notes.note_work(event)
            if self._told and not self._told.admits(event):
                return
        if is_of_wrapper and isinstance(event, LegEnded):
            self._notes.leave_result(OWN_RESULT, result := LegResult(event.outcome, event.reason))
            if self._notes.leaves_ending_to_wrapper:
                return
            if (verdict := verdict_of(result, is_a_part=joining.is_a_part())).witness == "part":
                event = replace(event, inferred=True, evidence=(verdict,))
        if isinstance(event, Heartbeat):
            self._publisher.client.beat(event, agent=agent)
        else:
            self._publisher.add(event, agent, number)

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
