"""Runs that happened before they were watched. They keep their own ids and times, and alert no one.

An importer sends `RunImported` before anything else about a run. Sending any of these again adds nothing.
"""

from ops_bus.endings import Outcome
from ops_bus.events.base import Count, Id, Name, OperatorEvent, Timestamp
from ops_bus.events.turns import Turn, Usage


class HistoryEvent(OperatorEvent):
    """An event about a recorded run."""

    run: Id  # For a session, the id that its hooks use, so that both make one run.
    at: Timestamp | None = None  # None: the recording has no times.


class RunImported(HistoryEvent, tag="run_imported"):
    """A recorded run began. Several files may tell of the same one."""

    agent: Name
    scope: str = ""
    via: str = ""


class TurnImported(HistoryEvent, tag="turn_imported"):
    """One recorded reply, with the results of its tool calls. It counts once per run and `id`."""

    id: Id
    turn: Turn


class UsageImported(HistoryEvent, tag="usage_imported"):
    """Tokens that were recorded apart from their turn. `usage.message` is what makes them count once."""

    usage: Usage


class EndImported(HistoryEvent, tag="end_imported"):
    """A file's account of a run is over. Without an `outcome` the run's state is `unknown`."""

    outcome: Outcome | None = None
    reason: str = ""
    compactions: Count = 0
