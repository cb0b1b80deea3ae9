"""10,000 simulated nights. `simulate(SEED)` repeats a breach that is printed."""

from concurrent.futures import ProcessPoolExecutor

from tests.benchmarks.figure import Figure
from tests.simulation.nights import NIGHTS, simulate
from tests.simulation.promises import PROMISES

SEEDS = 10_000 // NIGHTS


def measure():
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(simulate, range(SEEDS), chunksize=20))
    breaches = {text: promise for result in results for text, promise in result.breaches.items()}
    for text in list(breaches)[:20]:
        print(f"  {text}")
    yield Figure("nights simulated", len(results) * NIGHTS, "nights")
    yield Figure("runs", sum(result.runs for result in results), "runs")
    yield Figure("events folded", sum(result.events for result in results), "events")
    for promise in PROMISES:
        yield Figure(promise, list(breaches.values()).count(promise), "breaches", at_most=0)
