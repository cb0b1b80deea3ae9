"""What a command pays for the wrapper, with its output kept and with `record.text = false`."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.benchmarks.figure import Figure
from tests.support.watch import watching

ROUNDS = 15
FLOOD = ("sh", "-c", "yes an ordinary line of a log | head -c 200000000")


def measure():
    for name, config in (("output kept", ""), ("no text recorded", "record.text = false")):
        with tempfile.TemporaryDirectory() as folder, watching(Path(folder), config=config) as watch:
            repository = Path(folder) / "repository"
            subprocess.run(["git", "init", "--quiet", repository], check=True)
            yield Figure(f"`run -- true`, {name}", 1000 * seconds(watch, ["true"], folder), "ms")
            yield Figure("  in a git repository", 1000 * seconds(watch, ["true"], repository), "ms")
            yield Figure("  printing 200 MB", 1000 * seconds(watch, FLOOD, folder, rounds=3), "ms")


def seconds(watch, command, folder, rounds=ROUNDS):
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        run = watch.spawn("run", "--agent", "bench", "--", *command, cwd=folder, stdout=subprocess.DEVNULL)
        assert run.wait() == 0
        times.append(time.perf_counter() - began)
    return statistics.median(times)
