"""The formats that can be imported. Each is a module of this package, named in `FORMATS`."""

from collections.abc import Iterator
from typing import Protocol

from ops_agents.intake import Intake
from ops_bus.events.base import Event
from ops_console.importing.formats import fscars, recorded_runs, transcripts
from ops_console.importing.recording import Recording


class Format(Protocol):
    """What a format's module defines."""

    NAME: str  # As the summary calls it.

    def recognises(self, file: Recording) -> bool:
        """Whether the file is of this format, by its content: `file.first_records` or `file.head`."""

    def read(self, file: Recording, intake: Intake) -> Iterator[Event]:
        """Yields events as it reads. It tells `file.skip` what it cannot use, and raises only OSError."""


# A file belongs to the first that recognises it.
FORMATS: tuple[Format, ...] = (fscars, recorded_runs, transcripts)
