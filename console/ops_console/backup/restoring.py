"""Bringing a backup back. The outcome is counted from the record afterwards, not from what was sent."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ops_bus.events.audits import RowRestored
from ops_bus.events.base import Event
from ops_bus.events.codec import MAX_EVENT_BYTES, tag_of
from ops_bus.events.history import HistoryEvent
from ops_bus.events.labels import LabelGiven
from ops_bus.home import Home
from ops_console.backup.comparing import NAMED_LOSSES, compare, count_rows, is_label_lost
from ops_console.backup.files import copy_record, create_backup, open_backup
from ops_console.health import find_service
from ops_console.kernel import Row
from ops_console.rules.history.imported import NO_ENDING
from ops_console.rules.history.restored import COMPANIONS, RECORDS, may_return, row_of
from ops_console.rules.labels import Label, precedence
from ops_console.rules.runs.rows import Run
from ops_console.store.errors import BadRecord
from ops_console.store.record import Record

Write = Callable[[Iterable[Event]], bool]  # False: queued, and not yet applied.


class CannotRestore(Exception):
    pass


@dataclass
class Account:
    restored: int = 0
    already_present: int = 0  # The home had it, or a label that stands against it.
    lost: int = 0  # The backup or the home had it, and now the home does not.
    invented: int = 0  # Written, though the backup does not have it so.
    duplicated: int = 0  # Written more than once.
    lost_ids: list[str] = field(default_factory=list)

    def lose(self, row: Row) -> None:
        self.lost += 1
        if self.lost <= NAMED_LOSSES:
            self.lost_ids.append(row.id)

    @property
    def is_clean(self) -> bool:
        return not (self.lost or self.invented or self.duplicated)


@dataclass
class Restoration:
    how: str  # `rebuilt`, `merged` or `queued`.
    records: Account | None = None  # None while queued.
    labels: Account | None = None
    previous: str | None = None  # Where the record is kept as it was before.
    runs_without_events: int = 0  # Watched live, and merged: their turns and heartbeats stay in the backup.


def restore(home: Home, path: Path, write: Write) -> Restoration:
    with open_backup(path) as backup:
        if find_service(home) is None and (_is_damaged(home) or _is_empty(home)):
            return _rebuild(home, path, backup)
        if _is_damaged(home) or (previous := create_backup(home, "restore")) is None:
            raise CannotRestore(
                f"{home.database} is missing or damaged, and its service still runs: "
                "stop that with `ops-console down`, then restore again"
            )
        with Record.at(previous) as before, Record.at(home.database) as live:
            bare = sum(not run.imported and before.get(Run, run.id) is None for run in backup.rows(Run))
            if not merge(backup, live, write):
                return Restoration("queued", None, None, str(previous), bare)
            return Restoration("merged", *settle_accounts(backup, before, live), str(previous), bare)


def merge(backup: Record, live: Record, write: Write) -> bool:
    """Each step sends only what the one before has left missing."""
    steps = (_imported_runs, _missing_rows, _better_labels)
    applied = [write(step(backup, live)) for step in steps]
    return all(applied)


def _imported_runs(backup: Record, live: Record) -> Iterator[Event]:
    """They are imported again, so that their turns come back too and a replay can judge them."""
    for run in backup.rows(Run):
        if run.imported and live.get(Run, run.id) is None:
            yield RowRestored(kind=run.table, data=msgspec.json.encode(_before_import(run)).decode())
            events = (entry.event for entry in backup.entries(run=run.id))
            yield from (event for event in events if isinstance(event, HistoryEvent))


def _before_import(run: Run) -> Run:
    """It goes first, or a run whose recording has no times would move to the day of the restore."""
    return Run(
        id=run.id, at=run.at, state="unknown", reason=NO_ENDING, agent=run.agent, legs=1, imported=True
    )


def _missing_rows(backup: Record, live: Record) -> Iterator[Event]:
    for kind in sorted(RECORDS + COMPANIONS, key=lambda kind: kind.table):
        for row in backup.rows(kind):
            if may_return(row) and live.get(kind, row.id) is None:
                data = msgspec.json.encode(row)
                if len(data) < MAX_EVENT_BYTES - 100:
                    yield RowRestored(kind=kind.table, data=data.decode())


def _better_labels(backup: Record, live: Record) -> Iterator[Event]:
    for label in backup.rows(Label):
        if _would_stand(label, live.get(Label, label.id)):
            yield _event_of(label)


def _would_stand(label: Label, standing: Label | None) -> bool:
    # An import can give two labels of one producer the same time. The home's is then the later one.
    is_twin = standing and standing.is_known and (standing.at, standing.rank) == (label.at, label.rank)
    return not is_twin and precedence(standing, label).outcome == "written"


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


def settle_accounts(backup: Record, before: Record, after: Record) -> tuple[Account, Account]:
    """Of records, and of labels."""
    records, labels = Account(), Account()
    with after.snapshot():
        for kind in RECORDS:
            _count_records(records, kind, backup, before, after)
        _count_labels(labels, backup, before, after)
        _check_writes(records, labels, backup, after, since=before.clock().position)
    return records, labels


def _count_records(account: Account, kind: type[Row], backup: Record, before: Record, after: Record) -> None:
    for row in backup.rows(kind):
        if after.get(kind, row.id) is None:
            account.lose(row)
        elif before.get(kind, row.id) is None:
            account.restored += 1
        else:
            account.already_present += 1
    for row in before.rows(kind):
        if after.get(kind, row.id) is None and backup.get(kind, row.id) is None:
            account.lose(row)


def _count_labels(account: Account, backup: Record, before: Record, after: Record) -> None:
    for label in backup.rows(Label):
        was, now = before.get(Label, label.id), after.get(Label, label.id)
        if now is None or _would_stand(label, now) or (was and is_label_lost(was, now)):
            account.lose(label)
        elif _would_stand(label, was):
            account.restored += 1
        else:
            account.already_present += 1
    for was in before.rows(Label):
        if backup.get(Label, was.id) is None and is_label_lost(was, after.get(Label, was.id)):
            account.lose(was)


def _check_writes(records: Account, labels: Account, backup: Record, after: Record, since: int) -> None:
    """Reads back what the log took in meanwhile. Labels without a time of their own are others' new work."""
    writes: Counter[tuple[str, str]] = Counter()
    tags = (tag_of(RowRestored), tag_of(LabelGiven))
    for event in (entry.event for entry in after.entries(after=since) if entry.type in tags):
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


