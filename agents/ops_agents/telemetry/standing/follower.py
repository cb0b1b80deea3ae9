"""Sorts what the standing receiver gets into runs, and publishes them."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from msgspec.structs import replace

from ops_agents.hooks.spool import Spool
from ops_agents.intake import Intake
from ops_agents.legs.told import path_for
from ops_agents.sessions.relay import RelayHost
from ops_agents.sessions.session import contained
from ops_agents.telemetry.arrivals import FOLDER, MAX_AGENTS, Arrivals
from ops_agents.telemetry.batches import Batch, batches_in
from ops_agents.telemetry.calls import ModelCall
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.otlp.records import Refusal, Refused
from ops_agents.telemetry.otlp.request import Request
from ops_agents.telemetry.processes import Process
from ops_agents.telemetry.reception import News, Reception
from ops_agents.telemetry.standing.commits import commit, finish_last_commit
from ops_agents.telemetry.standing.runs import SILENT_FOR, FollowedRun
from ops_agents.telemetry.standing.store import Store
from ops_agents.telemetry.window import Window
from ops_bus.events.base import Event
from ops_bus.events.runs import Heartbeat, MessageReturned
from ops_bus.events.turns import Usage
from ops_bus.events.watch import EventsLost
from ops_bus.ids import content_id

MAX_RUNS = 10_000
NO_WAY_BACK = "telemetry offers no way back to the agent; start it with `ops-console run --otlp` to stop it"
_TELL_OF_LOSS_EVERY = 600.0
_LONGEST_STRIDE = 5.0  # Between two looks. After a longer one, the sidecar was frozen.

_log = logging.getLogger(__name__)


class FollowerHost(RelayHost, Protocol):
    """It speaks as the sidecar too."""

    def publish(self, event: Event) -> object: ...


class Follower:
    """`take` and `look` may be called from two threads."""

    def __init__(
        self, host: FollowerHost, arrivals: Arrivals, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._host, self._arrivals, self._clock = host, arrivals, clock
        self._lock, self._intake = threading.Lock(), Intake(host.config)
        self._now, self._looked_at = 0.0, clock()  # Its own time, which stands still while it does.
        self._reception = Reception(
            Spool(host.home.folder), arrivals, lambda each: path_for(host.home, each.instance)
        )
        self._runs: dict[tuple[str, str], FollowedRun] = {}  # By process and trace.
        self._homes: Window[tuple[str, str], str] = Window(MAX_RUNS)  # Traces that belong to another's run.
        self._agents: set[str] = set()
        self._stored: set[str] = set()  # Processes.
        self._returned: Window[str, None] = Window(MAX_RUNS)
        self._has_news, self._told_of_loss_at = True, -math.inf
        self._store = Store(host.home.subfolder(FOLDER) / "runs.db")
        self._restore()

    def take(self, request: Request) -> None:
        batches = batches_in(request, self._host.home, self._intake)
        with self._lock:
            self._has_news = True
            self._advance()
            self._admit(batches)
            for news in self._reception.take(batches, self._now):
                self._follow(news)
            self._looked_at = self._clock()  # A long request is no outage.

    def note_refusal(self, refused: Refused) -> None:
        with self._lock:
            self._has_news = True
            self._arrivals.note_refusal(refused.cause)
            if refused.is_a_loss and self._now - self._told_of_loss_at > _TELL_OF_LOSS_EVERY:
                self._told_of_loss_at = self._now
                why = f"the receiver refused them, since {self._arrivals.refusal}"
                self._host.publish(EventsLost(whose="an OpenTelemetry exporter", since=time.time(), why=why))

    def note_outage(self) -> None:
        for run in self._runs.values():
            run.note_outage()

    def give_up(self) -> None:
        for run in self._runs.values():
            if run.is_open:
                self._publish(run.agent, [run.give_up()], [run])

    def look(self) -> None:
        """Does what is due by the time alone."""
        with self._lock:
            self._advance()
            for news in self._reception.release(self._now):
                self._has_news = True
                self._follow(news)
            for run in list(self._runs.values()):
                state = run.state
                if (events := self._look_at(run)) or run.state != state:
                    self._publish(run.agent, events, [run])
            self._return_messages()
            self._forget()
            if self._has_news:
                self._has_news = False
                self._arrivals.write(self._host.home)

    def close(self) -> None:
        with self._lock:
            for news in self._reception.release(math.inf):
                self._follow(news)
            self._store.close()

    def _advance(self) -> None:
        before, self._looked_at = self._looked_at, self._clock()
        self._now += min(self._looked_at - before, _LONGEST_STRIDE)
        if self._looked_at - before > 2 * _LONGEST_STRIDE:
            self.note_outage()

    def _restore(self) -> None:
        for process in self._store.load(Process):
            self._reception.restore(replace(process, heard_at=0))
            self._stored.add(process.key)
        for run in self._store.load(FollowedRun):
            self._runs[run.process, run.trace] = replace(
                run, progressed_at=0, beat_at=0 if run.state == "silent" else None
            )
        self.note_outage()
        finish_last_commit(self._host, self._store)

    def _admit(self, batches: Iterable[Batch]) -> None:
        """Raises Refusal. The runs that are open must be able to end."""
        agents, new = set(), set()
        for process, spans, *_ in batches:
            for span in (each for each in spans if each.role != "other"):
                agents.add(process.agent)
                new.add(self._key(process, span.parent_trace))
        if len(agents | self._agents) > MAX_AGENTS:
            raise Refusal(400, f"{MAX_AGENTS} values of service.name are in use, which is the limit")
        new = {key for key in new if key[1] and key not in self._runs}
        may_be_full = new and len(self._runs) + len(new) > MAX_RUNS
        if may_be_full and sum(run.is_open for run in self._runs.values()) + len(new) > MAX_RUNS:
            raise Refusal(503, f"too many runs would be open: the limit is {MAX_RUNS:,}")
        self._agents |= agents

    def _follow(self, news: News) -> None:
        process, events = news.process, list[Event]()
        touched = {
            key: self._runs[key] for trace in news.traces if (key := self._key(process, trace)) in self._runs
        }
        for step in (each for each in news.steps if not isinstance(each, Usage)):  # Those are a leg's.
            with contained(f"a span of {process.agent} was skipped", _log.warning):
                run = self._run_of(process, step)
                touched[run.process, run.trace] = run
                events += run.take(step, process, self._intake)
        for run in touched.values():
            run.note_news(self._reception.nodes, self._now)
            events += self._look_at(run)
        if touched or (process.key in self._stored and not news.traces):
            self._publish(process.agent, events, touched.values(), process)

    def _key(self, process: Process, trace: str) -> tuple[str, str]:
        return process.key, self._homes.get((process.key, trace), trace)

    def _run_of(self, process: Process, step: ModelCall | Span) -> FollowedRun:
        """That of its trace or, for a bare call, of its process. A twin follows the call's first span."""
        trace = step.parent_trace if isinstance(step, Span) and step.role != "agent" else step.trace
        if isinstance(step, ModelCall) and step.first:
            home = self._key(process, step.first.parent_trace)[1]
            if not trace and (process.key, "") not in self._runs and (process.key, home) in self._runs:
                run = self._runs[process.key, ""] = self._runs.pop((process.key, home))
                run.trace = home = ""  # Its first call has proved to be a bare one.
            elif trace and trace != home and (process.key, trace) not in self._runs:
                self._homes[process.key, trace] = home
                self._homes.trim()
            trace = home
        if (key := self._key(process, trace)) not in self._runs:
            id = content_id("r", process.key, key[1] or process.latest_spans[-1:])
            self._runs[key] = FollowedRun(id, id, process.agent, *key)
        return self._runs[key]

    def _look_at(self, run: FollowedRun) -> list[Event]:
        """Sends its heartbeat, and returns its other events."""
        limits, events = self._host.config.legs_of(run.agent), list[Event]()
        for event in run.look(self._reception.processes.get(run.process), limits, self._now):
            if isinstance(event, Heartbeat):
                self._host.beat(replace(event, sidecar=self._host.name), run.agent)
            else:
                events.append(event)
        return events

    def _publish(
        self, agent: str, events: Sequence[Event], runs: Iterable[FollowedRun], process: Process | None = None
    ) -> None:
        changes: dict[tuple[type, str], object] = {(FollowedRun, run.row): run for run in runs}
        if process:
            self._stored.add(process.key)
            changes[Process, process.key] = process
        commit(self._host, self._store, agent, events, changes)

    def _return_messages(self) -> None:
        by_agent = defaultdict(set)
        for run in self._runs.values():
            if run.is_open or run.state == "silent":
                by_agent[run.agent].add(run.id)
        for agent, ids in by_agent.items():
            new = [
                each.id
                for each in self._host.inbox(agent)
                if each.run in ids and each.id not in self._returned
            ]
            self._returned.update(dict.fromkeys(new))
            if new:
                self._publish(agent, [MessageReturned(message=id, reason=NO_WAY_BACK) for id in new], ())
        self._returned.trim()

    def _forget(self) -> None:
        ended = [key for key, run in self._runs.items() if not run.is_open]
        excess = max(len(self._runs) - MAX_RUNS, 0)
        stale = {*ended[:excess], *(key for key in ended if self._runs[key].is_stale(self._now))}
        gone: dict[tuple[type, str], None] = {(FollowedRun, self._runs.pop(key).row): None for key in stale}
        processes = self._reception.processes
        for key in [key for key, each in processes.items() if self._now - each.heard_at > SILENT_FOR]:
            del processes[key]
        gone |= {(Process, key): None for key in self._stored - processes.keys()}
        self._stored &= processes.keys()
        if gone:
            self._store.save(gone)
