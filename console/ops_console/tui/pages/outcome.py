"""The Outcome panel: the night that has ended, until it is acknowledged, or one that was imported."""

from collections.abc import Iterable, Iterator

from ops_bus.formatting import counted
from ops_console.queries.nights import NightSpan, span_of_unseen_import, whole_span
from ops_console.report.building import build_report
from ops_console.report.headline import summary_of
from ops_console.report.lines import ReportLine, cost_of_all, failure_line
from ops_console.report.model import Failure, Report
from ops_console.report.tries import recovered_lines, unfinished_lines
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night
from ops_console.tui.drawing.lines import dim, fit, joined, line_of, toned
from ops_console.tui.drawing.signs import badge, change_mark, glyph, group_mark, severity, sign_for
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.pages.nights import WORKING
from ops_console.tui.pages.parts import night_name
from ops_console.tui.reading.context import PageContext

_LINES_OF_SCREEN = 6  # For each line below the figures. The report has the rest.
_RECOVERED_FIRST = 2  # More good news than this must not push out what was filed.


def night_to_tell(context: PageContext) -> NightSpan | None:
    """The night that the outcome is of, if there is an outcome to show."""
    record = context.record
    if ended := next(record.rows(Night, state="ended", newest_first=True, limit=1), None):
        return whole_span(record, ended)
    return context.cached("unseen import", lambda: span_of_unseen_import(record, context.now))


def outcome(context: PageContext) -> Panel[TextRow] | None:
    if (span := night_to_tell(context)) is None:
        return None
    night = _row_of(context, span)
    name = ("outcome", night.id, night.state, context.height)
    known = context.in_background(name, lambda own: _lines(own, span, night))
    lines = list(known or [TextRow(night.id, dim(WORKING), night)])
    if earlier := list(context.record.rows(Night, state="ended", until=night.at, newest_first=True)):
        # One line for all of them, so that one key catches up after a holiday.
        text = f"{counted(len(earlier), 'earlier night')} not yet acknowledged"
        lines.append(TextRow("earlier", dim(text), earlier[0], earlier))
    if night.state == "ended":
        note, cursor = "enter for the report", 0
    else:  # There is nothing to acknowledge, so the cursor waits on what went wrong.
        note, cursor = (
            "imported",
            next((at for at, line in enumerate(lines) if isinstance(line.link, Run)), 0),
        )
    note = f"{night_name(night.date)} · {note}"
    return prose("Outcome", lines, note=note, tone="warn", weight=3, leads=True, rests_at=cursor)


def _row_of(context: PageContext, span: NightSpan) -> Night:
    """What enter opens. A night from before the watch has no row in the record."""
    if span.nights:
        return next((each for each in span.nights if each.state == "ended"), span.nights[-1])
    day, cap = span.date, context.policy.findings.cap
    return Night(id=day, at=span.began_at, state="missed", date=day, ends_at=span.ends_at, cap=cap)


def _lines(context: PageContext, span: NightSpan, night: Night) -> list[TextRow]:
    report = build_report(context.record, span, context.now, context.why_unknown, home=context.home)
    worst_first = sorted(report.runs.items(), key=lambda item: sign_for(item[0]).rank)
    runs = joined([line_of(badge(state), f" {count:,}") for state, count in worst_first], "  ")
    spend = cost_of_all(report.spend)
    spots = toned(counted(len(report.blind_spots), "blind spot") if report.blind_spots else "", "warn")
    figures = [
        TextRow(night.id, joined([toned(summary_of(report), "bold"), spots]), night),
        TextRow(f"{night.id}/runs", joined([toned(spend, "bold"), runs or dim("No agent ran.")]), night),
    ]
    recovered = list(_of_runs(context, recovered_lines(report)))
    details = [
        *_failures(context, report),
        *_of_runs(context, unfinished_lines(report)),
        *recovered[:_RECOVERED_FIRST],
        *_filed(context, report, night),
        *_settled(context, report),
        *recovered[_RECOVERED_FIRST:],
    ]
    room = max(context.height // _LINES_OF_SCREEN, 2) * (1 if report.needs_you else 2)
    if len(details) > room:
        rest = f"and {len(details) - room + 1:,} more in the report"
        details[room - 1 :] = [TextRow(f"{night.id}/more", dim(rest), night)]
    return [*figures, *details]


def _failures(context: PageContext, report: Report) -> Iterator[TextRow]:
    """Those that nobody has seen, and that "Needs you" does not show."""
    history: list[Failure] = report.history.failures if report.history else []
    for failure in (*report.failures, *report.failures_since, *history):
        if failure.needs or failure.is_settled:
            continue
        if run := context.record.get(Run, failure.run):
            line = failure_line(failure, report.timezone)
            yield TextRow(f"run/{run.id}", line_of(glyph(run), f" {line.cause} ", dim(line.text)), run)


def _of_runs(context: PageContext, lines: Iterable[ReportLine]) -> Iterator[TextRow]:
    for line in lines:
        if run := context.record.get(Run, line.id):
            yield TextRow(f"run/{run.id}", line_of(glyph(run), f" {line.text}"), run)


def _filed(context: PageContext, report: Report, night: Night) -> Iterator[TextRow]:
    for filed in report.filed:
        finding = context.record.get(Finding, filed.id)
        is_worse = finding and finding.change_since(night.at) == "worse"
        is_defended = any(context.record.rows(Challenge, parent=filed.id, state="dropped"))
        marks = [
            change_mark("worse" if is_worse else ""),
            group_mark(filed.group_size),
            toned("✓ challenge settled " if is_defended else "", "good"),
        ]
        line = line_of(dim("filed  "), fit(severity(filed.severity), 10), *marks, filed.title)
        yield TextRow(filed.id, line, finding)


def _settled(context: PageContext, report: Report) -> Iterator[TextRow]:
    if settled := [each for each in report.challenges if each.state in ("dropped", "conceded")]:
        last = settled[-1]
        who = f"{last.by} and {last.author} settled {'one' if settled[1:] else 'a challenge'}"
        count = f"agents settled {len(settled):,} challenges; " if settled[1:] else ""
        line = line_of(toned("✓ ", "good"), count, who, dim(f" on {last.title}"))
        yield TextRow(last.id, line, context.record.get(Challenge, last.id))
