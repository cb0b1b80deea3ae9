"""Restores a backup: it replaces an empty or damaged record, and is merged into any other.

A merge adds the rows that the home lacks, changes none that it has, and alerts no one. Work that was in
progress comes back at rest. Restoring the same backup again writes nothing.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from ops_bus.events.base import Event
from ops_bus.events.codec import MAX_EVENT_BYTES, tag_of
from ops_bus.events.history import HistoryEvent
from ops_bus.events.labels import LabelGiven
from ops_bus.events.watch import RowRestored
from ops_bus.home import Home
from ops_console.backup.comparing import Losses, compare, is_lost
from ops_console.backup.copies import create_backup, open_backup
from ops_console.backup.incoming import Incoming
from ops_console.health import find_service
from ops_console.kernel import Row
from ops_console.kernel.memory import R
from ops_console.rules.history import COMPANIONS, NO_ENDING, RECORDS, may_return, row_of
from ops_console.rules.labels import Label, precedence
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.rows import Task
from ops_console.store.files import is_damaged, replace_record
from ops_console.store.record import Record

Write = Callable[[Iterable[Event]], bool]  # False: queued, and not yet applied.


class CannotRestore(Exception):
    """The record needs replacing, and a service still has it open."""


@dataclass
class RestoreCounts(Losses):
    """What a restore did to the records, or to the labels."""

    restored: int = 0
    already_present: int = 0  # The home had it already, or had a label that takes precedence.
    lost: int = 0  # The backup or the home had it, and now the home does not.
    invented: int = 0  # Written, though the backup does not have it so.
    duplicated: int = 0  # Written more than once.
    lost_ids: list[str] = field(default_factory=list)

    @property
    def is_clean(self) -> bool:
        return not (self.lost or self.invented or self.duplicated)


@dataclass
class RestoreResult:
    """How a backup was restored. The counts are None while its events are queued."""

    how: Literal["rebuilt", "merged", "queued"]
    records: RestoreCounts | None
    labels: RestoreCounts | None
    previous: str | None  # Where the record is kept as it was before.
    runs_without_events: int = 0  # Watched live, and merged: their turns and heartbeats stay in the backup.
    lists: list[str] = field(default_factory=list)  # Task lists that a merge has registered again.
    tasks_blocked: int = 0  # Open in the backup, and blocked by a merge.


def restore(home: Home, path: Path, write: Write) -> RestoreResult:
    """Raises BadBackup or CannotRestore, and then has changed nothing."""
    with open_backup(path) as backup:
        damaged = is_damaged(home.database)
        if find_service(home) is None and (damaged or _is_empty(home)):
            return _rebuild(home, path, backup)
        if damaged or (previous := create_backup(home, "restore")) is None:
            raise CannotRestore(
                f"{home.database} is missing or damaged, and its service still runs: "
                "stop that with `ops-console down`, then restore again"
            )
        return _merge(home, backup, previous, write)


def _is_empty(home: Home) -> bool:
    with Record.at(home.database) as record:
        return not any(record.count(kind) for kind in RECORDS)


def _rebuild(home: Home, path: Path, backup: Record) -> RestoreResult:
    """The whole log comes back, and the service goes on from where the backup ends."""
    previous = home.subfolder("backups") / f"replaced-{time.time_ns()}.db"
    replace_record(home.database, source=path, keep_as=previous)
    with Record.at(home.database) as rebuilt:
        found = compare(backup, rebuilt)
    records, labels = (
        RestoreCounts(restored=each.unchanged, lost=each.lost, invented=each.added + each.changed)
        for each in (found.records, found.labels)
    )
    return RestoreResult("rebuilt", records, labels, str(previous) if previous.exists() else None)


def _merge(home: Home, stored: Record, previous: Path, write: Write) -> RestoreResult:
    with Record.at(previous) as before, Record.at(home.database) as live:
        backup = Incoming(stored, before)
        bare = sum(not run.imported for run in _missing(Run, backup, before))
        lists = [each.id for each in _missing(TaskList, backup, before)]
        blocked = sum(task.is_open for task in _missing(Task, backup, before))
        # Each step sends only what the one before has left missing.
        applied = [write(step(backup, live)) for step in (_imported_runs, _missing_rows, _better_labels)]
        if not all(applied):
            return RestoreResult("queued", None, None, str(previous), bare, lists, blocked)
        with live.snapshot():
            records, labels = (_count(kinds, backup, before, live) for kinds in (RECORDS, [Label]))
            _check_writes(records, labels, backup, live, since=before.clock().position)
        return RestoreResult("merged", records, labels, str(previous), bare, lists, blocked)


def _missing(kind: type[R], backup: Record, home: Record) -> Iterator[R]:
    return (row for row in backup.rows(kind) if may_return(row) and home.get(kind, row.id) is None)


def _imported_runs(backup: Record, live: Record) -> Iterator[Event]:
    """They are imported again, so that their turns come back too and a replay can judge them."""
    for run in backup.rows(Run):
        if run.imported and live.get(Run, run.id) is None:
            yield RowRestored(kind=run.table, data=msgspec.json.encode(_before_import(run)).decode())
            events = (entry.event for entry in backup.entries(run=run.id))
            yield from (event for event in events if isinstance(event, HistoryEvent))


def _before_import(run: Run) -> Run:
    """The run before its events. Sent first, it keeps an undated run off the day of the restore."""
    return Run(
        id=run.id, at=run.at, state="unknown", reason=NO_ENDING, agent=run.agent, legs=1, imported=True
    )


def _missing_rows(backup: Record, live: Record) -> Iterator[Event]:
    for kind in sorted(RECORDS + COMPANIONS, key=lambda kind: kind.table):
        for data in map(msgspec.json.encode, _missing(kind, backup, live)):
            if len(data) < MAX_EVENT_BYTES - 100:
                yield RowRestored(kind=kind.table, data=data.decode())


def _better_labels(backup: Record, live: Record) -> Iterator[Event]:
    for label in backup.rows(Label):
        if _is_needed(label, live.get(Label, label.id)):
            yield _event_of(label)


def _is_needed(row: Row, held: Row | None) -> bool:
    """Whether a record that holds `held` under this id should take the backup's row."""
    if isinstance(row, Label) and isinstance(held, Label):
        # An import can give two labels of one producer the same time. The home's is then the later one.
        is_twin = held.is_known and (held.at, held.rank) == (row.at, row.rank)
        return not is_twin and precedence(held, row) == "written"
    return held is None


