"""`run --otlp`: publishes the command's OpenTelemetry as the wrapper's leg, and judges it."""

import math
import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ops_agents.hooks.spool import Spool
from ops_agents.intake import Intake
from ops_agents.legs.context import LegContext
from ops_agents.legs.endings import OWN_RESULT, SAW_NO_TURN, Notes
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.reporter import Reporter
from ops_agents.legs.told import TOLD
from ops_agents.sessions.session import contained
from ops_agents.telemetry.arrivals import Arrivals
from ops_agents.telemetry.batches import Batch
from ops_agents.telemetry.endings import unknown
from ops_agents.telemetry.gateway.handle import Gateway
from ops_agents.telemetry.gateway.variables import Exporter
from ops_agents.telemetry.otlp.records import Refused
from ops_agents.telemetry.reception import News, Reception
from ops_agents.telemetry.witness import Witness, event_of
from ops_bus.endings import Evidence
from ops_bus.events.turns import Turn, Usage
from ops_bus.warning import warn_once

_TELL_DOCTOR_EVERY = 1.0
_NOTHING_CAME = "no model call arrived by telemetry"

_contained = partial(contained, "some telemetry was not recorded", partial(warn_once, "telemetry"))


class WrappedTelemetry:
    """Serves all executions of one run. Raises OSError if its gateway cannot start."""

    def __init__(self, agent: str, exporter: Exporter, context: LegContext) -> None:
        self.turns = self.progress = 0  # In this execution.
        self._agent, self._exporter, self._home = agent, exporter, context.home
        self._intake, self._lock = Intake(context.config), threading.Lock()
        self._witness, self._arrivals = Witness(), Arrivals()
        self._reception: Reception | None = None  # Between executions, nothing is read.
        self._gap = ""  # Why this execution's telemetry is not whole.
        self._told_doctor_at = -math.inf
        self._gateway = self._new_gateway()
        threading.Thread(target=self._intake.load_prices, daemon=True).start()

    def begin_execution(self, reporter: Reporter, identity: LegIdentity, notes: Notes) -> None:
        if not self._gateway.is_alive:
            with suppress(OSError):
                self._gateway = self._new_gateway()
        notes.leave(TOLD)
        told = Path(notes.folder or os.devnull, TOLD)
        with self._lock:
            self._reporter, self._identity, self._witness = reporter, identity, Witness()
            self._reception = Reception(Spool(self._home.folder), self._arrivals, lambda _: told)
            self.turns = self.progress = 0
            self._gap = "OTEL_TRACES_SAMPLER leaves calls out" if self._exporter.samples else ""

    def variables(self) -> dict[str, str]:
        return self._exporter.variables(self._gateway.url, self._agent)

    def note_start(self, pid: int) -> None:
        self._gateway.stay_for(pid)

    def poll(self, *, has_exited: bool) -> None:
        if has_exited and not self._gateway.flush():
            self._hear(Refused("the process that receives it was killed or stuck", is_a_loss=True))
        now = math.inf if has_exited else time.monotonic()
        with self._lock:
            if self._reception:
                self._publish(self._reception, self._reception.release(now))
            if has_exited:
                self._reception = None
            if has_exited or (self._arrivals.agents and now - self._told_doctor_at > _TELL_DOCTOR_EVERY):
                self._told_doctor_at = time.monotonic()
                self._arrivals.write(self._home, self._agent)

    @property
    def is_at_work(self) -> bool:
        with self._lock:
            return self._witness.threads.is_midway

    @property
    def error(self) -> str:
        """That of the model call on which the agent failed."""
        with self._lock:
            worst = self._witness.threads.worst()
        return worst.call_error if worst else ""

    def evidence(self, *, exited_well: bool, has_other_witness: bool) -> list[Evidence]:
        """Once the command has exited."""
        seen = self._witness.threads.evidence()
        # A sampler drops last replies as a matter of course. After another gap, a bad ending still counts.
        is_doubtful = ("done", "unfinished", "torn") if self._exporter.samples else ("done",)
        if self._gap and (seen.sign in is_doubtful if seen else not has_other_witness):
            return [unknown(f"Its telemetry is not whole: {self._gap}.")]
        if seen or has_other_witness or not exited_well:
            return [seen] if seen else []
        warn_once("no telemetry", f"{_NOTHING_CAME}: see `ops-console doctor`, and docs/opentelemetry.md")
        reason = f"The command exited with status 0, but {_NOTHING_CAME}."
        return [Evidence(witness="telemetry", sign="exited", reason=reason)]

    def weighed(self, verdict: Evidence | None, notes: Notes) -> Evidence | None:
        """A leg's verdict cannot answer for calls that it never saw, or that came after it."""
        threads = self._witness.threads
        if verdict is None or not threads.all:
            return verdict
        if notes.read(SAW_NO_TURN) is not None:
            return None
        is_early = verdict.sign == "done" and threads.last_call_began > notes.touched_at(OWN_RESULT) / 1e9
        return replace(verdict, witness="part") if is_early else verdict

    def close(self) -> None:
        if self._arrivals.refused:
            warn_once("refused", f"telemetry was refused, so turns may be missing: {self._arrivals.refusal}")
        if trouble := self._gateway.close():
            warn_once("forwarding", f"your own OTLP endpoint may lack some telemetry: {trouble}")

    def _new_gateway(self) -> Gateway:
        return Gateway(self._home, self._exporter.shared_destinations, self._hear)

    def _hear(self, news: list[Batch] | Refused) -> None:
        with self._lock, _contained():
            if isinstance(news, Refused):
                self._arrivals.note_refusal(news.cause)
                self._gap = self._arrivals.refusal if news.is_a_loss else self._gap
            elif self._reception:
                self._publish(self._reception, self._reception.take(news, time.monotonic()))

    def _publish(self, reception: Reception, all_news: Iterable[News]) -> None:
        for news in all_news:
            for step in news.steps:
                with _contained():
                    for act in self._witness.acts_in(step, self._intake):
                        self.turns += isinstance(act, Turn)
                        self.progress += not isinstance(act, Usage)
                        self._reporter.publish(event_of(act, self._identity.run, self._identity.leg))
            self._witness.threads.climb(reception.nodes)
