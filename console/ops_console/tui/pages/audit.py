"""The Audit view: how each detector and hook has been labelled, and cases to label by hand."""

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text

from ops_console.labels.series import Month, Rate, SeriesWarning, monthly_series, source_of, warnings_for
from ops_console.queries.incidents import sample_for_review
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire, Label
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.charts import Mark, legend
from ops_console.tui.drawing.lines import dim, joined, line_of
from ops_console.tui.drawing.signs import in_words
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, prose
from ops_console.tui.pages import parts
from ops_console.tui.pages.incidents import label_column, label_line
from ops_console.tui.reading.context import PageContext

SAMPLE = 5
_RIGHT, _FALSE, _UNJUDGED = Mark("━", "good"), Mark("×", "bad"), Mark("┄", "dim")
_LEGEND = legend({_RIGHT: "right", _FALSE: "false", _UNJUDGED: "not judged"})
_FOOTNOTE = "false: of those with a known label · despite: of prevented + despite"


class MonthRow(NamedTuple):
    """One month of one detector or hook, as an item of a panel."""

    id: str
    month: Month


class AuditView(Page):
    """The Audit view. It keeps its random sample until every case in it has been labelled by hand."""

    def __init__(self) -> None:
        super().__init__("Audit", self._bands, focus="To label")
        self._sample: list[Incident | Fire] = []

    def _bands(self, context: PageContext) -> Bands:
        counted = context.in_background("series", _series_and_warnings)
        series, warnings = counted or ([], [])
        lines = [line for each in warnings for line in parts.paragraph(each.text, context.width, "warn")]
        return [
            [_by_month(context, series, is_ready=counted is not None)],
            [prose("Warnings", lines, tone="warn") if lines else None],
            [self._to_label(context)],
            [_fires(context)],
        ]

    def _to_label(self, context: PageContext) -> Panel[Incident | Fire]:
        labels = (context.record.get(Label, case.id) for case in self._sample)
        given = {label.id: in_words(label.value) for label in labels if label and label.rank == "manual"}
        if len(given) == len(self._sample):
            sample = sample_for_review(context.record, SAMPLE)
            self._sample, given = sorted(sample, key=lambda case: (-case.at, case.id)), {}
        columns: list[Column[Incident | Fire]] = [
            Column("raised by", 20, lambda case: source_of(case)[1], snug=True),
            parts.name_column(needs=100),
            parts.reason_column(),
            # A labeller's verdict is not shown, so that it cannot sway the one that checks it.
            Column("yours", 14, lambda case: given.get(case.id, ""), tone="info"),
            parts.age_column(context),
        ]
        empty = "Nothing is left to label by hand."
        return Panel("To label", columns, self._sample, note="drawn at random", empty=empty)


def _series_and_warnings(context: PageContext) -> tuple[list[Month], list[SeriesWarning]]:
    series = monthly_series(context.record)
    return series, warnings_for(context.record, series)


def _by_month(context: PageContext, series: list[Month], *, is_ready: bool) -> Panel[MonthRow]:
    most, width = max((month.total for month in series), default=1), 28 if context.width >= 120 else 8
    columns: list[Column[MonthRow]] = [
        Column("detector or hook", 0, lambda row: row.month.name),
        Column("month", 7, lambda row: row.month.month),
        parts.count_column("all", lambda row: row.month.total),
        Column("", width + 2, lambda row: row.month.total, lambda row: _stacked_bar(row.month, most, width)),
        _rate_column("false", lambda row: row.month.false_positives),
        _rate_column("despite", lambda row: row.month.non_compliance),
        parts.count_column("unknown", lambda row: row.month.unknown, needs=110),
        parts.count_column("no label", lambda row: row.month.skipped, needs=110),
    ]
    rows = [MonthRow(f"{month.source} {month.name} {month.month}", month) for month in series]
    empty = "No detector or hook has fired yet." if is_ready else "Counting…"
    return Panel(
        "By month", columns, rows, note=_LEGEND, footnote=_FOOTNOTE, empty=empty, counted=False, weight=2
    )


def _stacked_bar(month: Month, most: int, width: int) -> Text:
    false = month.false_positives.numerator
    counts = {_RIGHT: month.judged - false, _FALSE: false, _UNJUDGED: month.total - month.judged}
    return line_of(*(mark.times(max(int(count / most * width), count > 0)) for mark, count in counts.items()))


def _rate_column(title: str, rate_of: Callable[[MonthRow], Rate]) -> Column[MonthRow]:
    def cell(row: MonthRow) -> Text:
        rate = rate_of(row)
        if rate.value is None:
            return dim("–")
        return line_of(f"{rate.value:.0%}", dim(f" {rate.numerator}/{rate.denominator}"))

    return Column(title, 11, lambda row: rate_of(row).value or 0, cell, right=True)


def _fires(context: PageContext) -> Panel[Fire] | None:
    if not list(context.record.rows(Fire, limit=1)):
        return None
    columns: list[Column[Fire]] = [
        parts.name_column("hook"),
        parts.reason_column("trigger"),
        label_column(context, 18),
        parts.age_column(context),
        parts.id_column(),
    ]
    return Panel("Fires", columns, context.record.rows(Fire, newest_first=True))


def draw_fire(context: PageContext, fire: Fire) -> Bands:
    about = parts.facts(
        context.width,
        ("hook", fire.hook),
        ("fired", joined([context.full_time(fire.at), fire.agent, fire.session])),
        ("trigger", fire.reason),
        ("advised", "\n".join(fire.recommended)),
        ("label", label_line(context, fire.id, "P prevented, D despite, E repeated, F false, U unknown")),
        ("transcript", fire.transcript),
    )
    run = context.record.get(Run, fire.run or fire.session)
    return [[prose("Fire", about, note=fire.id, weight=2)], [parts.related(context, [run])]]