def _event_of(label: Label) -> LabelGiven:
    return LabelGiven(
        target=label.id,
        value=label.value,
        rank=label.rank,
        producer=label.producer,
        reason=label.reason,
        at=label.at,
        by=label.by,
    )


def _count(kinds: Iterable[type[Row]], backup: Record, before: Record, after: Record) -> RestoreCounts:
    counts = RestoreCounts()
    for kind in kinds:
        for row in backup.rows(kind):
            was, now = before.get(kind, row.id), after.get(kind, row.id)
            if _is_needed(row, now) or (was and is_lost(was, now)):
                counts.lose(row)
            elif _is_needed(row, was):
                counts.restored += 1
            else:
                counts.already_present += 1
        for was in before.rows(kind):
            if is_lost(was, after.get(kind, was.id)) and backup.get(kind, was.id) is None:
                counts.lose(was)
    return counts


def _check_writes(
    records: RestoreCounts, labels: RestoreCounts, backup: Record, after: Record, since: int
) -> None:
    """Counts invented and duplicated writes in the log. A label with no time is someone else's new work."""
    writes: Counter[tuple[str, str]] = Counter()
    for entry in after.entries(types=(tag_of(RowRestored), tag_of(LabelGiven)), after=since):
        event = entry.event
        if isinstance(event, RowRestored):
            row = row_of(event)
            kept = backup.get(type(row), row.id)
            records.invented += row != kept and not (isinstance(kept, Run) and row == _before_import(kept))
            writes[row.table, row.id] += 1
        elif isinstance(event, LabelGiven) and event.at is not None:
            original = backup.get(Label, event.target)
            labels.invented += original is None or _event_of(original) != event
            writes[Label.table, event.target] += 1
    for (table, _), times in writes.items():
        (labels if table == Label.table else records).duplicated += times - 1
