"""The Audit view: how each detector and hook has been labelled, and cases to label by hand."""

from typing import NamedTuple

from ops_console.labels.series import Month, Rate, monthly_series, source_of
from ops_console.labels.warnings import SeriesWarning, warnings_for
from ops_console.queries.labels import sample_for_review
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire, Label
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import Fragment, Line, LineLike, dim, joined, line_of
from ops_console.tui.drawing.signs import in_words
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, prose
from ops_console.tui.pages import parts
from ops_console.tui.pages.incidents import label_column, label_line
from ops_console.tui.reading.context import PageContext

SAMPLE = 5
_RIGHT, _FALSE, _UNJUDGED = Fragment("━", "good"), Fragment("×", "bad"), Fragment("┄", "dim")
_KEY = joined(
    [
        line_of(mark, dim(f" {name}"))
        for mark, name in ((_RIGHT, "right"), (_FALSE, "false"), (_UNJUDGED, "not judged"))
    ],
    "  ",
)
_FOOTNOTE = "false: of those with a known label · despite: of prevented + despite"


class MonthRow(NamedTuple):
    id: str
    month: Month


class AuditView(Page):
    """Its sample stays until every case in it has been labelled by hand."""

    def __init__(self) -> None:
        super().__init__("Audit", self._bands, focus="To label")
        self._sample: list[Incident | Fire] = []

    def _bands(self, context: PageContext) -> Bands:
        figures = context.in_background("series", _figures)
        series, cautions = figures or ([], [])
        lines = [line for each in cautions for line in parts.paragraph(each.text, context.width, "warn")]
        return [
            [_series(context, series, is_ready=figures is not None)],
            [prose("Warnings", lines, tone="warn") if lines else None],
            [self._to_label(context)],
            [_fires(context)],
        ]

    def _to_label(self, context: PageContext) -> Panel[Incident | Fire]:
        given = _given_by_hand(context, self._sample)
        if len(given) == len(self._sample):
            self._sample = sorted(
                sample_for_review(context.record, SAMPLE), key=lambda case: (-case.at, case.id)
            )
            given = {}
        columns: list[Column[Incident | Fire]] = [
            Column("raised by", 20, lambda case: source_of(case)[1], snug=True),
            parts.agent_column(needs=100),
            Column("reason", 0, lambda case: case.reason),
            # A labeller's verdict is not shown, so that it cannot sway the one that checks it.
            Column(
                "yours",
                14,
                lambda case: given.get(case.id, ""),
                lambda case: Fragment(given.get(case.id, ""), "info"),
            ),
            parts.age_column(context),
        ]
        empty = "Nothing is left to label by hand."
        return Panel("To label", columns, self._sample, note="drawn at random", empty=empty)


def _figures(context: PageContext) -> tuple[list[Month], list[SeriesWarning]]:
    series = monthly_series(context.record)
    return series, warnings_for(context.record, series)


def _given_by_hand(context: PageContext, cases: list[Incident | Fire]) -> dict[str, str]:
    labels = (context.record.get(Label, case.id) for case in cases)
    return {label.id: in_words(label.value) for label in labels if label and label.rank == "manual"}


def _stack(month: Month, most: int, width: int) -> Line:
    false = month.false_positives.numerator
    parts_of_total = (
        (_RIGHT, month.judged - false),
        (_FALSE, false),
        (_UNJUDGED, month.total - month.judged),
    )
    return [
        mark._replace(text=mark.text * max(int(count / most * width), count > 0))
        for mark, count in parts_of_total
    ]


def _rate(rate: Rate) -> LineLike:
    return (
        dim("–")
        if rate.value is None
        else line_of(f"{rate.value:.0%}", dim(f" {rate.numerator}/{rate.denominator}"))
    )


def _series(context: PageContext, series: list[Month], *, is_ready: bool) -> Panel[MonthRow]:
    most, width = max((month.total for month in series), default=1), 28 if context.width >= 120 else 8
    columns: list[Column[MonthRow]] = [
        Column("detector or hook", 0, lambda each: each.month.name),
        Column("month", 7, lambda each: each.month.month),
        parts.count_column("all", lambda each: each.month.total),
        Column("", width + 2, lambda each: each.month.total, lambda each: _stack(each.month, most, width)),
        Column(
            "false",
            11,
            lambda each: each.month.false_positives.value or 0,
            lambda each: _rate(each.month.false_positives),
            right=True,
        ),
        Column(
            "despite",
            11,
            lambda each: each.month.non_compliance.value or 0,
            lambda each: _rate(each.month.non_compliance),
            right=True,
        ),
        parts.count_column("unknown", lambda each: each.month.unknown, needs=110),
        parts.count_column("no label", lambda each: each.month.skipped, needs=110),
    ]
    figures = [MonthRow(f"{month.source} {month.name} {month.month}", month) for month in series]
    empty = "No detector or hook has fired yet." if is_ready else "Counting…"
    return Panel(
        "By month", columns, figures, note=_KEY, footnote=_FOOTNOTE, empty=empty, counted=False, weight=2
    )


def _fires(context: PageContext) -> Panel[Fire] | None:
    if not list(context.record.rows(Fire, limit=1)):
        return None
    columns: list[Column[Fire]] = [
        parts.agent_column("hook", "hook"),
        Column("trigger", 0, lambda fire: fire.reason),
        label_column(context, 18),
        parts.age_column(context),
        parts.id_column(),
    ]
    return Panel("Fires", columns, context.record.rows(Fire, newest_first=True))


def fire_page(fire: Fire) -> Page:
    return parts.row_page(fire, _draw_fire)


def _draw_fire(context: PageContext, fire: Fire) -> Bands:
    about = parts.facts(
        context.width,
        ("hook", fire.hook),
        ("fired", joined([context.exactly(fire.at), fire.agent, fire.session])),
        ("trigger", fire.reason),
        ("advised", "\n".join(fire.recommended)),
        ("label", label_line(context, fire.id, "P prevented, D despite, E repeated, F false, U unknown")),
        ("transcript", fire.transcript),
    )
    run = context.record.get(Run, fire.run or fire.session)
    return [[prose("Fire", about, note=fire.id, weight=2)], [parts.related(context, [run])]]
