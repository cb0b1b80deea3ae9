"""`up` and `config apply` after an edit, on a year-old record with an incident labelled real."""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import LegEnded, SidecarAlive, TurnTaken
from ops_bus.events.turns import Tokens, Turn, Usage
from ops_bus.events.watch import Tick
from ops_bus.formatting import DAY
from ops_bus.subjects import Role, Sender
from ops_console.health import find_service
from ops_console.kernel.fold import LogEntry
from ops_console.replay.idling import pass_over
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import by_hand
from tests.benchmarks.figure import Figure
from tests.support.processes import eventually
from tests.support.timeline import SERVICE, Timeline
from tests.support.watch import Watch

UTC = '[night]\ntimezone = "UTC"\n'
SIDECAR = Sender(Role.SIDECAR, "host")
TURN = Turn(kind="text", usage=Usage(tokens=Tokens(input=900, output=80), cost_usd=0.01))
YEARS = {"a run a night": (1, 0), "40,000 runs and 15,000 open findings": (110, 44)}


def measure():
    for name, (runs, findings) in YEARS.items():
        with tempfile.TemporaryDirectory() as folder:
            watch = Watch(Path(folder))
            live_a_year(watch.home, runs, findings)
            try:
                seconds = median(_time_until_watching(watch, cap) for cap in (4, 5, 6))
                yield Figure(f"From `up` to watching, on a year of {name}", seconds, "s", at_most=2)
                watch.configure(f"{UTC}[findings]\ncap = 7")
                began = time.perf_counter()
                assert watch.spawn("config", "apply", stdout=subprocess.DEVNULL).wait() == 0
                yield Figure("  `config apply`", time.perf_counter() - began, "s")
            finally:
                watch.down()


def _time_until_watching(watch, cap):
    watch.down()
    watch.configure(f"{UTC}[findings]\ncap = {cap}")
    began = time.perf_counter()
    with watch.spawn("up", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        eventually(lambda: (service := find_service(watch.home)) and service.is_current, pause=0.01)
        seconds = time.perf_counter() - began
    eventually(lambda: not find_service(watch.home).is_checking_policy, 300)
    assert not watch.json("status")["edits_not_in_force"]
    return seconds


def live_a_year(home, runs, findings):
    timeline = Timeline(UTC, start=time.time() - 365 * DAY - 3600, path=home.database)
    for night in range(365):
        for number in range(runs):
            run, outcome = f"r{night}-{number}", "failed" if number % 100 == night % 100 else "done"
            turns = [TurnTaken(run=run, turn=TURN)] * 3
            timeline.agent(f"agent{number % 20}", *turns, LegEnded(run=run, outcome=outcome))
        for number in range(findings):
            timeline.agent("agent0", FindingRaised(title=f"Fault {night}x{number}", key=f"{night}-{number}"))
        _idle(timeline, DAY)
    timeline.operator(by_hand(timeline.rows(Incident)[0].id, "real"))
    timeline.commit().write([("INSERT INTO pruned VALUES ('heartbeats', ?)", [(timeline.world.position,)])])
    timeline.record.connection.close()


def _idle(timeline, seconds):
    """Stores ticks and a sidecar's beats as pruning leaves them. Folding them would take minutes."""
    world, legs = timeline.world, timeline.world.policy.legs
    steady = ((SERVICE, Tick(), legs.tick), (SIDECAR, SidecarAlive(), legs.heartbeat))
    for sender, event, _ in steady:
        timeline.send(sender, event)
    at, watch = world.now, world.watch
    for sender, event, period in steady:
        count, what = int(seconds / period) - 1, (sender.log_subject, codec.tag_of(type(event)))
        pulse = (at, at + seconds, watch, watch + seconds, count, *what, codec.encode(event))
        timeline.commit().write([("INSERT INTO pulses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [pulse])])
        last = (world.position + count, at + seconds - period, watch + seconds - period)
        pass_over(world, LogEntry(*last, what[0], "", 0, what[1], None, b""))
    timeline.now = world.heard = world.now = at + seconds
    world.watch += seconds
    for sender, event, _ in steady:
        timeline.send(sender, event)