def _is_empty(home: Home) -> bool:
    with Record.at(home.database) as record:
        return not any(count_rows(record, kind) for kind in RECORDS)


def _is_damaged(home: Home) -> bool:
    try:
        with Record.at(home.database) as record:
            (verdict,) = record.connection.execute("PRAGMA quick_check(1)").fetchone()
            return bool(verdict != "ok")
    except sqlite3.OperationalError:
        raise  # Locked or unreadable, which is not damage.
    except sqlite3.DatabaseError:
        return True
    except BadRecord as error:
        if error.__cause__ is None:
            raise  # From a newer version, and not ours to replace.
        return True


def _rebuild(home: Home, path: Path, backup: Record) -> Restoration:
    """The whole log comes back, and the service goes on from where the backup ends."""
    staged = home.subfolder("backups") / ".rebuilt.db"
    copy_record(path, staged)
    aside = staged.with_name(f"replaced-{time.time_ns()}.db")
    for suffix in ("", "-wal", "-shm"):
        if (old := Path(f"{home.database}{suffix}")).exists():
            old.replace(f"{aside}{suffix}")
    staged.replace(home.database)
    with Record.at(home.database) as rebuilt:
        found = compare(backup, rebuilt)
    records, labels = (
        Account(restored=each.unchanged, lost=each.lost, invented=each.added + each.changed)
        for each in (found.records, found.labels)
    )
    return Restoration("rebuilt", records, labels, previous=str(aside) if aside.exists() else None)
