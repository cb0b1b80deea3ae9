"""The wrapper's hold on the scribe of one execution."""

import os
import select
import time
from collections.abc import Callable
from typing import NamedTuple

from ops_agents.keeper.handle import ScribeOrders
from ops_agents.output.file import OutputFile, read_kept, remark
from ops_agents.output.folder import Limits, file_of
from ops_bus import credentials
from ops_bus.config.service import RecordTable
from ops_bus.home import Home

PATIENCE = 3.0  # For the scribe, once the command has exited. It then goes on alone.


class Keeping(NamedTuple):
    """Where a run's output is kept, and within which limits."""

    file: OutputFile
    limits: Limits


def begin_keeping(home: Home, record: RecordTable, run: str) -> Keeping | None:
    """Makes the run's file, so that a run which prints nothing is told from one whose output is gone."""
    if not (file := file_of(home, record, run)):
        return None
    has_earlier = read_kept(file.path, only_header=True) is not None  # As when a run's id is used again.
    file.add(remark(f"the command starts at {time.strftime('%Y-%m-%d %H:%M:%S %z')}") if has_earlier else "")
    return Keeping(file, Limits.of(record))


class ScribeHandle:
    """Raises OSError."""

    def __init__(self, keeping: Keeping) -> None:
        self._keeping = keeping
        self.limit = keeping.limits.of_a_run
        self._done, self._doing = os.pipe()
        self._inlets: list[list[int]] = []

    def inlet(self, *file: int) -> int:
        """A pipe for one stream's feed. See `Inlet` for the descriptors of a `file`. Raises OSError."""
        theirs, ours = os.pipe()
        self._inlets.append([theirs, *map(os.dup, file)])
        return ours

    def orders(self) -> ScribeOrders:
        file, limits = self._keeping
        settings = {"path": str(file.path), "run": file.run, "limits": tuple(limits)}
        return ScribeOrders(self._inlets, self._doing, settings | {"secrets": credentials.learnt()})

    def hand_over(self) -> None:
        """Once the keeper has started, or has failed to."""
        for descriptor in self.orders().descriptors:
            os.close(descriptor)

    def finish(self, give_up: Callable[[], bool]) -> None:
        poll, deadline = select.poll(), time.monotonic() + PATIENCE
        poll.register(self._done, select.POLLIN)
        while not poll.poll(100) and time.monotonic() < deadline and not give_up():
            pass
        os.close(self._done)
