"""The Incidents view, and the page of one incident."""

from collections.abc import Iterator
from typing import Any

from ops_bus.formatting import format_duration
from ops_console.kernel import Row
from ops_console.report.wording import counted
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.runs.outcomes import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.outages import Consequence
from ops_console.tui.drawing.lines import Fragment, Line, LineLike, dim, joined, line_of
from ops_console.tui.drawing.signs import in_words, sign_of, state_of
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, TextRow, prose
from ops_console.tui.pages import parts
from ops_console.tui.pages.needs import causes, gravity
from ops_console.tui.pages.scores import detector_scores
from ops_console.tui.pages.turns import story_until
from ops_console.tui.reading.context import PageContext

_MOMENTS = ("since", "at", "until", "expected_at")


def labels(context: PageContext) -> dict[str, str]:
    return context.cached("labels", lambda: {label.id: label.value for label in context.record.rows(Label)})


def label_column(context: PageContext, width: int = 14) -> Column[Any]:
    values = labels(context)
    return Column(
        "label",
        width,
        lambda row: values.get(row.id, ""),
        lambda row: Fragment(in_words(values.get(row.id, "")), "info"),
        snug=True,
    )


def incident_columns(context: PageContext) -> list[Column[Incident]]:
    return [
        parts.state_column(14 if context.width >= 100 else 10),
        Column("kind", 16, lambda each: each.kind, lambda each: in_words(each.kind), snug=True, needs=100),
        parts.agent_column(),
        Column("reason", 0, lambda incident: incident.reason),
        parts.count_column("times", lambda incident: incident.occurrences, needs=120),
        label_column(context),
        parts.age_column(context, "last_at"),
        parts.id_column(150),
    ]


def incidents_view(context: PageContext) -> Bands:
    first = sorted(
        context.record.open(Incident),
        key=lambda each: (sign_of(each).rank, gravity(each.kind), -each.last_at),
    )
    incidents = parts.first_then_rest(context, Incident, first)
    empty = "No rule has found anything wrong."
    return [[Panel("Incidents", incident_columns(context), incidents, empty=empty)]]


def incident_page(incident: Incident) -> Page:
    return parts.row_page(incident, _draw)


def label_line(context: PageContext, target: str, keys: str) -> Line:
    label = context.record.get(Label, target)
    if label is None:
        return [dim(f"none yet: {keys}")]
    given = f" by {label.by or label.producer}, rank {label.rank}, {context.when(label.at)}"
    return joined([line_of(Fragment(in_words(label.value), "info"), dim(given)), label.reason])


def _evidence(context: PageContext, name: str, value: object) -> tuple[str, LineLike]:
    if isinstance(value, int | float) and name.endswith("seconds"):
        return in_words(name.removesuffix("_seconds")).replace("leg", "leg lasted"), format_duration(value)
    if isinstance(value, int | float) and name in _MOMENTS:
        return in_words(name), context.exactly(value)
    if isinstance(value, float):
        return in_words(name), f"{value:.10g}"
    return in_words(name), ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _draw(context: PageContext, incident: Incident) -> Bands:
    times = f"{counted(incident.occurrences, 'time')}, last {context.when(incident.last_at)}"
    consequence = context.record.get(Consequence, incident.id)
    silenced = incident.silenced_until > context.now
    lines = [
        *parts.paragraph(incident.reason, context.width, "bold"),
        *parts.facts(
            context.width,
            (
                "began",
                joined(
                    [context.exactly(incident.at), incident.agent, times if incident.occurrences > 1 else ""]
                ),
            ),
            ("because", consequence.reason if consequence else ""),
            ("silenced", f"until {context.exactly(incident.silenced_until)}" if silenced else ""),
            ("label", label_line(context, incident.id, "R real, F false positive, U unknown")),
            *(_evidence(context, name, value) for name, value in incident.evidence.items()),
        ),
    ]
    note = line_of(dim(f"{incident.id}  "), state_of(incident))
    is_loop, run = incident.kind == "loop", context.record.get(Run, incident.run)
    return [
        [prose(in_words(incident.kind).capitalize(), lines, note=note, weight=2)],
        [detector_scores(context, incident.run, context.width) if is_loop else lifespans(context, incident)],
        [parts.related(context, _relatives(context, incident))],
        [parts.history(context, incident)],
        [story_until(context, run, incident.evidence.get("turn")) if run else None],
    ]


def _relatives(context: PageContext, incident: Incident) -> Iterator[Row | None]:
    record = context.record
    yield record.get(Run, incident.run)
    yield record.get(Finding, str(incident.evidence.get("finding", "")))
    yield record.get(Task, incident.key) or record.get(Sensor, incident.key)
    for cause in causes(context):
        if incident in cause.covers:
            yield from (other for other in cause.covers if other.id != incident.id)
    if incident.run:
        yield from (other for other in record.rows(Incident, parent=incident.run) if other.id != incident.id)


_SHOWN = 30
_BESIDE = 50


def _lived(run: Run) -> float:
    return max((run.ended_at or run.at) - run.at, 0)


def lifespans(context: PageContext, incident: Incident) -> Panel[TextRow] | None:
    def load() -> list[Run]:
        runs = context.record.rows(
            Run, parent=incident.agent, state=BAD_ENDINGS, newest_first=True, limit=_SHOWN
        )
        return list(runs)

    dead = context.cached(("dead", incident.agent), load) if incident.agent else []
    if len(dead) < 2:
        return None
    longest, room = max(map(_lived, dead)) or 1, min(max(context.width - _BESIDE, 10), 70)
    lines = []
    for run in dead:
        length = round(_lived(run) / longest * room)
        picture = [
            Fragment("━" * length, "accent" if run.id == incident.run else "info"),
            Fragment("✖".ljust(room - length + 2), "bad"),
        ]
        facts = f"{format_duration(_lived(run)):>6}  leg {run.legs:<2} turn {run.turns:<4}"
        lines.append(
            TextRow(run.id, line_of(dim(f"{context.when(run.at):>6} "), picture, facts, state_of(run)), run)
        )
    return prose("Lifespans", lines, note=f"the latest {len(dead)} runs of {incident.agent} that died")
