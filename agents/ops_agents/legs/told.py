"""Lists the calls that a Python leg has reported, so that its telemetry does not count them again."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ops_agents.atomic import PRIVATE
from ops_agents.legs import joining
from ops_bus.events.turns import Usage
from ops_bus.home import Home
from ops_bus.ids import content_id

LISTENS = "listens"  # A note: the wrapper receives telemetry.
TOLD = "told"  # The list's name among the notes, and that of the folder of lists in the home.
_UNCLAIMED = 2000


class ToldCall(NamedTuple):
    message: str = ""
    prompt_tokens: int = 0
    output_tokens: int = 0

    @classmethod
    def of(cls, message: str, usage: Usage | None) -> "ToldCall":
        return (
            cls(message, usage.tokens.total - usage.tokens.output, usage.tokens.output)
            if usage
            else cls(message)
        )

    @property
    def has_usage(self) -> bool:
        return bool(self.prompt_tokens or self.output_tokens)

    def likeness(self, other: "ToldCall") -> int:
        """Frameworks rename ids, and count the cache or the reasoning in their own ways."""
        same = [ours == theirs for ours, theirs in zip(self, other, strict=True) if ours and theirs]
        return 2 * sum(same) + (not (self.has_usage and other.has_usage))


_decode = msgspec.json.Decoder(ToldCall | str | int).decode


class ToldCalls:
    """One list. Legs add to it, and one receiver claims from it.

    Each line is JSON: a model call, a tool's name, or 1 and -1 for a leg that begins and ends.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._read_to = path, 0
        self._unclaimed: list[ToldCall] = []
        self._tools: set[str] = set()  # Their names.
        self._open_legs = 0

    @classmethod
    def begin(cls, home: Home, environ: Mapping[str, str], *, has_receiver: bool) -> "ToldCalls | None":
        """The list for a leg in this process. None if no receiver of this home could hear the same calls."""
        notes = environ.get(joining.NOTES, "")
        if notes and cls.is_kept_in(Path(notes, LISTENS)):
            told = cls(Path(notes, TOLD))
        elif has_receiver and (instance := _instance_of_this_process()):
            told = cls(path_for(home, instance))
        else:
            return None
        told._append(1)
        return told

    @staticmethod
    def is_kept_in(path: Path) -> bool:
        return os.access(path, os.F_OK)

    def add(self, usage: Usage | None) -> None:
        self._append(ToldCall.of(usage.message if usage else "", usage))

    def add_tool(self, name: str) -> None:
        if name not in self._tools:
            self._tools.add(name)
            self._append(name.encode(errors="replace").decode())

    def end(self) -> None:
        self._append(-1)

    def has_open_leg(self) -> bool:
        self._read_on()
        return self._open_legs > 0

    def has_tool(self, name: str) -> bool:
        self._read_on()
        return name in self._tools

    def claim(self, response: str, usage: Usage | None) -> ToldCall | None:
        """The listed call that is this one, which then stands for no other."""
        self._read_on()
        match = max(self._unclaimed, key=(wanted := ToldCall.of(response, usage)).likeness, default=None)
        if match is None or not wanted.likeness(match):
            return None
        self._unclaimed.remove(match)
        return match

    def _append(self, entry: ToldCall | str | int) -> None:
        with suppress(OSError, UnicodeError):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._path.touch(PRIVATE)
            with self._path.open("ab") as file:
                file.write(msgspec.json.encode(entry) + b"\n")

    def _read_on(self) -> None:
        with suppress(OSError, msgspec.DecodeError), self._path.open("rb") as file:
            file.seek(self._read_to)
            for line in (each for each in file if each.endswith(b"\n")):
                self._read_to += len(line)
                if isinstance(entry := _decode(line), ToldCall):
                    self._unclaimed.append(entry)
                elif isinstance(entry, str):
                    self._tools.add(entry)
                else:
                    self._open_legs += entry
        del self._unclaimed[:-_UNCLAIMED]


def path_for(home: Home, instance: str) -> Path:
    """Of the list of the process with this `service.instance.id`."""
    return home.folder / TOLD / content_id("p", instance)


def _instance_of_this_process() -> str:
    """It imports nothing: without OpenTelemetry's API there are no spans."""
    api = sys.modules.get("opentelemetry.trace")
    resource = getattr(api.get_tracer_provider(), "resource", None) if api else None
    return str(resource.attributes.get("service.instance.id", "")) if resource else ""
