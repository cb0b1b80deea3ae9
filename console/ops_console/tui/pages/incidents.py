"""The Incidents view, and the page of one incident."""

from collections.abc import Iterator
from typing import Any

from ops_bus.durations import format_duration
from ops_console.kernel import Row
from ops_console.report.wording import counted
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.outages import Consequence
from ops_console.tui.drawing.ink import Ink, Line, Span, dim, joined, line_of
from ops_console.tui.drawing.signs import in_words, sign_of, state_of
from ops_console.tui.page import Bands, Page
from ops_console.tui.pages import parts
from ops_console.tui.pages.lifespans import lifespans
from ops_console.tui.pages.needs import causes, gravity
from ops_console.tui.pages.scores import detector_scores
from ops_console.tui.pages.story import story_until
from ops_console.tui.panels import Column, Panel, prose
from ops_console.tui.reading import Reading

_MOMENTS = ("since", "at", "until", "expected_at")


def labels(reading: Reading) -> dict[str, str]:
    return reading.unhurried(
        "labels", lambda: {label.id: label.value for label in reading.record.rows(Label)}
    )


def label_column(reading: Reading, width: int = 14) -> Column[Any]:
    values = labels(reading)
    return Column(
        "label",
        width,
        lambda row: values.get(row.id, ""),
        lambda row: Span(in_words(values.get(row.id, "")), "info"),
        snug=True,
    )


def incident_columns(reading: Reading) -> list[Column[Incident]]:
    return [
        parts.state_column(14 if reading.width >= 100 else 10),
        Column("kind", 16, lambda each: each.kind, lambda each: in_words(each.kind), snug=True, needs=100),
        parts.agent_column(),
        Column("reason", 0, lambda incident: incident.reason),
        parts.count_column("times", lambda incident: incident.occurrences, needs=120),
        label_column(reading),
        parts.age_column(reading, "last_at"),
        parts.id_column(150),
    ]


def incidents_view(reading: Reading) -> Bands:
    first = sorted(
        reading.record.open(Incident),
        key=lambda each: (sign_of(each).rank, gravity(each.kind), -each.last_at),
    )
    incidents = parts.first_then_rest(reading, Incident, first)
    empty = "No rule has found anything wrong."
    return [[Panel("Incidents", incident_columns(reading), incidents, empty=empty)]]


def incident_page(incident: Incident) -> Page:
    return parts.row_page(incident, _draw)


def label_line(reading: Reading, target: str, keys: str) -> Line:
    label = reading.record.get(Label, target)
    if label is None:
        return [dim(f"none yet: {keys}")]
    given = f" by {label.by or label.producer}, rank {label.rank}, {reading.when(label.at)}"
    return joined([line_of(Span(in_words(label.value), "info"), dim(given)), label.reason])


def _evidence(reading: Reading, name: str, value: object) -> tuple[str, Ink]:
    if isinstance(value, int | float) and name.endswith("seconds"):
        return in_words(name.removesuffix("_seconds")).replace("leg", "leg lasted"), format_duration(value)
    if isinstance(value, int | float) and name in _MOMENTS:
        return in_words(name), reading.exactly(value)
    if isinstance(value, float):
        return in_words(name), f"{value:.10g}"
    return in_words(name), ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _draw(reading: Reading, incident: Incident) -> Bands:
    times = f"{counted(incident.occurrences, 'time')}, last {reading.when(incident.last_at)}"
    consequence = reading.record.get(Consequence, incident.id)
    silenced = incident.silenced_until > reading.now
    lines = [
        *parts.paragraph(incident.reason, reading.width, "bold"),
        *parts.facts(
            reading.width,
            (
                "began",
                joined(
                    [reading.exactly(incident.at), incident.agent, times if incident.occurrences > 1 else ""]
                ),
            ),
            ("because", consequence.reason if consequence else ""),
            ("silenced", f"until {reading.exactly(incident.silenced_until)}" if silenced else ""),
            ("label", label_line(reading, incident.id, "R real, F false positive, U unknown")),
            *(_evidence(reading, name, value) for name, value in incident.evidence.items()),
        ),
    ]
    note = line_of(dim(f"{incident.id}  "), state_of(incident))
    is_loop, run = incident.kind == "loop", reading.record.get(Run, incident.run)
    return [
        [prose(in_words(incident.kind).capitalize(), lines, note=note, weight=2)],
        [detector_scores(reading, incident.run, reading.width) if is_loop else lifespans(reading, incident)],
        [parts.related(reading, _relatives(reading, incident))],
        [parts.history(reading, incident)],
        [story_until(reading, run, incident.evidence.get("turn")) if run else None],
    ]


def _relatives(reading: Reading, incident: Incident) -> Iterator[Row | None]:
    record = reading.record
    yield record.get(Run, incident.run)
    yield record.get(Finding, str(incident.evidence.get("finding", "")))
    yield record.get(Task, incident.key) or record.get(Sensor, incident.key)
    for cause in causes(reading):
        if incident in cause.covers:
            yield from (other for other in cause.covers if other.id != incident.id)
    if incident.run:
        yield from (other for other in record.rows(Incident, parent=incident.run) if other.id != incident.id)
