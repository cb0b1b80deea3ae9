"""A list by which a process's own reports and its telemetry keep from counting one call twice."""

import os
import sys
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from ops_agents.atomic import PRIVATE
from ops_agents.legs import joining
from ops_bus.events.base import Event
from ops_bus.events.runs import ToolUsed, TurnTaken, UsageReported
from ops_bus.events.turns import Tokens, Usage
from ops_bus.home import Home
from ops_bus.ids import content_id

TOLD = "told"  # The list's name among a wrapper's notes, and that of the folder of lists in the home.
_CLOCKS_DIFFER = 0.25
_KEPT = 2000  # Calls that the other side has yet to match.


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """One line. What a leg or `emit` has `told`, telemetry has `heard`, or both: that is an `echo`."""

    kind: Literal["opened", "closed", "told", "told_tool", "heard", "heard_tool", "echo"]
    name: str = ""  # A response's id, or a tool's name.
    prompt_tokens: int = 0
    output_tokens: int = 0
    at: float = 0  # When a call was told; for one that was heard, when it began.

    @property
    def has_usage(self) -> bool:
        return bool(self.prompt_tokens or self.output_tokens)

    def likeness(self, told: "Entry") -> int:
        """Of a call that was heard. Frameworks rename ids, and count the cache or reasoning their own way."""
        same = (self.prompt_tokens == told.prompt_tokens) + (self.output_tokens == told.output_tokens)
        if self.name and self.name == told.name:
            return 4 + same
        if self.at > told.at + _CLOCKS_DIFFER:  # Another agent's, which came later.
            return 0
        if not (self.has_usage and told.has_usage):
            return 1
        return 1 + same if same > bool(self.name and told.name) else 0


_decode = msgspec.json.Decoder(Entry).decode


class ToldCalls:
    """One list, as one process knows it. Whichever side is first with a call publishes it."""

    def __init__(self, path: Path) -> None:
        self._path, self._read_to = path, 0
        self._unclaimed: list[Entry] = []
        self._heard: Counter[tuple[str, int]] = Counter()
        self._tools: set[Entry] = set()
        self._open_legs, self._has_echoed = 0, False
        self.has_had_leg = False  # A leg speaks for its own ending, and `emit` need not.

    @classmethod
    def of_wrapper(cls, environ: Mapping[str, str]) -> "ToldCalls | None":
        """None unless this process is under a wrapper that reads telemetry."""
        notes = environ.get(joining.NOTES, "")
        return cls.found_at(Path(notes, TOLD)) if notes else None

    @classmethod
    def of_this_process(cls, home: Home) -> "ToldCalls | None":
        """For a standing receiver. It imports nothing: without OpenTelemetry's API there are no spans."""
        api = sys.modules.get("opentelemetry.trace")
        resource = getattr(api.get_tracer_provider(), "resource", None) if api else None
        instance = resource.attributes.get("service.instance.id") if resource else None
        return cls(path_for(home, str(instance))) if instance else None

    @classmethod
    def found_at(cls, path: Path) -> "ToldCalls | None":
        return cls(path) if os.access(path, os.F_OK) else None

    def open_leg(self) -> None:
        self._append(Entry("opened"))

    def close_leg(self) -> None:
        self._append(Entry("closed"))

    def admits(self, event: Event) -> bool:
        """Lists what the event reports. False if telemetry has published that already."""
        if isinstance(event, ToolUsed):
            self._read_on()
            if self._has_echoed and Entry("heard_tool", event.call.name) in self._tools:
                return False
            self._add_tool(Entry("told_tool", event.call.name))
        elif isinstance(event, UsageReported) or (
            isinstance(event, TurnTaken) and event.turn.kind != "error"
        ):
            self._read_on()
            usage = event.usage if isinstance(event, UsageReported) else event.turn.usage
            call = _call("told", usage.message if usage else "", usage, time.time())
            is_echo = self._heard[call.name, call.output_tokens] > 0
            self._append(msgspec.structs.replace(call, kind="echo") if is_echo else call)
            return not is_echo
        return True

    def has_open_leg(self) -> bool:
        self._read_on()
        return self._open_legs > 0

    def claim(self, response: str, usage: Usage | None, began: float) -> Entry | None:
        """The told call that a span is of, and no other is. With none, the span is listed as heard."""
        self._read_on()
        heard = _call("heard", response, usage, began)
        if (match := max(self._unclaimed, key=heard.likeness, default=None)) and heard.likeness(match):
            self._unclaimed.remove(match)
            return match
        if response:
            self._append(heard)
        return None

    def claim_tool(self, name: str) -> bool:
        """Whether the calls of this tool are told. If not, it is listed as heard."""
        self._read_on()
        if not (is_told := Entry("told_tool", name) in self._tools):
            self._add_tool(Entry("heard_tool", name))
        return is_told

    def _add_tool(self, entry: Entry) -> None:
        if entry not in self._tools:
            self._append(entry)

    def _append(self, entry: Entry) -> None:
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
                self._take_in(_decode(line))

    def _take_in(self, entry: Entry) -> None:
        if entry.kind in ("opened", "closed"):
            self._open_legs += 1 if entry.kind == "opened" else -1
            self.has_had_leg = True
        elif entry.kind == "told":
            self._unclaimed.append(entry)
            del self._unclaimed[:-_KEPT]
        elif entry.kind in ("heard", "echo"):
            self._has_echoed |= entry.kind == "echo"
            self._heard[entry.name, entry.output_tokens] += 1 if entry.kind == "heard" else -1
            if len(self._heard) > _KEPT:
                del self._heard[next(iter(self._heard))]
        else:
            self._tools.add(entry)


def path_for(home: Home, instance: str) -> Path:
    """Of the list of the process with this `service.instance.id`."""
    return home.folder / TOLD / content_id("p", instance)


def _call(kind: Literal["told", "heard"], response: str, usage: Usage | None, at: float) -> Entry:
    tokens = usage.tokens if usage else Tokens()
    return Entry(kind, response, tokens.prompt, tokens.output, at)
