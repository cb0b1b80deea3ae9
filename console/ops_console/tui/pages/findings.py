"""The Findings view, tonight's slots, and the page of one finding."""

from collections.abc import Iterator

from ops_console.kernel import Row
from ops_console.report.wording import counted
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.rows import SEVERITIES, UNFILED, Finding, Sighting
from ops_console.rules.notify.rows import Delivery
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task, TaskKey
from ops_console.tui.drawing.charts import slots
from ops_console.tui.drawing.lines import Fragment, Line, dim, joined, line_of
from ops_console.tui.drawing.signs import glyph, severity, state_of
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, prose
from ops_console.tui.pages import parts
from ops_console.tui.pages.claims import claims
from ops_console.tui.reading.context import PageContext

_ORDER = ("filed", "admitted", "held", "waiting")
_SIGHTINGS = 50


def contenders(context: PageContext) -> list[Finding]:
    """Those that hold tonight's slots, and then the queue."""

    def load() -> list[Finding]:
        night = context.tonight
        filed = context.record.rows(Finding, parent=night.id, state="filed") if night else ()
        found = [*filed, *context.record.rows(Finding, state=UNFILED)]
        return sorted(found, key=lambda finding: (_ORDER.index(finding.state), finding.rank))

    return context.cached("contenders", load)


def _cap_note(context: PageContext, findings: list[Finding]) -> Line:
    night, states = context.tonight, [finding.state for finding in findings]
    cap = night.cap if night else context.policy.findings.cap
    taken = (night.filed if night else 0) + states.count("admitted")
    queue = [dim(f"{states.count(state):,} {state}") for state in ("waiting", "held") if state in states]
    return joined([joined([slots(taken, cap), f"{taken} of {cap}"], " "), *queue])


def _title(finding: Finding) -> Line:
    marks = [
        Fragment("challenged " if finding.challenges and finding.state != "held" else "", "warn"),
        Fragment("over the cap " if finding.over_cap else "", "bad"),
        Fragment(f"×{finding.sightings} " if finding.sightings > 1 else "", "info"),
    ]
    return [*marks, Fragment(finding.title, "" if finding.state in ("filed", "admitted", "held") else "dim")]


def _severity_column() -> Column[Finding]:
    return Column(
        "severity", 8, lambda each: -SEVERITIES.index(each.severity), lambda each: severity(each.severity)
    )


def tonights_findings(context: PageContext) -> Panel[Finding]:
    findings = contenders(context)
    columns: list[Column[Finding]] = [
        Column("", 1, lambda finding: finding.state, glyph),
        _severity_column(),
        Column("title", 0, lambda finding: finding.title, _title),
        Column("state", 8, lambda finding: finding.state, lambda finding: dim(finding.state), needs=56),
    ]
    note = _cap_note(context, findings)
    return Panel("Findings", columns, findings, note=note, empty="None so far.", headed=False, counted=False)


def findings_view(context: PageContext) -> Bands:
    first = contenders(context)
    columns: list[Column[Finding]] = [
        parts.state_column(11),
        _severity_column(),
        Column("title", 0, lambda finding: finding.title, _title),
        parts.agent_column(),
        Column("scope", 20, lambda each: each.scope, lambda each: dim(each.scope), snug=True, needs=110),
        parts.age_column(context),
        parts.id_column(),
    ]
    findings = parts.first_then_rest(context, Finding, first)
    empty = "No findings yet. An agent raises one with leg.finding(...)."
    return [
        [Panel("Findings", columns, findings, note=_cap_note(context, first), empty=empty, weight=2)],
        [claims(context)],
    ]


def finding_page(finding: Finding) -> Page:
    return parts.row_page(finding, _draw)


def _why(context: PageContext, finding: Finding) -> str:
    if finding.state != "waiting":
        return finding.reason
    queue = [each.id for each in contenders(context) if each.state == "waiting"]
    place = (
        f"; number {queue.index(finding.id) + 1} of {len(queue)} in the queue" if finding.id in queue else ""
    )
    return finding.reason + place


def _draw(context: PageContext, finding: Finding) -> Bands:
    sightings = list(context.record.rows(Sighting, parent=finding.id, newest_first=True, limit=_SIGHTINGS))
    deliveries, reviews = (
        context.record.rows(Delivery, parent=finding.id),
        context.record.rows(Review, parent=finding.id),
    )
    rank = [severity(finding.severity)]
    if finding.standing != finding.severity:
        rank += [dim(f", ranked as {finding.standing} after {counted(finding.nights_waited, 'night')}")]
    seen = f"{counted(finding.sightings, 'time')}, last {context.exactly(finding.seen_at)}"
    lines = [
        *parts.paragraph(finding.title, context.width, "bold"),
        *parts.facts(
            context.width,
            ("slot", _why(context, finding)),
            ("severity", rank),
            ("from", joined([finding.agent, finding.scope, dim(finding.key)])),
            ("seen", seen),
            *(("sent", parts.verdict(each, each.destination, each.url)) for each in deliveries),
            *(("review", parts.verdict(each, each.reviewer)) for each in reviews),
            ("evidence", finding.evidence),
        ),
    ]
    return [
        [prose("Finding", lines, note=line_of(dim(f"{finding.id}  "), state_of(finding)), weight=2)],
        [parts.related(context, _relatives(context, finding, sightings))],
        [parts.history(context, finding)],
    ]


def _relatives(context: PageContext, finding: Finding, sightings: list[Sighting]) -> Iterator[Row | None]:
    record = context.record
    yield from record.rows(Challenge, parent=finding.id)
    yield record.get(Finding, finding.merged_into)
    yield from record.rows(Finding, parent=finding.id)
    if key := record.get(TaskKey, TaskKey.id_of(finding.id)):
        yield record.get(Task, key.task)
    for run in dict.fromkeys([finding.run, *(sighting.run for sighting in sightings)]):
        yield record.get(Run, run)
