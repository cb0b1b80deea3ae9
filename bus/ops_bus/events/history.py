"""Runs that happened before they were watched. They keep their own ids and times, and alert no one.

An importer sends `RunImported` before anything else about a run. Sending any of these again adds nothing.
"""

from ops_bus.endings import Outcome
from ops_bus.events.base import Count, Id, Name, OperatorEvent, Timestamp
from ops_bus.events.turns import Turn, Usage
from ops_bus.ids import content_id
from ops_bus.value import Value


class HistoryEvent(OperatorEvent):
    """An event about a recorded run."""

    run: Id  # For a session, the id that its hooks use, so that both make one run.
    at: Timestamp | None = None  # None: the recording has no times.


class RunImported(HistoryEvent, tag="run_imported"):
    """A recorded run began. Several files may tell of the same one."""

    agent: Name
    scope: str = ""
    via: str = ""
    prompt: str = ""  # Its first.
    transcript: str = ""  # The file that tells of it.


class TurnMarks(Value):
    """Hashes of a turn that is known only by its place, so that another run's is not taken for it."""

    previous: str = ""  # The id of the turn before,
    history: str = ""  # and its `digest`.
    text: str = ""
    calls: tuple[str, ...] = ()
    results: tuple[str, ...] = ()  # Empty where one is not known.

    @property
    def digest(self) -> str:
        return content_id("m", self.history, self.text, *self.calls)

    def difference_from(self, known: "TurnMarks") -> str:
        """Its first mark that contradicts the other's. A turn may gain calls and results, and be the same."""
        pairs = [(self.history, known.history), (self.text, known.text)]
        pairs += [
            *zip(self.calls, known.calls, strict=False),
            *zip(self.results, known.results, strict=False),
        ]
        return next((mine for mine, theirs in pairs if mine and theirs and mine != theirs), "")


class TurnImported(HistoryEvent, tag="turn_imported"):
    """One recorded reply, with the results of its tool calls. It counts once per run and `id`."""

    id: Id
    turn: Turn
    marks: TurnMarks | None = None


class UsageImported(HistoryEvent, tag="usage_imported"):
    """Tokens that were recorded apart from their turn. `usage.message` is what makes them count once."""

    usage: Usage


class EndImported(HistoryEvent, tag="end_imported"):
    """A file's account of a run is over. Without an `outcome` the run's state is `unknown`."""

    outcome: Outcome | None = None
    reason: str = ""
    cause: str = ""
    compactions: Count = 0
