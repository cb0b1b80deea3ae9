"""The Audit view: how each detector and hook has been labelled, and cases to label by hand."""

from typing import NamedTuple

from ops_console.labels.sample import sample_for_review
from ops_console.labels.series import Month, Rate, monthly_series, source_of
from ops_console.labels.warnings import Caution, warnings_for
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire, Label
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.ink import Ink, Line, Span, dim, joined, line_of
from ops_console.tui.drawing.signs import in_words
from ops_console.tui.page import Bands, Page
from ops_console.tui.pages import parts
from ops_console.tui.pages.incidents import label_column, label_line
from ops_console.tui.panels import Column, Panel, prose
from ops_console.tui.reading import Reading

SAMPLE = 5
_RIGHT, _FALSE, _UNJUDGED = Span("━", "good"), Span("×", "bad"), Span("┄", "dim")
_KEY = joined(
    [
        line_of(mark, dim(f" {name}"))
        for mark, name in ((_RIGHT, "right"), (_FALSE, "false"), (_UNJUDGED, "not judged"))
    ],
    "  ",
)
_FOOTNOTE = "false: of those with a known label · despite: of prevented + despite"


class Figure(NamedTuple):
    id: str
    month: Month


class AuditView(Page):
    """Its sample stays until every case in it has been labelled by hand."""

    def __init__(self) -> None:
        super().__init__("Audit", self._bands, focus="To label")
        self._sample: list[Incident | Fire] = []

    def _bands(self, reading: Reading) -> Bands:
        figures = reading.aside("series", _figures)
        series, cautions = figures or ([], [])
        lines = [line for each in cautions for line in parts.paragraph(each.text, reading.width, "warn")]
        return [
            [_series(reading, series, is_ready=figures is not None)],
            [prose("Warnings", lines, tone="warn") if lines else None],
            [self._to_label(reading)],
            [_fires(reading)],
        ]

    def _to_label(self, reading: Reading) -> Panel[Incident | Fire]:
        given = _given_by_hand(reading, self._sample)
        if len(given) == len(self._sample):
            self._sample = sorted(
                sample_for_review(reading.record, SAMPLE), key=lambda case: (-case.at, case.id)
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
                lambda case: Span(given.get(case.id, ""), "info"),
            ),
            parts.age_column(reading),
        ]
        empty = "Nothing is left to label by hand."
        return Panel("To label", columns, self._sample, note="drawn at random", empty=empty)


def _figures(reading: Reading) -> tuple[list[Month], list[Caution]]:
    series = monthly_series(reading.record)
    return series, warnings_for(reading.record, series)


def _given_by_hand(reading: Reading, cases: list[Incident | Fire]) -> dict[str, str]:
    labels = (reading.record.get(Label, case.id) for case in cases)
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


def _rate(rate: Rate) -> Ink:
    return (
        dim("–")
        if rate.value is None
        else line_of(f"{rate.value:.0%}", dim(f" {rate.numerator}/{rate.denominator}"))
    )


def _series(reading: Reading, series: list[Month], *, is_ready: bool) -> Panel[Figure]:
    most, width = max((month.total for month in series), default=1), 28 if reading.width >= 120 else 8
    columns: list[Column[Figure]] = [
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
    figures = [Figure(f"{month.source} {month.name} {month.month}", month) for month in series]
    empty = "No detector or hook has fired yet." if is_ready else "Counting…"
    return Panel(
        "By month", columns, figures, note=_KEY, footnote=_FOOTNOTE, empty=empty, counted=False, weight=2
    )


def _fires(reading: Reading) -> Panel[Fire] | None:
    if not list(reading.record.rows(Fire, limit=1)):
        return None
    columns: list[Column[Fire]] = [
        parts.agent_column("hook", "hook"),
        Column("trigger", 0, lambda fire: fire.reason),
        label_column(reading, 18),
        parts.age_column(reading),
        parts.id_column(),
    ]
    return Panel("Fires", columns, reading.record.rows(Fire, newest_first=True))


def fire_page(fire: Fire) -> Page:
    return parts.row_page(fire, _draw_fire)


def _draw_fire(reading: Reading, fire: Fire) -> Bands:
    about = parts.facts(
        reading.width,
        ("hook", fire.hook),
        ("fired", joined([reading.exactly(fire.at), fire.agent, fire.session])),
        ("trigger", fire.reason),
        ("advised", "\n".join(fire.recommended)),
        ("label", label_line(reading, fire.id, "P prevented, D despite, E repeated, F false, U unknown")),
        ("transcript", fire.transcript),
    )
    run = reading.record.get(Run, fire.run or fire.session)
    return [[prose("Fire", about, note=fire.id, weight=2)], [parts.related(reading, [run])]]
