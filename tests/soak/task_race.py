"""Eight sidecars over 1,000 tasks, with 25 killed in mid-task."""

import tempfile
from pathlib import Path

from tests.benchmarks.figure import Figure
from tests.support.race import race


def measure():
    with tempfile.TemporaryDirectory() as folder:
        outcome = race(Path(folder), sidecars=8, tasks=1000, doomed=25, lost_after=20, within=3600)
    yield Figure("tasks completed exactly once, of 1,000", outcome.completed_once, "tasks", at_least=1000)
    yield Figure("leases that overlapped on one task", outcome.overlapping_leases, "leases", at_most=0)
    yield Figure("tasks whose command ran to its end twice", outcome.worked_twice, "tasks", at_most=0)
    yield Figure("sidecars killed in mid-task", outcome.kills, "kills", at_least=20)
    yield Figure("attempts that failed", outcome.failed_attempts, "attempts")
