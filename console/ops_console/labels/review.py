"""A whole audit: back up, label, then report."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ops_bus.config.audit import AuditTable
from ops_bus.events.base import Event
from ops_bus.events.codec import tag_of
from ops_bus.events.labels import LabelGiven
from ops_bus.home import Home
from ops_console.backup.files import create_backup
from ops_console.kernel.bookkeeping import Rejection, Tally
from ops_console.labels.cross_check import Check, cross_check
from ops_console.labels.labelling import Turnout, propose_labels
from ops_console.labels.rows import described
from ops_console.labels.sample import sample_for_review
from ops_console.labels.series import Month, monthly_series
from ops_console.labels.warnings import Caution, warnings_for
from ops_console.rules.labels import Label
from ops_console.store.record import Record


@dataclass
class Audit:
    backup: Path | None
    applied: bool  # False in a dry run, or while the labels are queued. The series has them in any case.
    writes: list[LabelGiven]
    labellers: list[Turnout]
    series: list[Month]
    warnings: list[Caution]
    checks: list[Check]
    refused_writes: int  # That reached the log, from any writer, ever.
    sample: list[dict[str, Any]]


def run_audit(
    home: Home, table: AuditTable, write: Callable[[Iterable[Event]], bool] | None, sample_size: int
) -> Audit:
    """Without `write` it is a dry run, which leaves the home as it is."""
    backup = create_backup(home, "audit") if write else None
    with Record.at(home.database) as record:
        proposal = propose_labels(home, table, record, max(time.time(), record.clock().now))
        applied = write is not None and (not proposal.writes or write(proposal.writes))
        pending = {} if applied else proposal.labels
        with record.snapshot():
            recorded = monthly_series(record)
            series = monthly_series(record, pending) if pending else recorded
            sample = sample_for_review(record, sample_size)
            return Audit(
                backup=backup,
                applied=applied,
                writes=proposal.writes,
                labellers=proposal.turnouts,
                series=series,
                warnings=warnings_for(record, series, proposal.turnouts),
                checks=cross_check(record, recorded),
                refused_writes=refused_writes(record),
                sample=[
                    described(each, pending.get(each.id) or record.get(Label, each.id)) for each in sample
                ],
            )


def refused_writes(record: Record) -> int:
    """Outranked ones, and those that claimed a rank, target or value that they could not have."""
    outranked = record.get(Tally, "label_writes,outcome=refused")
    rejected = sum(each.type == tag_of(LabelGiven) for each in record.rows(Rejection, state="refused"))
    return int(outranked.value if outranked else 0) + rejected
