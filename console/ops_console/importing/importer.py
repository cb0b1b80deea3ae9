"""Turns files into the events that the record lacks, a few at a time, so that memory stays flat."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec

from ops_agents.bounded import PastLimit
from ops_agents.intake import Intake
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.history import EndImported, HistoryEvent, TurnImported
from ops_bus.events.labels import HookFired, LabelGiven
from ops_bus.subjects import Role, Sender
from ops_console.importing.formats import FORMATS
from ops_console.importing.namesakes import Namesakes
from ops_console.importing.recording import Recording
from ops_console.rules.history import ImportedTurn, adds_anything
from ops_console.rules.labels import Fire, Label, label_from, precedence
from ops_console.store.record import Record

MAX_NAMED = 20  # Skipped lines that are named. The others are only counted.
_BURST = 250  # Events that trickle out would cost a message and a commit each.


class ImportSummary(msgspec.Struct):
    """What an import has read, added and skipped. As JSON this is public."""

    files: dict[str, int] = {}  # By format.
    other_files: int = 0  # Of no known format.
    runs: int = 0
    turns: int = 0
    fires: int = 0
    new_turns: int = 0
    new_events: int = 0
    skipped: int = 0
    skipped_lines: list[str] = []
    errors: list[str] = []  # Paths from which nothing could be read.


@dataclass
class Importer:
    """One import. `summary` and `run_ids` are complete once `events` is exhausted."""

    record: Record
    intake: Intake
    on_progress: Callable[[int], None]  # Given the bytes that are read so far.
    summary: ImportSummary = field(default_factory=ImportSummary)
    run_ids: set[str] = field(default_factory=set)
    _bytes_done: int = 0

    def events(self, paths: Iterable[Path]) -> Iterator[Event]:
        events = self._read_all(paths)
        while burst := list(islice(events, _BURST)):
            yield from burst

    def _read_all(self, paths: Iterable[Path]) -> Iterator[Event]:
        summary, namesakes = self.summary, Namesakes(self.record)
        for path in paths:
            before = sum(summary.files.values()), len(summary.errors)
            for file in files_at(path):
                try:
                    yield from self._read(file, namesakes)
                except OSError as error:
                    summary.errors.append(f"{file}: {error.strerror or error}")
                except PastLimit as error:
                    summary.errors.append(f"{file}: {error}")
                except MemoryError:
                    summary.errors.append(
                        f"{file}: a line is too large for the memory that this process may use"
                    )
            if before == (sum(summary.files.values()), len(summary.errors)):
                summary.errors.append(f"{path}: {_why_unread(path)}")

    def _read(self, path: Path, namesakes: Namesakes) -> Iterator[Event]:
        file = Recording(
            path, self._skip, lambda position: self.on_progress(self._bytes_done + position), namesakes
        )
        file.check_packing()
        if reader := next((each for each in FORMATS if each.recognises(file)), None):
            self.summary.files[reader.NAME] = self.summary.files.get(reader.NAME, 0) + 1
            yield from self._new_among(_valid(reader.read(file, self.intake), file))
        else:
            self.summary.other_files += 1
        self._bytes_done += path.stat().st_size
        self.on_progress(self._bytes_done)

    def _new_among(self, events: Iterator[Event]) -> Iterator[Event]:
        last_sent = ""
        for event in events:
            if isinstance(event, HistoryEvent):
                self.run_ids.add(event.run)
                ends_new_part = isinstance(event, EndImported) and event.run == last_sent
                is_new = ends_new_part or adds_anything(self.record, event)
                last_sent = event.run if is_new else last_sent
            else:
                is_new = not _is_known(self.record, event)
            self._count(event, is_new)
            if is_new:
                yield event

    def _count(self, event: Event, is_new: bool) -> None:
        summary = self.summary
        summary.runs = len(self.run_ids)
        summary.fires += isinstance(event, HookFired)
        summary.new_events += is_new
        if isinstance(event, TurnImported):
            summary.turns += 1
            summary.new_turns += is_new and not self.record.get(ImportedTurn, event.id)

    def _skip(self, problem: str) -> None:
        self.summary.skipped += 1
        if len(self.summary.skipped_lines) < MAX_NAMED:
            self.summary.skipped_lines.append(problem)


def files_at(path: Path) -> list[Path]:
    return sorted(file for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())


def _valid(events: Iterator[Event], file: Recording) -> Iterator[Event]:
    """One value out of range costs its own event, and not the rest of the import.

    The others are given as they travel, since that is how the record knows them.
    """
    for event in events:
        try:
            sent = codec.decode(codec.encode(event))
        except (codec.BadEvent, UnicodeError, OverflowError) as error:
            file.skip(str(error))
        else:
            yield sent


def _is_known(record: Record, event: Event) -> bool:
    """Whether a fire or a label would only lengthen the log. A refused label is sent, to be counted."""
    if isinstance(event, LabelGiven):
        offered = label_from(event, Sender(Role.OPERATOR, "import"), time.time())
        return precedence(record.get(Label, event.target), offered) == "unchanged"
    return isinstance(event, HookFired) and record.get(Fire, event.id) is not None


def _why_unread(path: Path) -> str:
    known = ", ".join(reader.NAME for reader in FORMATS)
    if path.is_dir():
        return f"no file in this folder is of a known format ({known})"
    if not path.is_file():
        return "not a regular file; save what it gives to one first"
    if path.stat().st_size == 0:
        return "the file is empty"
    problems: list[str] = []
    if list(Recording(path, problems.append).records(1)) or Recording(path).first_records:
        return f"not of a known format ({known})"
    first = "".join(f" ({each})" for each in problems)
    return f"not of a known format ({known}): none of its first lines is a whole JSON object in UTF-8{first}"
