"""Runs a whole audit: takes a backup, runs the labellers, and gathers the figures."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ops_bus.config.service import AuditTable
from ops_bus.events.base import Event
from ops_bus.events.labels import LabelGiven
from ops_bus.home import Home
from ops_console.backup.copies import create_backup
from ops_console.labels.cross_check import CountCheck, cross_check
from ops_console.labels.labelling import LabellerCounts, propose_labels
from ops_console.labels.series import ENOUGH, Month, SeriesWarning, monthly_series, warnings_for
from ops_console.queries.incidents import refused_writes, sample_for_review, target_view
from ops_console.store.record import Record


@dataclass
class Audit:
    """All that `ops-console audit` reports."""

    backup: Path | None
    applied: bool  # False in a dry run, or while the labels are queued. The series has them in any case.
    writes: list[LabelGiven]
    labellers: list[LabellerCounts]
    series: list[Month]
    warnings: list[SeriesWarning]
    checks: list[CountCheck]
    refused_writes: int  # That reached the log, from any writer, ever.
    sample: list[dict[str, Any]]


def run_audit(
    home: Home, table: AuditTable, write: Callable[[Iterable[Event]], bool] | None, sample_size: int
) -> Audit:
    """Without `write` it is a dry run, which leaves the home as it is."""
    backup = create_backup(home, "audit") if write else None
    with Record.at(home.database) as record:
        labelling = propose_labels(home, table, record, max(time.time(), record.clock().now))
        applied = write is not None and (not labelling.writes or write(labelling.writes))
        pending = {} if applied else labelling.labels
        with record.snapshot():
            recorded = monthly_series(record)
            series = monthly_series(record, pending) if pending else recorded
            sample = sample_for_review(record, sample_size)
            return Audit(
                backup=backup,
                applied=applied,
                writes=labelling.writes,
                labellers=labelling.counts,
                series=series,
                warnings=[*_failed_or_idle_labellers(labelling.counts), *warnings_for(record, series)],
                checks=cross_check(record, recorded),
                refused_writes=refused_writes(record),
                sample=[target_view(record, each, pending.get(each.id)) for each in sample],
            )


def _failed_or_idle_labellers(labellers: Iterable[LabellerCounts]) -> Iterator[SeriesWarning]:
    for each in labellers:
        if each.failure:
            yield SeriesWarning(
                kind="failed_labeller", about=each.name, text=f"{each.name} failed: {each.failure}"
            )
        elif each.waiting >= ENOUGH and not each.settled:
            text = f"{each.name} has gone quiet: it judged none of the {each.waiting} cases that wait"
            yield SeriesWarning(kind="quiet_labeller", about=each.name, text=text)
