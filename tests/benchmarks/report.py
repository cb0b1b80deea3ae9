"""`ops-console report` over a year of history, as a process of its own."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import LegEnded, TurnTaken
from ops_bus.events.turns import Tokens, Turn, Usage
from ops_bus.events.watch import IncidentAcknowledged
from ops_bus.home import Home
from ops_console.rules.incidents import Incident
from tests.benchmarks.figure import Figure
from tests.support.timeline import Timeline
from tests.support.watch import COMMAND

NIGHTS, RUNS, FINDINGS = 365, 200, 8  # The last two are for each night.
TURN = Turn(kind="text", usage=Usage(tokens=Tokens(input=900, output=80), cost_usd=0.01))


def measure():
    with tempfile.TemporaryDirectory() as folder:
        home = Home.at(Path(folder))
        _live_a_year(home)
        old_night = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 200 * 86400))
        for name, options in (("the last night", []), ("a night long past", ["--night", old_night])):
            seconds = statistics.median(_time_report(home, options) for _ in range(5))
            yield Figure(f"report of {name}, among {NIGHTS * RUNS:,} runs", seconds, "s", at_most=1)


def _live_a_year(home):
    config = '[legs]\nheartbeat = "18h"\nlost_after = "36h"'
    timeline = Timeline(config, start=time.time() - NIGHTS * 86400, path=home.database)
    for night in range(NIGHTS):
        for number in range(RUNS):
            run, outcome = f"r{night}-{number}", "failed" if number % 50 == night % 50 else "done"
            timeline.agent(
                f"agent{number % 20}", TurnTaken(run=run, turn=TURN), LegEnded(run=run, outcome=outcome)
            )
        timeline.agent(
            "agent0", *(FindingRaised(title="A fault", key=f"{night}-{n}") for n in range(FINDINGS))
        )
        if night % 7 == 0:
            timeline.operator(
                *(IncidentAcknowledged(incident=each.id) for each in timeline.world.open(Incident))
            )
        timeline.wait("24h")
        timeline.commit()


def _time_report(home, options):
    began = time.perf_counter()
    command = [*COMMAND, "report", *options]
    result = subprocess.run(command, env=os.environ | home.environment(), capture_output=True, text=True)
    assert f"{RUNS} runs" in result.stdout, result.stdout + result.stderr
    return time.perf_counter() - began
