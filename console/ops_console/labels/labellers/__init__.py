"""The contract of a labeller. Each module beside this one is a labeller."""

from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

from ops_bus.events.labels import FireOutcome, IncidentVerdict, Rank
from ops_bus.value import Value
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire
from ops_console.store.record import Record

Target = TypeVar("Target", bound=Incident | Fire)


class LabellerVerdict(Value):
    """The label that a labeller offers for the incident or fire with this id."""

    id: str
    value: IncidentVerdict | FireOutcome
    reason: str = ""


class LabellerFailed(Exception):
    """A labeller could not finish. None of its verdicts count, and the other labellers go on."""


class Labeller(Protocol[Target]):
    """Judges incidents or fires."""

    name: str
    rank: Rank

    def targets(self, record: Record) -> Iterator[Target]:
        """Yields every incident or fire within its scope, labelled or not."""

    def judge(self, record: Record, targets: Sequence[Target]) -> Iterator[LabellerVerdict]:
        """Yields at most one verdict for each target; one without keeps its label. Raises LabellerFailed."""
