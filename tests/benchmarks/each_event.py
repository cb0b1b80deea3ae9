"""What a turn and a heartbeat cost the service, each by itself, beside release 0.1.0 and the bare loop."""

import asyncio
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from ops_bus.home import Home
from ops_console.store.record import Record
from tests.benchmarks.consumers import RELEASE, bare_loop, cost, service
from tests.benchmarks.figure import Figure
from tests.benchmarks.traffic import Traffic, fill

LEGS, EVENTS, ROUNDS = 500, 20_000, 5


def measure():
    with (
        tempfile.TemporaryDirectory() as name,
        service(Path(name, "now")) as ours,
        service(Path(name, "release"), RELEASE) as release,
        bare_loop(Path(name, "bare")) as bare,
    ):
        traffic = Traffic(LEGS)

        def costs(events):
            """All get the same messages, in turn."""
            messages = traffic.singly(events)
            return [
                cost(each, lambda home: asyncio.run(fill(home, messages)), len(events)) / len(events) * 1e6
                for each in (ours, release, bare)
            ]

        costs(traffic.starts())
        for what, make, bound in (("turn", traffic.turn, 0.5), ("heartbeat", traffic.heartbeat, 1)):
            rounds = [costs([make() for _ in range(EVENTS)]) for _ in range(ROUNDS)]
            now, before, least = map(median, zip(*rounds, strict=True))
            yield Figure(f"A {what}: processor time", now, "µs")
            yield Figure("  in 0.1.0", before, "µs")
            yield Figure("  in a bare loop from NATS to SQLite", least, "µs")
            yield Figure("  against 0.1.0", now / before, "times", at_most=bound)
        yield Figure(
            "Indexing a turn for search, in a process of its own", indexing(ours.address, Path(name)), "µs"
        )


def indexing(home, folder):
    """The service starts that process now and then, so the figures above leave it out."""
    copy = Home.at(folder / "copy")
    copy.folder.mkdir()
    with Record.at(home.database) as record, Record.scratch(copy.database) as target:
        record.connection.backup(target.connection)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "ops_console.search.index", copy.folder, copy.config], check=True)
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / (EVENTS * ROUNDS) * 1e6
