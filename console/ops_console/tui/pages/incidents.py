"""The Incidents view, and the page of one incident."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rich.text import Text

from ops_bus.formatting import DAY, counted, format_duration
from ops_console.kernel import Row
from ops_console.queries.tries import sequel_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.state import Consequence
from ops_console.text import one_line
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.drawing.signs import glyph, in_words, state_of
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Column, Panel, TextRow, prose
from ops_console.tui.pages import parts
from ops_console.tui.pages.needs import kind_rank, others_on_its_line
from ops_console.tui.pages.output import end_of_output
from ops_console.tui.pages.scores import detector_scores
from ops_console.tui.pages.turns import turns_until
from ops_console.tui.reading.context import PageContext

_TIMES = ("since", "at", "until", "expected_at")  # The names of evidence that is a point in time.
_OF_FINDING = ("finding", "title")  # Evidence that the link to the finding shows.
_OF_ENDING = ("exit_status", "leg", "turns", "leg_seconds")
_MAX_EVIDENCE = 600
_MAX_LIFESPANS = 30
_BESIDE_LIFESPAN = 50  # The width of what stands left and right of its bar.


def incidents_view(context: PageContext) -> Bands:
    first = parts.worst_first(
        context.record.open(Incident), lambda each: (kind_rank(each.kind), -each.last_at)
    )
    label = label_column(context, 14)
    columns: list[Column[Incident]] = [
        parts.state_column(14 if context.width >= 100 else 10),
        Column("kind", 16, lambda each: each.kind, lambda each: in_words(each.kind), snug=True, needs=100),
        parts.name_column(),
        parts.cause_column(lambda incident: incident.reason),
        parts.count_column("times", lambda incident: incident.occurrences, needs=120),
        replace(label, needs=0 if _labels(context) else 100),
        parts.age_column(context, "last_at"),
        parts.id_column(150),
    ]
    incidents = parts.first_then_rest(context, Incident, first)
    return [[Panel("Incidents", columns, incidents, empty="No rule has found anything wrong.")]]


def _labels(context: PageContext) -> dict[str, str]:
    return context.cached(
        "labels", lambda: {each.id: in_words(each.value) for each in context.record.rows(Label)}
    )


def label_column(context: PageContext, width: int) -> Column[Any]:
    labels = _labels(context)
    return Column("label", width, lambda row: labels.get(row.id, ""), tone="info", snug=True)


def label_line(context: PageContext, target: str, keys: str) -> Text:
    """The label of an incident or a fire, or else the keys that give it one."""
    label = context.record.get(Label, target)
    if label is None:
        return dim(f"none yet: {keys}")
    given = f" by {label.by or label.producer}, rank {label.rank}, {context.when(label.at)}"
    return joined([line_of(toned(in_words(label.value), "info"), dim(given)), label.reason])


def draw_incident(context: PageContext, incident: Incident) -> Bands:
    times = f"{counted(incident.occurrences, 'time')}, last {context.when(incident.last_at)}"
    again = times if incident.occurrences > 1 else ""
    consequence = context.record.get(Consequence, incident.id)
    silenced = incident.silenced_until > context.now
    finding = context.record.get(Finding, str(incident.evidence.get("finding", "")))
    evidence = {
        name: value for name, value in incident.evidence.items() if not (finding and name in _OF_FINDING)
    }
    about: list[Text | TextRow] = []
    about += parts.facts(
        context.width,
        ("began", joined([context.full_time(incident.at), incident.agent, again])),
        ("scope", line_of(incident.scope)),
        ("tries", " · ".join(sequel_of(context.record, incident, parts.recent_retries(context)))),
        ("because", consequence.reason if consequence else ""),
        ("silenced", f"until {context.full_time(incident.silenced_until)}" if silenced else ""),
        ("label", label_line(context, incident.id, "R real, F false positive, U unknown")),
        *_evidence_lines(context, evidence),
        title=incident.reason,
    )
    if finding:
        about += _finding_lines(context, finding)
    run, others = context.record.get(Run, incident.run), _other_runs(context, incident)
    shown = run or next(iter(others), None)  # A diagnosis has no run of its own.
    return [
        [parts.details(in_words(incident.kind).capitalize(), incident, about, leads=True)],
        [
            detector_scores(context, incident.run, incident.agent, context.width)
            if incident.kind == "loop"
            else None
        ],
        [end_of_output(context, shown) if shown else None],
        [_runs_panel(context, others)],
        [turns_until(context, run, incident.evidence.get("turn")) if run else None],
        [None if incident.kind == "loop" else _lifespans(context, incident)],
        [parts.related(context, _related(context, incident, finding))],
        [parts.history(context, incident)],
    ]


def _other_runs(context: PageContext, incident: Incident) -> list[Run]:
    """Those of its line, newest first. Once it has been seen it has no line, and its series stands in."""

    def load() -> list[Run]:
        record, series = context.record, incident.series
        near = record.rows(Incident, since=incident.at - DAY, until=incident.last_at + DAY)
        alike = (
            others_on_its_line(context, incident)
            if incident.is_open
            else (each for each in near if each.series == series)
        )
        latest_first = sorted(alike, key=lambda each: -each.at)
        ids = dict.fromkeys(
            each.run for each in latest_first if isinstance(each, Incident) and each.run != incident.run
        )
        return [run for each in ids if (run := record.get(Run, each))]

    return context.cached(("other runs", incident.id, incident.is_open), load)


def _runs_panel(context: PageContext, runs: list[Run]) -> Panel[Run] | None:
    columns: list[Column[Run]] = [
        Column("", 1, lambda run: run.state, glyph),
        parts.name_column(),
        Column("scope", 20, lambda run: run.scope, tone="dim", snug=True, needs=100),
        Column("why", 0, lambda run: run.why),
        parts.age_column(context),
    ]
    return Panel("Other runs of its line", columns, runs, headed=False, weight=2) if runs else None


def _finding_lines(context: PageContext, finding: Finding) -> Iterator[Text | TextRow]:
    """A link to the finding, and the start of its evidence."""
    (link,) = parts.facts(context.width, ("finding", joined([state_of(finding), finding.title])))
    yield TextRow(finding.id, link, finding)
    yield from parts.facts(context.width, ("evidence", one_line(finding.evidence, _MAX_EVIDENCE)))


def _evidence_lines(context: PageContext, evidence: dict[str, Any]) -> list[tuple[str, str]]:
    """The figures of an ending share a line, which leaves the room to its output."""
    pairs = {name: _evidence(context, name, value) for name, value in evidence.items() if value is not None}
    ending = [" ".join(pairs.pop(name)) for name in _OF_ENDING if name in pairs and "leg_seconds" in evidence]
    return [("ended", " · ".join(ending)), *pairs.values()]


def _evidence(context: PageContext, name: str, value: object) -> tuple[str, str]:
    if isinstance(value, int | float) and name.endswith("seconds"):
        return in_words(name.removesuffix("_seconds")).replace("leg", "leg lasted"), format_duration(value)
    if isinstance(value, int | float) and name in _TIMES:
        return in_words(name), context.full_time(value)
    if (name, value) == ("exit_status", 0):  # What failed was something else, such as a check.
        return "the command's exit status", "0"
    if isinstance(value, float):
        return in_words(name), f"{value:.10g}"
    return in_words(name), ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _related(context: PageContext, incident: Incident, finding: Finding | None) -> Iterator[Row | None]:
    record = context.record
    yield record.get(Run, incident.run)
    yield finding
    yield record.get(Task, incident.key) or record.get(Sensor, incident.key)
    yield from (other for other in others_on_its_line(context, incident) if not getattr(other, "run", ""))
    if incident.run:
        yield from (other for other in record.rows(Incident, parent=incident.run) if other.id != incident.id)


def _lifespans(context: PageContext, incident: Incident) -> Panel[TextRow] | None:
    """How long the agent's dead runs lived. Bars of one length point to a time limit that nobody declared."""

    def load() -> list[Run]:
        agent, most = incident.agent, _MAX_LIFESPANS
        return list(context.record.rows(Run, parent=agent, state=BAD_ENDINGS, newest_first=True, limit=most))

    dead = context.cached(("dead", incident.agent), load) if incident.agent else []
    if len(dead) < 2:
        return None
    longest, room = max(map(_lived, dead)) or 1, min(max(context.width - _BESIDE_LIFESPAN, 10), 70)
    lines = []
    for run in dead:
        length = round(_lived(run) / longest * room)
        line = line_of(
            dim(f"{context.when(run.at):>6} "),
            toned("━" * length, "accent" if run.id == incident.run else "info"),
            toned("✖".ljust(room - length + 2), "bad"),
            f"{format_duration(_lived(run)):>6}  leg {run.legs:<2} turn {run.turns:<4}",
            state_of(run),
        )
        lines.append(TextRow(run.id, line, run))
    return prose("Lifespans", lines, note=f"the latest {len(dead)} runs of {incident.agent} that died")


def _lived(run: Run) -> float:
    return max((run.ended_at or run.at) - run.at, 0)
