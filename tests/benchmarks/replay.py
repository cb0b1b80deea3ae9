"""`ops-console replay` over a million recorded events, and over the first quarter to compare memory."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ops_bus.home import Home
from tests.benchmarks.figure import Figure
from tests.benchmarks.nights import CONFIG, Nights
from tests.support.watch import COMMAND

EVENTS = 1_000_000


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
