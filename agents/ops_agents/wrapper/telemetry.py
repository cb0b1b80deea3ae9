"""`run --otlp`: receives the command's OpenTelemetry, and publishes it as the wrapper's leg."""

import math
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from ops_agents.hooks.spool import Spool
from ops_agents.intake import Intake
from ops_agents.legs.context import LegContext
from ops_agents.legs.endings import Notes
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.reporter import Reporter
from ops_agents.legs.told import LISTENS, TOLD
from ops_agents.sessions.session import contained
from ops_agents.telemetry.arrivals import Arrivals
from ops_agents.telemetry.forwarding import COUNTED, Forwarding
from ops_agents.telemetry.otlp.receiver import Receiver, Request
from ops_agents.telemetry.reception import News, Reception
from ops_agents.telemetry.variables import destinations_in, exporter_variables, uses_grpc
from ops_agents.telemetry.witness import Witness, event_of
from ops_agents.wrapper.plan import Plan
from ops_bus.endings import Evidence
from ops_bus.events.turns import Turn, Usage
from ops_bus.warning import warn_once

_LAST_REQUESTS = 5.0  # Those that are being read when the command exits.
_LAST_FORWARDS = 0.5
_TELL_DOCTOR_EVERY = 1.0
_NOTHING_CAME = "no model call arrived by telemetry"


class WrappedTelemetry:
    """Serves all executions of one run. Raises OSError if it cannot listen, or cannot forward."""

    def __init__(self, plan: Plan, context: LegContext) -> None:
        self.turns = self.progress = 0  # In this execution.
        self._plan, self._home, self._intake = plan, context.home, Intake(context.config)
        self._lock, self._witness, self._arrivals = threading.Lock(), Witness(), Arrivals()
        self._reception: Reception | None = None  # Between executions, nothing is read.
        self._told_doctor_at = -math.inf
        listener = socket.create_server(("127.0.0.1", 0))
        prefix = f"/{secrets.token_hex(8)}"  # Other users of the machine can reach the port.
        self._url = f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}"
        theirs = {
            signal: to
            for signal, to in destinations_in(context.environ).items()
            if not uses_grpc(context.environ, signal)
        }
        self._forwarding = Forwarding(theirs) if theirs else None
        self._receiver = Receiver(listener, self, prefix=prefix)

    def begin_execution(self, reporter: Reporter, identity: LegIdentity, notes: Notes) -> None:
        notes.leave(LISTENS)
        told = Path(notes.folder or os.devnull, TOLD)
        with self._lock:
            self._reporter, self._identity, self._witness = reporter, identity, Witness()
            self._reception = Reception(Spool(self._home.folder), self._arrivals, lambda _: told)
            self.turns = self.progress = 0

    def variables(self, environ: Mapping[str, str]) -> dict[str, str]:
        return exporter_variables(environ, self._url, self._plan.agent, self._plan.argv)

    def prepare(self) -> None:
        self._intake.load_prices()

    def take(self, request: Request) -> None:
        if self._forwarding:
            self._forwarding.send(*request)
        exports = [] if COUNTED in request.headers or request.signal == "metrics" else request.exports()
        with self._lock:
            if self._reception:
                self._publish(self._reception, self._reception.take(exports, time.monotonic()))

    def note_refusal(self, cause: str) -> None:
        with self._lock:
            self._arrivals.note_refusal(cause)

    def poll(self, *, has_exited: bool) -> None:
        if has_exited:
            self._receiver.await_requests(_LAST_REQUESTS)
        now = math.inf if has_exited else time.monotonic()
        with self._lock:
            if self._reception:
                self._publish(self._reception, self._reception.release(now))
            if has_exited:
                self._reception = None
            if has_exited or (self._arrivals.agents and now - self._told_doctor_at > _TELL_DOCTOR_EVERY):
                self._told_doctor_at = time.monotonic()
                self._arrivals.write(self._home, self._plan.agent)

    @property
    def is_at_work(self) -> bool:
        with self._lock:
            return self._witness.threads.is_midway

    @property
    def error(self) -> str:
        """That of the model call on which the agent failed."""
        with self._lock:
            return "" if self._witness.is_told_elsewhere else self._witness.threads.error

    def evidence(self, *, exited_well: bool, has_other_witness: bool) -> list[Evidence]:
        with self._lock:
            if self._witness.is_told_elsewhere:
                return []
            if seen := self._witness.threads.evidence():
                return [seen]
        if has_other_witness or not exited_well:
            return []
        warn_once("no telemetry", f"{_NOTHING_CAME}: see `ops-console doctor`, and docs/opentelemetry.md")
        return [
            Evidence(
                witness="telemetry",
                sign="exited",
                reason=f"The command exited with status 0, but {_NOTHING_CAME}.",
            )
        ]

    def close(self) -> None:
        self._receiver.close(wait=False)
        if self._arrivals.refused:
            warn_once(
                "refused telemetry",
                f"telemetry was refused, so turns may be missing: {self._arrivals.refusal}",
            )
        if self._forwarding and (trouble := self._forwarding.close(_LAST_FORWARDS)):
            warn_once("forwarding", f"your own OTLP endpoint may lack some telemetry: {trouble}")

    def _publish(self, reception: Reception, all_news: Iterable[News]) -> None:
        for news in all_news:
            for step in news.steps:
                with contained("a span was not recorded", partial(warn_once, "span")):
                    for act in self._witness.acts_in(step, self._intake):
                        self.turns += isinstance(act, Turn)
                        self.progress += not isinstance(act, Usage)
                        self._reporter.publish(event_of(act, self._identity.run, self._identity.leg))
            self._witness.threads.climb(reception.nodes)
