"""`report`: the account of one night, or of a period."""

import time
from collections.abc import Iterable
from datetime import date

import click
from msgspec.structs import asdict

from ops_bus.home import Home
from ops_bus.value import Value
from ops_console.cli.access import read
from ops_console.cli.errors import BadInput
from ops_console.cli.options import command, since_option, wants_json
from ops_console.cli.output import print_result, warn
from ops_console.queries.nights import NightSpan, span_just_ended, span_on, span_since, span_tonight
from ops_console.queries.unread import commands_wait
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
    "report --since 7d --markdown > week.md",
    "report --json | jq .needs_you",
)
@click.option(
    "--night",
    metavar="DATE|tonight",
    help="The night, by the date on which it began. Default: the one just ended.",
)
@since_option
@click.option("--markdown", is_flag=True, help="Print Markdown.")
def show_report(night: str | None, since: float | None, markdown: bool) -> None:
    """Report on a night or a longer period. Exits 1 if anything needs you.

    A config file that is invalid needs you. So do edits that the running watch has not been given with
    `config apply`. In needs_you, the kind of both is config.

    In JSON, watched is the share of the night that was watched. The kinds of blind_spots are not_watching,
    events_missing, events_rejected, did_not_run, no_input (runs gave a detector nothing to judge),
    not_reviewed and hooks_off (an attached CLI's hooks are turned off, or their program is gone).

    Other JSON keys: night, is_period, timezone, began_at, ends_at, made_at, finished, first_watched_at,
    needs_you, failures, failures_since, history, recovered, unfinished, repeating, silenced, cap, filed,
    filed_tonight, admitted, waiting, new, runs, runs_by_agent, incidents, nudges, nudge_answers, challenges,
    spend.

    A line of needs_you has the ids of its incidents or challenges. A failure has its latest run's tries,
    gave_up, retried_as and retry_state. A recovered or unfinished run has tries, troubles, waited (seconds),
    resumes, verified_by, waits_for and goes_on_at.
    """
    if markdown and wants_json():
        raise click.UsageError("give either --markdown or --json, not both")
    if night is not None and since is not None:
        raise click.UsageError("give either --night or --since, not both")
    home = Home.find()
    with read() as record:
        now = max(time.time(), record.clock().now)
        span = _span(record, night, now) if since is None else span_since(record, since, now)
        report = build_report(
            record, span, now, why_unknown(home, record), is_period=since is not None, home=home
        )
    print_result(_view(report), as_markdown(report) if markdown else as_text(report))
    if commands_wait(home):
        warn("\nAn import or another command is queued, and shows here after `ops-console up`.")
    if report.needs_you:
        raise SystemExit(1)


def _view(report: Report) -> View:
    def each(rows: Iterable[Value]) -> list[View]:
        return [with_iso_times(asdict(row)) for row in rows]

    view = with_iso_times(asdict(report))
    view |= {name: each(view[name]) for name in ("needs_you", "failures", "failures_since", "unfinished")}
    if report.history:
        view["history"] = asdict(report.history) | {"failures": each(report.history.failures)}
    return view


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
