"""Notes between the wrapper and a Python leg inside it. They are files, so they need no bus."""

import contextlib
from pathlib import Path
from typing import cast

from ops_agents.legs.endings import LegResult
from ops_bus.endings import Outcome

ADOPTED = "adopted"  # A Python leg speaks for the wrapper's leg.
HANDED_OFF = "handed-off"  # It holds the token, if the wrapper is to start the successor.
INTERRUPTED = "interrupted"  # Why the wrapper sent a signal.
OWN_RESULT = "own-word"  # How the leg says that it ended.


class Notes:
    """A folder of notes, each written once. With `folder` empty, none can be left or read."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def leave(self, name: str, text: str = "") -> bool:
        """False if the note is there already, or cannot be written."""
        with contextlib.suppress(OSError), self._path(name).open("x", encoding="utf-8") as note:
            note.write(text)
            note.flush()
            return True
        return False

    def read(self, name: str) -> str | None:
        with contextlib.suppress(OSError):
            return self._path(name).read_text(encoding="utf-8")
        return None

    def leave_result(self, name: str, result: LegResult) -> None:
        self.leave(name, " ".join(result).encode(errors="replace").decode())

    def read_result(self, name: str) -> LegResult | None:
        outcome, _, reason = (self.read(name) or "").partition(" ")
        return LegResult(cast(Outcome, outcome), reason) if outcome else None

    def _path(self, name: str) -> Path:
        if not self.folder:
            raise FileNotFoundError("there is no wrapper, or it could not make a folder")
        return Path(self.folder, name)
