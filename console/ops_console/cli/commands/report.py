"""`report`: the account of one night."""

import time
from datetime import date

import click
from msgspec.structs import asdict

from ops_bus.home import Home
from ops_console.cli.access import read
from ops_console.cli.errors import BadInput
from ops_console.cli.options import command, wants_json
from ops_console.cli.output import print_result
from ops_console.queries.nights import NightSpan, span_just_ended, span_on, span_tonight
from ops_console.queries.views import View, with_iso_times
from ops_console.queries.watch import why_unknown
from ops_console.report.building import build_report
from ops_console.report.formats import as_markdown, as_text
from ops_console.report.model import Report
from ops_console.store.record import Record


@command(
    "report",
    "report",
    "report --night tonight",
    "report --night 2026-12-24 --markdown > night.md",
    "report --json | jq .needs_you",
)
@click.option("--night", metavar="DATE|tonight", help="By the date it began. Default: the one just ended.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
def show_report(night: str | None, markdown: bool) -> None:
    """What a night brought, and what needs you. Exits with 1 if anything does."""
    if markdown and wants_json():
        raise click.UsageError("give either --markdown or --json, not both")
    with read() as record:
        now = max(time.time(), record.clock().now)
        report = build_report(record, _span(record, night, now), now, why_unknown(Home.find(), record))
    print_result(_view(report), as_markdown(report) if markdown else as_text(report))
    if report.needs_you:
        raise SystemExit(1)


def _view(report: Report) -> View:
    needs = [with_iso_times(asdict(need)) for need in report.needs_you]
    return with_iso_times(asdict(report)) | {"needs_you": needs}


def _span(record: Record, night: str | None, now: float) -> NightSpan:
    if night is None:
        return span_just_ended(record, now)
    if night.strip().lower() == "tonight":
        return span_tonight(record, now)
    try:
        span = span_on(record, date.fromisoformat(night.strip()))
    except (ValueError, OverflowError):
        raise BadInput(f"--night {night!r} is neither a date such as 2026-12-24 nor `tonight`") from None
    if span.began_at > now:
        raise BadInput(f"the night of {span.date} has not begun; tonight is {span_tonight(record, now).date}")
    return span
