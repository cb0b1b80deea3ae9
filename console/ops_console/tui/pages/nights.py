"""Any night's report and picture, and the outcome that leads the Tonight view in the morning."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta

from rich.text import TextType

from ops_bus.formatting import counted
from ops_console.queries.nights import NightSpan, span_just_ended, span_of, span_on, span_tonight, whole_span
from ops_console.report.building import build_report
from ops_console.report.wording import Section, sections_of, summary_of, title_of
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.watch.nights import Night
from ops_console.tui.drawing.lines import dim, fit, joined, line_of, toned, wrapped
from ops_console.tui.drawing.signs import badge, change_mark, group_mark, severity, sign_for
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.pages.header import night_name
from ops_console.tui.pages.parts import paragraph
from ops_console.tui.pages.strips import strips
from ops_console.tui.reading.context import PageContext

_WORKING = "Working it out…"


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
        return [[strips(context, span)], [report or prose("Report", [], empty=_WORKING, weight=2)]]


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
    report = build_report(context.record, span, context.now, context.why_unknown)
    summary = paragraph(summary_of(report), context.width, "bold")
    body = [line for section in sections_of(report) for line in _section_lines(context, section)]
    return prose("Report", [*summary, *body], note=title_of(report), weight=2)


def _section_lines(context: PageContext, section: Section) -> Iterator[TextType | TextRow]:
    yield from ("", line_of(toned(section.name, "accent bold"), f"  {section.figures}"))
    for each in section.lines:
        row = context.record.get(each.kind, each.id) if each.kind else None
        for number, part in enumerate(wrapped(each.as_text(with_id=False), context.width - 4)):
            line = line_of(dim("    " if number else "  • "), part)
            yield TextRow(f"{section.name}/{row.id}/{number}", line, row) if row else line


def night_to_tell(context: PageContext) -> NightSpan | None:
    """The night that the outcome is of, if there is an outcome to show."""
    return next(map(span_of, context.record.rows(Night, state="ended", newest_first=True, limit=1)), None)


def outcome(context: PageContext) -> Panel[TextRow] | None:
    """The outcome of the latest night that is not yet acknowledged, if there is one."""
    if not (ended := list(context.record.rows(Night, state="ended", newest_first=True))):
        return None
    night, *earlier = ended
    known = context.in_background(("outcome", night.id), lambda own: _outcome_lines(own, night))
    lines = list(known or [TextRow(night.id, dim(_WORKING), night)])
    if earlier:  # One line for all of them, so that one key catches up after a holiday.
        text = f"{counted(len(earlier), 'earlier night')} not yet acknowledged"
        lines.append(TextRow("earlier", dim(text), earlier[0], earlier))
    note = f"{night_name(night.date)} · enter for the report"
    return prose("Outcome", lines, note=note, tone="warn", weight=3)


def _outcome_lines(context: PageContext, night: Night) -> list[TextRow]:
    report = build_report(context.record, whole_span(context.record, night), context.now, context.why_unknown)
    worst_first = sorted(report.runs.items(), key=lambda item: sign_for(item[0]).rank)
    runs = [line_of(badge(state), f" {count:,}") for state, count in worst_first]
    spots = toned(counted(len(report.blind_spots), "blind spot") if report.blind_spots else "", "warn")
    lines = [
        TextRow(night.id, joined([toned(summary_of(report), "bold"), spots]), night),
        TextRow(f"{night.id}/runs", joined(runs, "   ") or dim("No agent ran."), night),
    ]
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
        lines.append(TextRow(filed.id, line, finding))
    if settled := [each for each in report.challenges if each.state in ("dropped", "conceded")]:
        last = settled[-1]
        who = f"{last.by} and {last.author} settled {'one' if settled[1:] else 'a challenge'}"
        count = f"agents settled {len(settled):,} challenges; " if settled[1:] else ""
        line = line_of(toned("✓ ", "good"), count, who, dim(f" on {last.title}"))
        lines.append(TextRow(last.id, line, context.record.get(Challenge, last.id)))
    return lines
