"""What raising one finding costs, from the event's bytes to the commit, in a short and a long backlog."""

import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from random import Random

from ops_bus.events.findings import FindingRaised
from ops_bus.ids import finding_id
from ops_console.queries.findings import similar_to
from ops_console.rules.findings.known import one_finding
from ops_console.rules.findings.rows import Finding
from tests.benchmarks.figure import Figure
from tests.support.timeline import Timeline

SIZES = (5_000, 50_000)
AGENTS, ROUNDS = 10, 200
_WORDS = Path(__file__).with_name("words.txt").read_text().split()


def _finding(number):
    """One in five shares its cause with others."""
    dice = Random(number)
    evidence = f"KeyError: 'field{number % 50}'" if number % 5 == 0 else " ".join(dice.sample(_WORDS, 30))
    severity = dice.choice(["low", "medium", "high"])
    return FindingRaised(
        title=" ".join(dice.sample(_WORDS, 7)), key=str(number), severity=severity, evidence=evidence
    )


def _filled(path, size):
    timeline = Timeline(path=path)
    timeline.record.connection.execute("PRAGMA synchronous = NORMAL")  # As the service has it.
    for start in range(0, size, 100):
        timeline.sleep(1)
        timeline.agent(f"agent-{start // 100 % AGENTS}", *map(_finding, range(start, start + 100)))
        timeline.commit()
    return timeline


def _raise(timeline, number):
    """The seconds for the rules and the commit, and for the look-alikes by each of the two ways."""
    event, moments = _finding(number), [time.perf_counter()]
    timeline.agent(f"agent-{number % AGENTS}", event)
    timeline.commit()
    moments.append(time.perf_counter())
    one_finding(timeline.world, None, event.key)
    moments.append(time.perf_counter())
    similar_to(timeline.record, timeline.get(Finding, finding_id("", event.key, "")))
    moments.append(time.perf_counter())
    return [later - earlier for earlier, later in pairwise(moments)]


def measure():
    with tempfile.TemporaryDirectory() as folder:
        timelines = [_filled(Path(folder, f"{size}.db"), size) for size in SIZES]
        # In turns, so that a busy moment on the machine slows both alike.
        rounds = [[_raise(each, 10**6 + number) for each in timelines] for number in range(ROUNDS)]
    for step, name in enumerate(
        ("raising a finding", "its look-alikes, from the service", "the same, from the record")
    ):
        few, many = (statistics.median(each[size][step] for each in rounds) for size in (0, 1))
        yield Figure(f"{name}, among 5,000: median", few * 1e3, "ms")
        yield Figure("  among 50,000, against that", many / few, "times", at_most=2)
