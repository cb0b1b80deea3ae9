"""`ops-console replay` over a million recorded events, and over the first quarter to compare memory."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from ops_agents.intake.prices import Prices
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, TurnTaken
from ops_bus.events.turns import Tokens, Usage
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender
from tests.benchmarks.figure import Figure
from tests.support.replies import prose
from tests.support.timeline import Timeline
from tests.support.turns import measure_call, measure_turn
from tests.support.watch import COMMAND

EVENTS = 1_000_000
AGENTS = 10
BEATS_PER_RUN = 40
CONFIG = '[night]\ntimezone = "UTC"\n'


def measure():
    with tempfile.TemporaryDirectory() as folder:
        home = Home.at(Path(folder))
        home.config.write_text(CONFIG)
        nights = Nights(home)
        nights.record(EVENTS // 4)
        _, _, early_peak = replay(home)
        nights.record(EVENTS)
        seconds, cpu_seconds, peak = replay(home)
    events = nights.timeline.world.position
    yield Figure(f"Replay of {events:,} events, whole command", events / seconds, "events/s", at_least=20_000)
    yield Figure("The same, by CPU time", events / cpu_seconds, "events/s")
    yield Figure("Peak memory", peak / 2**20, "MiB")
    yield Figure("Peak memory, against a quarter of the events", peak / early_peak, "times", at_most=1.25)


class Nights:
    """Ten agents that never rest. A run beats every 15 s for ten minutes, and takes a turn every 30 s.

    Each turn has text, a tool call with its result, and priced usage. One run in 50 dies, and one loops.
    """

    def __init__(self, home):
        self.timeline = Timeline(CONFIG, path=home.database)
        self._turns = [_turn(number) for number in range(200)]
        self._beats = count()
        self._places = {}

    def record(self, events):
        while self.timeline.world.position < events:
            batch, beat = divmod(next(self._beats), BEATS_PER_RUN)
            for agent in range(AGENTS):
                self._act(Sender(Role.AGENT, f"agent-{agent}"), batch * AGENTS + agent, beat)
            self.timeline.wait(15)
            if beat == BEATS_PER_RUN - 1:
                self.timeline.commit()
                self._places.clear()
        self.timeline.commit()

    def _act(self, sender, number, beat):
        run, dies, loops = f"run-{number}", number % 50 == 7, number % 50 == 8
        if dies and beat > 10:
            return
        events = [LegStarted(run=run)] if beat == 0 else []
        if beat % 2:
            events.append(TurnTaken(run=run, turn=self._turns[0 if loops else (number + beat) % 200]))
        if beat == BEATS_PER_RUN - 1:
            events += [FindingRaised(title="Slow page", key=f"page-{number % 20}", run=run)] * (
                number % 5 == 0
            )
            events.append(LegEnded(run=run, outcome="done"))
        self.timeline.send(sender, Heartbeat(run=run, elapsed=beat * 15))
        if events:
            place = self._places.get(run, 0)
            self.timeline.send(sender, *events, source=run, first=place)
            self._places[run] = place + len(events)


def _turn(seed):
    call = measure_call("read", {"path": f"{prose(20, seed)[:30]}.py"}, prose(600, seed + 1000))
    usage = Prices({}).priced(Usage(tokens=Tokens(input=900, output=120), model="claude-sonnet-4-5"))
    return measure_turn("tools", text=prose(200, seed), calls=[call], usage=usage, at=0)


def replay(home):
    """Seconds, CPU seconds and peak bytes. Its progress bar goes to this terminal."""
    began, cpu, peak = time.perf_counter(), _children_cpu(), 0
    with tempfile.TemporaryFile() as output:
        environment = os.environ | home.environment()
        process = subprocess.Popen([*COMMAND, "replay", "--json"], stdout=output, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        output.seek(0)
        counts = json.load(output)["counts"]
    assert counts.pop("kept") > 0 and not any(counts.values()), counts
    return seconds, _children_cpu() - cpu, peak


def _children_cpu():
    return os.times().children_user + os.times().children_system
