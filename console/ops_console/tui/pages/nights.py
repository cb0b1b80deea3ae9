"""Any night's report and picture, and the outcome that leads the first screen in the morning."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta

from ops_console.kernel import Row
from ops_console.queries.nights import NightSpan, span_of, span_on, span_tonight
from ops_console.report.building import build_report
from ops_console.report.model import Report
from ops_console.report.wording import counted, sections_of, summary_of, title_of
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.watch.nights import Night
from ops_console.tui.drawing.lines import Fragment, LineLike, dim, fit, joined, line_of
from ops_console.tui.drawing.signs import badge, severity, sign_for
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.pages.header import night_name
from ops_console.tui.pages.parts import paragraph
from ops_console.tui.pages.strips import strips
from ops_console.tui.reading.context import PageContext

_CITED = re.compile(r" \[([a-z]-\w+)\]")  # How the report names a row.

_WORKING = "Working it out…"

Finder = Callable[[PageContext], NightSpan]


class NightPage(Page):
    """`find` is asked once, so the page stays with its night when that ends."""

    def __init__(self, find: Finder) -> None:
        super().__init__("night", self._bands, self._night, focus="Report")
        self._find = find
        self._span: NightSpan | None = None

    def span(self, context: PageContext) -> NightSpan:
        known = self._span or self._find(context)
        nights = [context.record.get(Night, night.id) or night for night in known.nights]
        self._span = span_of(*nights) if nights else known
        self.title = night_name(known.date)
        return self._span

    def _night(self, context: PageContext) -> Night | None:
        return next(reversed(self.span(context).nights), None)

    def _bands(self, context: PageContext) -> Bands:
        span = self.span(context)
        title, lines = context.in_background(
            ("in words", span, context.width), lambda own: _in_words(own, span)
        ) or (
            "",
            [],
        )
        return [[strips(context, span)], [prose("Report", lines, note=title, empty=_WORKING, weight=2)]]


def tonight(context: PageContext) -> NightSpan:
    return span_tonight(context.record, context.now)


def night_before(context: PageContext, span: NightSpan) -> NightSpan:
    for night in context.record.rows(Night, until=span.began_at, newest_first=True, limit=1):
        if night.ends_at >= span.began_at:
            return span_of(night)
    return span_on(context.record, date.fromisoformat(span.date) - timedelta(days=1))


def night_after(context: PageContext, span: NightSpan) -> NightSpan:
    if span.ends_at > context.now:
        return span
    for night in context.record.rows(Night, since=span.ends_at, limit=1):
        if night.at == span.ends_at:
            return span_of(night)
    return span_on(context.record, date.fromisoformat(span.date) + timedelta(days=1))


def _in_words(context: PageContext, span: NightSpan) -> tuple[str, list[LineLike | TextRow]]:
    report = build_report(context.record, span, context.now)
    return title_of(report), list(_lines(context, report))


def _cited(context: PageContext, text: str) -> Row | None:
    kinds: tuple[type[Row], ...] = (Finding, Incident, Challenge)
    found = (context.record.get(kind, row_id) for row_id in _CITED.findall(text)[-1:] for kind in kinds)
    return next(filter(None, found), None)


def _lines(context: PageContext, report: Report) -> Iterator[LineLike | TextRow]:
    yield from paragraph(summary_of(report), context.width, "bold")
    for heading, lines in sections_of(report):
        name, _, figures = heading.partition(":")
        yield from ([], line_of(Fragment(name, "accent bold"), f" {figures}"))
        for text in lines:
            row = _cited(context, text)
            shown = text.replace(f" [{row.id}]", "") if row else text
            for number, line in enumerate(paragraph(shown, context.width - 4)):
                line = line_of(dim("    " if number else "  • "), line)
                yield TextRow(f"{name}/{row.id}/{number}", line, row) if row else line


def unacknowledged(context: PageContext) -> list[Night]:
    """Newest first."""
    return list(context.record.rows(Night, state="ended", newest_first=True))


def outcome(context: PageContext, ended: list[Night]) -> Panel[TextRow]:
    night = ended[0]
    lines = context.in_background(("outcome", night.id), lambda own: _outcome_lines(own, night))
    lines = [*(lines or [TextRow(night.id, [dim(_WORKING)], night)]), *_earlier(ended[1:])]
    note = f"{night_name(night.date)} · enter for the report"
    return prose("Outcome", lines, note=note, tone="warn", weight=3)


def _earlier(unseen: list[Night]) -> Iterator[TextRow]:
    """One line for all of them, so that one key catches up after a holiday."""
    if unseen:
        text = f"{counted(len(unseen), 'earlier night')} not yet acknowledged"
        yield TextRow("earlier", [dim(text)], unseen[0], unseen)


def _outcome_lines(context: PageContext, night: Night) -> list[TextRow]:
    report = build_report(context.record, span_of(night), context.now)
    worst_first = sorted(report.runs.items(), key=lambda item: sign_for(item[0]).rank)
    runs = [line_of(badge(state), f" {count:,}") for state, count in worst_first]
    spots = Fragment(counted(len(report.blind_spots), "blind spot") if report.blind_spots else "", "warn")
    return [
        TextRow(night.id, joined([Fragment(summary_of(report), "bold"), spots]), night),
        TextRow(f"{night.id}/runs", joined(runs, "   ") or [dim("No agent ran.")], night),
        *(
            TextRow(
                each.id,
                line_of(dim("filed  "), fit(severity(each.severity), 10), each.title),
                context.record.get(Finding, each.id),
            )
            for each in report.filed
        ),
    ]
