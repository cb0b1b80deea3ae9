"""The Findings view, the panel of tonight's slots, and the page of one finding."""

from collections.abc import Iterator

from rich.text import Text

from ops_bus.formatting import counted
from ops_console.kernel import Row
from ops_console.queries.findings import best_first
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.rows import QUEUED, SEVERITIES, Finding, Sighting
from ops_console.rules.notify.rows import Delivery
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task, TaskKey
from ops_console.tui.drawing.charts import slots
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.drawing.signs import glyph, severity
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.pages.claims import claims_panel
from ops_console.tui.reading.context import PageContext

_MAX_SIGHTINGS = 50


def _title(finding: Finding) -> Text:
    return line_of(
        toned("challenged " if finding.challenges and finding.state != "held" else "", "warn"),
        toned("over the cap " if finding.over_cap else "", "bad"),
        toned(f"×{finding.sightings} " if finding.sightings > 1 else "", "info"),
        toned(finding.title, "" if finding.state in ("filed", "admitted", "held") else "dim"),
    )


_TITLE = Column[Finding]("title", 0, lambda finding: finding.title, _title)
_SEVERITY = Column[Finding](
    "severity", 8, lambda each: -SEVERITIES.index(each.severity), lambda each: severity(each.severity)
)


def _slots_and_queue(context: PageContext) -> list[Finding]:
    """The findings that hold tonight's slots, and then the queue."""

    def load() -> list[Finding]:
        night = context.tonight
        filed = context.record.rows(Finding, parent=night.id, state="filed") if night else ()
        found = [*filed, *context.record.rows(Finding, state=QUEUED)]
        return best_first(context.record, found)

    return context.cached("slots and queue", load)


def _cap_note(context: PageContext, findings: list[Finding]) -> Text:
    night, states = context.tonight, [finding.state for finding in findings]
    cap = night.cap if night else context.policy.findings.cap
    taken = (night.filed if night else 0) + states.count("admitted")
    queue = [dim(f"{states.count(state):,} {state}") for state in ("waiting", "held") if state in states]
    return joined([joined([slots(taken, cap), f"{taken} of {cap}"], " "), *queue])


def tonights_findings(context: PageContext) -> Panel[Finding]:
    findings = _slots_and_queue(context)
    columns: list[Column[Finding]] = [
        Column("", 1, lambda finding: finding.state, glyph),
        _SEVERITY,
        _TITLE,
        Column("state", 8, lambda finding: finding.state, tone="dim", needs=56),
    ]
    note = _cap_note(context, findings)
    return Panel("Findings", columns, findings, note=note, empty="None so far.", headed=False, counted=False)


def findings_view(context: PageContext) -> Bands:
    first = _slots_and_queue(context)
    columns: list[Column[Finding]] = [
        parts.state_column(11),
        _SEVERITY,
        _TITLE,
        parts.name_column(),
        Column("scope", 20, lambda finding: finding.scope, tone="dim", snug=True, needs=110),
        parts.age_column(context),
        parts.id_column(),
    ]
    findings = parts.first_then_rest(context, Finding, first)
    empty = "No findings yet. An agent raises one with leg.finding(...)."
    return [
        [Panel("Findings", columns, findings, note=_cap_note(context, first), empty=empty, weight=2)],
        [claims_panel(context)],
    ]


def draw_finding(context: PageContext, finding: Finding) -> Bands:
    deliveries = context.record.rows(Delivery, parent=finding.id)
    reviews = context.record.rows(Review, parent=finding.id)
    about = parts.facts(
        context.width,
        ("slot", finding.reason + _place_in_queue(context, finding)),
        ("severity", severity(finding.severity)),
        ("from", joined([finding.agent, finding.scope, dim(finding.key)])),
        ("seen", f"{counted(finding.sightings, 'time')}, last {context.full_time(finding.seen_at)}"),
        *(("sent", parts.verdict(each, each.destination, each.url)) for each in deliveries),
        *(("review", parts.verdict(each, each.reviewer)) for each in reviews),
        ("evidence", finding.evidence),
        title=finding.title,
    )
    return [
        [parts.details("Finding", finding, about)],
        [parts.related(context, _related(context, finding))],
        [parts.history(context, finding)],
    ]


def _place_in_queue(context: PageContext, finding: Finding) -> str:
    if finding.state != "waiting":
        return ""
    queue = [each.id for each in _slots_and_queue(context) if each.state == "waiting"]
    return (
        f"; number {queue.index(finding.id) + 1} of {len(queue)} in the queue" if finding.id in queue else ""
    )


def _related(context: PageContext, finding: Finding) -> Iterator[Row | None]:
    record = context.record
    yield from record.rows(Challenge, parent=finding.id)
    yield record.get(Finding, finding.merged_into)
    yield from record.rows(Finding, parent=finding.id)
    if key := record.get(TaskKey, TaskKey.id_of(finding.id)):
        yield record.get(Task, key.task)
    sightings = record.rows(Sighting, parent=finding.id, newest_first=True, limit=_MAX_SIGHTINGS)
    for run in dict.fromkeys([finding.run, *(sighting.run for sighting in sightings)]):
        yield record.get(Run, run)
