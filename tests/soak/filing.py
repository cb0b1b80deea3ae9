"""200 findings over 40 nights, with the service killed and GitHub failing at random."""

import tempfile
from pathlib import Path

from tests.benchmarks.figure import Figure
from tests.support.filing_storm import file_through_storm

FINDINGS, CAP = 200, 5


def measure():
    with tempfile.TemporaryDirectory() as folder:
        outcome = file_through_storm(Path(folder), findings=FINDINGS, cap=CAP, kill_chance=0.15, seed=4)
    once = sum(count == 1 for count in outcome.issues_by_title.values())
    yield Figure("findings that became exactly one issue", once, "findings", at_least=FINDINGS)
    yield Figure("issues in all", outcome.issues_by_title.total(), "issues", at_most=FINDINGS)
    yield Figure("most filed in one night", max(outcome.filed_by_night.values()), "findings", at_most=CAP)
    yield Figure("nights", len(outcome.filed_by_night), "nights")
    yield Figure("kills of the service", outcome.kills, "kills", at_least=10)
    yield Figure("other faults of the tracker", outcome.faults, "faults", at_least=10)
    yield Figure("requests made against a rate limit", outcome.too_soon, "requests", at_most=0)
