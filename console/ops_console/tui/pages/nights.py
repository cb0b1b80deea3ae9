"""Any night's report and picture."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta

from rich.text import TextType

from ops_console.queries.nights import NightSpan, span_just_ended, span_of, span_on, span_tonight
from ops_console.report.building import build_report
from ops_console.report.headline import summary_of, title_of
from ops_console.report.lines import Section
from ops_console.report.wording import present_sections, present_title, sections_of
from ops_console.rules.watch.nights import Night
from ops_console.tui.drawing.lines import dim, line_of, toned, wrapped
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.pages.parts import night_name, paragraph
from ops_console.tui.pages.strips import strips
from ops_console.tui.reading.context import PageContext

WORKING = "Working it out…"


class NightPage(Page):
    """One night's picture and report. `find` is asked once, so the page keeps its night when that ends."""

    def __init__(self, find: Callable[[PageContext], NightSpan]) -> None:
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
        report = context.in_background(("report", span, context.width), lambda own: _report(own, span))
        return [[strips(context, span)], [report or prose("Report", [], empty=WORKING, weight=2)]]


def last_report() -> NightPage:
    return NightPage(lambda context: span_just_ended(context.record, context.now))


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


def _report(context: PageContext, span: NightSpan) -> Panel[TextRow]:
    report = build_report(context.record, span, context.now, context.why_unknown, home=context.home)
    summary = paragraph(summary_of(report), context.width, "bold")
    body = [line for section in sections_of(report) for line in _section_lines(context, section)]
    if present := present_sections(report):
        body += ["", toned(f"── {present_title(report)} ".ljust(context.width, "─"), "warn bold")]
        body += [line for section in present for line in _section_lines(context, section)]
    return prose("Report", [*summary, *body], note=title_of(report), weight=2)


def _section_lines(context: PageContext, section: Section) -> Iterator[TextType | TextRow]:
    yield from ("", line_of(toned(section.name, "accent bold"), f"  {section.figures}"))
    for each in section.lines:
        row = context.record.get(each.kind, each.id) if each.kind else None
        for number, part in enumerate(wrapped(each.as_text(with_id=False), context.width - 4)):
            line = line_of(dim("    " if number else "  • "), part)
            yield TextRow(f"{section.name}/{row.id}/{number}", line, row) if row else line
