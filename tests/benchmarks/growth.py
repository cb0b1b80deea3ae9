"""The service's processor time for an event as legs and history grow, and a restart with a long history."""

import tempfile
import time
from pathlib import Path
from statistics import median

from ops_console.store.record import Record
from tests.benchmarks.figure import Figure
from tests.benchmarks.traffic import Traffic, drain
from tests.support.faults import kill_service
from tests.support.watch import watching

LEGS, HISTORY, SAMPLE = 2000, 100_000, 20_000


def measure():
    with (
        tempfile.TemporaryDirectory() as folder,
        watching(Path(folder, "base"), "") as base,
        watching(Path(folder, "crowded"), "") as crowded,
        watching(Path(folder, "old"), "") as old,
    ):
        for watch, events in ((old, 10 * HISTORY), (base, HISTORY), (crowded, HISTORY)):
            add_history(watch, events)
        plain, with_legs, with_history = costs({base: LEGS, crowded: 10 * LEGS, old: LEGS})
        yield Figure(f"An event, with {LEGS:,} legs and {HISTORY:,} events stored", plain * 1e6, "µs")
        yield Figure("The same with ten times the legs", with_legs / plain, "times", at_most=1.3)
        yield Figure("The same with ten times the history", with_history / plain, "times", at_most=1.3)
        seconds = median(restart(old) for _ in range(3))
        yield Figure("From kill -9 to watching again, with a million events stored", seconds, "s", at_most=2)
        with Record.at(old.home.database) as record:
            size = old.home.database.stat().st_size / record.clock().position
        yield Figure("The record's size for an event", size, "bytes")


def add_history(watch, events):
    for _ in range(events // HISTORY):
        traffic = Traffic(LEGS)
        drain(watch, traffic.batched([*traffic.starts(), *traffic.mix(HISTORY), *traffic.ends()]))


def costs(legs_of):
    """The services take turns, so that a change in the machine's speed touches all alike."""
    traffic_of = {watch: Traffic(legs) for watch, legs in legs_of.items()}
    for watch, traffic in traffic_of.items():
        drain(watch, traffic.batched(traffic.starts()))
    rounds = [
        [drain(watch, traffic.singly(traffic.mix(SAMPLE))).cost for watch, traffic in traffic_of.items()]
        for _ in range(5)
    ]
    return [median(each) for each in zip(*rounds, strict=True)]


def restart(watch):
    kill_service(watch)
    began = time.perf_counter()
    watch.up()
    return time.perf_counter() - began
