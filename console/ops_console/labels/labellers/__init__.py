"""A labeller looks at incidents or fires, and gives a verdict on those that it can judge."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from ops_bus.events.labels import FireOutcome, IncidentVerdict, Rank
from ops_bus.value import Value
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire
from ops_console.store.record import Record

Target = Incident | Fire


class Verdict(Value):
    id: str
    value: IncidentVerdict | FireOutcome
    reason: str = ""


class LabellerFailed(Exception):
    """None of its verdicts count. The other labellers go on."""


class Labeller(Protocol):
    name: str
    rank: Rank

    def targets(self, record: Record) -> Iterator[Target]:
        """All that is within its scope."""

    def judge(self, record: Record, targets: Sequence[Target]) -> Iterator[Verdict]:
        """A target that gets no verdict is skipped, and keeps its label."""
