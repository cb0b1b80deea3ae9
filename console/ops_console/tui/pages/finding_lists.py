"""The Findings view, and Tonight's two panels of findings: the slots, and what is new without one."""

from collections.abc import Iterator

from rich.text import Text

from ops_console.queries.findings import backlog_warning, best_first, news_since
from ops_console.rules.findings.rows import QUEUED, Finding
from ops_console.tui.drawing.charts import slots
from ops_console.tui.drawing.lines import dim, joined, toned
from ops_console.tui.layout.page import Bands, half_width
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.pages.claims import claims_panel
from ops_console.tui.pages.finding_columns import (
    GLYPH,
    marks_of,
    nights_of_news,
    seen_column,
    severity_column,
    title_column,
)
from ops_console.tui.reading.context import PageContext

_NARROW = 60  # The width of a panel's text below which it abbreviates.


def slots_and_queue(context: PageContext) -> list[Finding]:
    """The findings that hold tonight's slots, and then the queue. A lead stands for its group."""

    def load() -> list[Finding]:
        night = context.tonight
        filed = context.record.rows(Finding, parent=night.id, state="filed") if night else ()
        found = [*filed, *context.record.rows(Finding, state=QUEUED)]
        return best_first(context.record, found)

    return context.cached("slots and queue", load)


def _news(context: PageContext) -> list[Finding]:
    """What is new, back or worse and has no slot: the gravest first, and one line for a group."""

    def load() -> list[Finding]:
        record, nights, changes = context.record, nights_of_news(context), marks_of(context).changes
        if not nights:
            return []
        slotted = [
            each.id
            for night in nights
            for each in record.rows(Finding, parent=night.id)
            if (each.news_at or 0) < night.ends_at  # What has turned worse since its night is news again.
        ]
        slotted += [each.id for each in record.rows(Finding, state="admitted")]
        news = news_since(record, nights[0].at, slotted)
        first: dict[str, Finding] = {}
        for each in sorted(news, key=lambda each: (-each.level, changes.get(each.id) != "worse")):
            first.setdefault(each.group or each.id, each)
        return list(first.values())

    return context.cached("news", load)


def _cap(context: PageContext) -> int:
    return context.tonight.cap if context.tonight else context.policy.findings.cap


def _cap_note(context: PageContext) -> Text:
    night, states = context.tonight, [finding.state for finding in slots_and_queue(context)]
    taken, cap = (night.filed if night else 0) + states.count("admitted"), _cap(context)
    queue = [dim(f"{states.count(state):,} {state}") for state in ("waiting", "held") if state in states]
    return joined([joined([slots(taken, cap), f"{taken} of {cap}"], " "), *queue])


def _backlog(context: PageContext) -> Text:
    waiting = sum(finding.state == "waiting" for finding in slots_and_queue(context))
    return toned(backlog_warning(waiting, _cap(context)), "warn")


def tonights_findings(context: PageContext) -> Panel[Finding]:
    """The slots, and that part of the queue which is no news."""
    is_narrow, news = half_width(context) < _NARROW, {finding.id for finding in _news(context)}
    findings = [finding for finding in slots_and_queue(context) if finding.id not in news]
    columns: list[Column[Finding]] = [
        GLYPH,
        severity_column(is_narrow=is_narrow),
        title_column(context, is_narrow=is_narrow),
        Column("state", 8, lambda finding: finding.state, tone="dim", needs=68),
        seen_column(context),
    ]
    empty = "None has a slot." if news else "None so far."
    return Panel("Findings", columns, findings, _cap_note(context), empty=empty, headed=False, counted=False)


def news_panel(context: PageContext) -> Panel[Finding] | None:
    """A panel of its own, since in the queue a long backlog would push the news off the screen."""
    news, backlog, changes = _news(context), _backlog(context), marks_of(context).changes
    if not (news or backlog):
        return None
    columns: list[Column[Finding]] = [
        GLYPH,
        severity_column(),
        title_column(context),
        parts.name_column(needs=100),
        Column("state", 8, lambda finding: finding.state, tone="dim", needs=100),
        seen_column(context, in_words=context.width >= 95),
    ]
    worse = sum(changes.get(finding.id) == "worse" for finding in news)
    note = joined([dim("with no slot tonight"), toned(f"▲ {worse:,} worse" if worse else "", "bad")])
    return Panel("New or worse", columns, news, note, footnote=backlog, empty="None.", headed=False)


def findings_view(context: PageContext) -> Bands:
    columns: list[Column[Finding]] = [
        parts.state_column(11),
        severity_column(),
        title_column(context),
        parts.name_column(needs=100),
        Column("scope", 20, lambda finding: finding.scope, tone="dim", snug=True, needs=120),
        seen_column(context),
        parts.age_column(context, needs=100),
        parts.id_column(),
    ]
    findings, note, backlog = _grouped_last(context), _cap_note(context), _backlog(context)
    empty = "No findings yet. An agent raises one with leg.finding(...)."
    return [
        [Panel("Findings", columns, findings, note, footnote=backlog, empty=empty, weight=2)],
        [claims_panel(context)],
    ]


def _grouped_last(context: PageContext) -> Iterator[Finding]:
    """A flood of them then buries nothing, and a filter still finds each."""
    grouped = []
    for finding in parts.first_then_rest(context, Finding, slots_and_queue(context)):
        if finding.state == "grouped":
            grouped.append(finding)
        else:
            yield finding
    yield from grouped
