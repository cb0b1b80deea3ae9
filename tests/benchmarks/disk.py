"""How fast the record grows while everything is kept, and once old heartbeats and text are being pruned."""

import tempfile
from pathlib import Path

from ops_bus.config.schema import config_from
from ops_bus.home import Home
from ops_console.rules.runs.rows import Run
from tests.benchmarks.figure import Figure
from tests.benchmarks.nights import Nights
from tests.support.pruning import prune

ROUND = 50_000  # Events: about nine hours of ten agents that never rest.
SHORT = config_from({"record": {"keep_heartbeats": "9h", "keep_text": "9h"}}).record


def measure():
    with tempfile.TemporaryDirectory() as folder:
        home = Home.at(Path(folder))
        nights, sizes = Nights(home), []
        for number in range(1, 7):
            nights.record(number * ROUND)
            sizes.append((home.database.stat().st_size, sum(run.turns for run in nights.timeline.rows(Run))))
            prune(home.database, SHORT)
    yield Figure("Growth for each turn, with nothing pruned", sizes[0][0] / sizes[0][1], "bytes")
    (size, turns), (last_size, last_turns) = sizes[2], sizes[-1]
    yield Figure(
        "Growth for each turn, for good", (last_size - size) / (last_turns - turns), "bytes", at_most=350
    )
