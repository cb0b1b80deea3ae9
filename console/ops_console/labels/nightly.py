"""Runs the nightly labelling as a process of its own: transcripts are large, and the watch must not wait."""

import signal
import sys
import time
from pathlib import Path

import msgspec

from ops_bus.events.labels import LabellersRan
from ops_bus.home import Home
from ops_console.config import load_config
from ops_console.labels.labelling import propose_labels
from ops_console.store.record import Record


def main(folder: str, config: str) -> None:
    """Prints the labels to write and the event that closes the pass, as one JSON array."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinding ends a labeller's command too.
    home = Home(Path(folder), Path(config))
    with Record.at(home.database) as record:
        labelling = propose_labels(home, load_config(home.config).audit, record, time.time())
    failures = {each.name: each.failure for each in labelling.counts if each.failure}
    sys.stdout.buffer.write(msgspec.json.encode([*labelling.writes, LabellersRan(failures=failures)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
