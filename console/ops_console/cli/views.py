"""Rows as commands print them. The keys are public: add to them, and never rename one."""

from typing import Any

import msgspec

from ops_bus.formatting import LOCAL, format_iso
from ops_console.kernel import Row
from ops_console.kernel.bookkeeping import Note
from ops_console.rules.challenges.reviews import Review
from ops_console.rules.challenges.threads import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.rows import Leg, Run
from ops_console.store.record import Record

View = dict[str, Any]


def fields(row: object, names: str) -> View:
    return {name: getattr(row, name) for name in names.split()}


def run_view(run: Run) -> View:
    return {
        **fields(run, "id agent scope state reason legs turns nudges tool_calls"),
        "tokens": msgspec.structs.asdict(run.tokens),
        **fields(run, "cost_usd compactions via imported"),
        "started_at": format_iso(run.at, LOCAL),
        "ended_at": format_iso(run.ended_at, LOCAL),
    }


def leg_view(leg: Leg) -> View:
    return {
        **fields(leg, "number state turns"),
        "started_at": format_iso(leg.at, LOCAL),
        "elapsed": round(float(leg.elapsed), 1),
        **fields(leg, "budget host pid exit_status reason"),
    }


def letter_view(letter: InboxMessage) -> View:
    return {
        "at": format_iso(letter.at, LOCAL),
        "state": letter.state,
        **fields(letter.message, "id kind text"),
    }


def finding_view(finding: Finding) -> View:
    return {
        **fields(finding, "id key scope title severity state sightings agent reason evidence run"),
        **fields(finding, "standing nights_waited over_cap challenges merged_into"),
        "first_seen_at": format_iso(finding.at, LOCAL),
        "last_seen_at": format_iso(finding.seen_at, LOCAL),
        "filed_at": format_iso(finding.filed_at, LOCAL),
    }


def challenge_view(challenge: Challenge) -> View:
    return {
        **fields(challenge, "id target by state author title reason"),
        "question": challenge.thread[0].text,
        "raised_at": format_iso(challenge.at, LOCAL),
    }


def history_view(record: Record, row: Row) -> list[View]:
    notes = record.rows(Note, parent=row.id)
    return [{"at": format_iso(note.at, LOCAL), "state": note.became, "reason": note.reason} for note in notes]


def review_view(review: Review) -> View:
    return {
        **fields(review, "id target revision reviewer state reason"),
        "requested_at": format_iso(review.at, LOCAL),
    }
