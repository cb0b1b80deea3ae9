"""A night: one producer, watched in one way, plays one plot."""

from dataclasses import dataclass, field, replace

from tests.clis.apis import Tokens
from tests.clis.night import CONFIG as TIMERS
from tests.clis.night import LOST_AFTER, WRAPPED
from tests.clis.prices import cost
from tests.producers.plots import Plot
from tests.producers.producers import Producer, exporting
from tests.producers.truth import counts
from tests.support.watch import COMMAND

STANDING = "standing"
CONFIG = f'{TIMERS}no_progress_after = {LOST_AFTER}\n[otlp]\nlisten = "127.0.0.1:0"\n'


@dataclass(frozen=True)
class Night:
    producer: Producer
    way: str
    title: str
    plot: Plot
    states: tuple  # One for each run. The second is that of the run beside.
    incidents: frozenset
    variables: dict = field(default_factory=dict)
    shows_content: bool = True  # It has the producer's variables for that.
    is_patient: bool = False  # `no_progress_after` does not pass during the night.

    @property
    def name(self):
        return f"{self.producer.name}/{self.way}/{self.title}"

    @property
    def agent(self):
        return self.name.replace("/", "-")

    def config(self):
        """Its part of the watch's."""
        return f'[agents.{self.agent}]\nlegs.no_progress_after = "1h"\n' if self.is_patient else ""

    def play(self, folder, watch, url):
        """Returns the model's replies."""
        with self.plot.stage(self.producer, folder / self.name) as stage:
            command = self.plot.command(stage)
            if self.way == WRAPPED:
                command = [*COMMAND, "run", "--agent", self.agent, "--otlp", "--", *command]
                stage.environment |= watch.home.environment()
            else:
                stage.environment |= exporting(self.agent) | {"OTEL_EXPORTER_OTLP_ENDPOINT": url}
            stage.environment |= self.variables | (self.producer.content if self.shows_content else {})
            self.plot.see_through(stage, stage.start(command))
        return stage.model.replies()

    def faults(self, replies, all_runs, all_incidents):
        runs = [run for run in all_runs if run["agent"] == self.agent]
        runs.sort(key=lambda run: run["state"] != self.states[0])
        if tuple(run["state"] for run in runs) != self.states:
            yield f"{[(run['state'], run['reason']) for run in runs]}, not {list(self.states)}"
        kinds = {each["kind"] for each in all_incidents if each["agent"] == self.agent}
        if kinds != self.incidents:
            yield f"incidents {sorted(kinds)}, not {sorted(self.incidents)}"
        if len(runs) == len(self.states):
            beside = [reply for reply in replies if reply.thread == "beside" and len(runs) > 1]
            shares = [reply for reply in replies if reply not in beside], beside
            for run, share in zip(runs, shares, strict=False):
                yield from self._miscounts(run, share)

    def _miscounts(self, run, replies):
        if not self.producer.reports_cache:
            replies = [replace(reply, tokens=_uncached(reply.tokens)) for reply in replies]
        for name, true in counts(replies).items():
            if run[name] != true:
                yield f"{name} {run[name]}, not {true}"
        price = sum(cost(self.producer.api, reply.model, reply.tokens) for reply in replies)
        if abs((run["cost_usd"] or 0) - price) > price / 100:
            yield f"cost {run['cost_usd']}, not {price:g}"


def _uncached(tokens):
    return Tokens(input=sum(tokens) - tokens.output, output=tokens.output)
