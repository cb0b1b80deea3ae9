"""The Findings view, tonight's slots, and the page of one finding."""

from collections.abc import Iterator

from ops_console.kernel import Row
from ops_console.report.wording import counted
from ops_console.rules.challenges.reviews import Review
from ops_console.rules.challenges.threads import Challenge
from ops_console.rules.findings.rows import SEVERITIES, UNFILED, Finding, Sighting
from ops_console.rules.notify.rows import Delivery
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task, TaskKey
from ops_console.tui.drawing.ink import Line, Span, dim, joined, line_of
from ops_console.tui.drawing.pictures import slots
from ops_console.tui.drawing.signs import glyph, severity, state_of
from ops_console.tui.page import Bands, Page
from ops_console.tui.pages import parts
from ops_console.tui.pages.claims import claims
from ops_console.tui.panels import Column, Panel, prose
from ops_console.tui.reading import Reading

_ORDER = ("filed", "admitted", "held", "waiting")
_SIGHTINGS = 50


def contenders(reading: Reading) -> list[Finding]:
    """Those that hold tonight's slots, and then the queue."""

    def load() -> list[Finding]:
        night = reading.tonight
        filed = reading.record.rows(Finding, parent=night.id, state="filed") if night else ()
        found = [*filed, *reading.record.rows(Finding, state=UNFILED)]
        return sorted(found, key=lambda finding: (_ORDER.index(finding.state), finding.rank))

    return reading.unhurried("contenders", load)


def _cap_note(reading: Reading, findings: list[Finding]) -> Line:
    night, states = reading.tonight, [finding.state for finding in findings]
    cap = night.cap if night else reading.policy.findings.cap
    taken = (night.filed if night else 0) + states.count("admitted")
    queue = [dim(f"{states.count(state):,} {state}") for state in ("waiting", "held") if state in states]
    return joined([joined([slots(taken, cap), f"{taken} of {cap}"], " "), *queue])


def _title(finding: Finding) -> Line:
    marks = [
        Span("challenged " if finding.challenges and finding.state != "held" else "", "warn"),
        Span("over the cap " if finding.over_cap else "", "bad"),
        Span(f"×{finding.sightings} " if finding.sightings > 1 else "", "info"),
    ]
    return [*marks, Span(finding.title, "" if finding.state in ("filed", "admitted", "held") else "dim")]


def _severity_column() -> Column[Finding]:
    return Column(
        "severity", 8, lambda each: -SEVERITIES.index(each.severity), lambda each: severity(each.severity)
    )


def tonights_findings(reading: Reading) -> Panel[Finding]:
    findings = contenders(reading)
    columns: list[Column[Finding]] = [
        Column("", 1, lambda finding: finding.state, glyph),
        _severity_column(),
        Column("title", 0, lambda finding: finding.title, _title),
        Column("state", 8, lambda finding: finding.state, lambda finding: dim(finding.state), needs=56),
    ]
    note = _cap_note(reading, findings)
    return Panel("Findings", columns, findings, note=note, empty="None so far.", headed=False, counted=False)


def findings_view(reading: Reading) -> Bands:
    first = contenders(reading)
    columns: list[Column[Finding]] = [
        parts.state_column(11),
        _severity_column(),
        Column("title", 0, lambda finding: finding.title, _title),
        parts.agent_column(),
        Column("scope", 20, lambda each: each.scope, lambda each: dim(each.scope), snug=True, needs=110),
        parts.age_column(reading),
        parts.id_column(),
    ]
    findings = parts.first_then_rest(reading, Finding, first)
    empty = "No findings yet. An agent raises one with leg.finding(...)."
    return [
        [Panel("Findings", columns, findings, note=_cap_note(reading, first), empty=empty, weight=2)],
        [claims(reading)],
    ]


def finding_page(finding: Finding) -> Page:
    return parts.row_page(finding, _draw)


def _why(reading: Reading, finding: Finding) -> str:
    if finding.state != "waiting":
        return finding.reason
    queue = [each.id for each in contenders(reading) if each.state == "waiting"]
    place = (
        f"; number {queue.index(finding.id) + 1} of {len(queue)} in the queue" if finding.id in queue else ""
    )
    return finding.reason + place


def _draw(reading: Reading, finding: Finding) -> Bands:
    sightings = list(reading.record.rows(Sighting, parent=finding.id, newest_first=True, limit=_SIGHTINGS))
    deliveries, reviews = (
        reading.record.rows(Delivery, parent=finding.id),
        reading.record.rows(Review, parent=finding.id),
    )
    rank = [severity(finding.severity)]
    if finding.standing != finding.severity:
        rank += [dim(f", ranked as {finding.standing} after {counted(finding.nights_waited, 'night')}")]
    seen = f"{counted(finding.sightings, 'time')}, last {reading.exactly(finding.seen_at)}"
    lines = [
        *parts.paragraph(finding.title, reading.width, "bold"),
        *parts.facts(
            reading.width,
            ("slot", _why(reading, finding)),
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
        [parts.related(reading, _relatives(reading, finding, sightings))],
        [parts.history(reading, finding)],
    ]


def _relatives(reading: Reading, finding: Finding, sightings: list[Sighting]) -> Iterator[Row | None]:
    record = reading.record
    yield from record.rows(Challenge, parent=finding.id)
    yield record.get(Finding, finding.merged_into)
    yield from record.rows(Finding, parent=finding.id)
    if key := record.get(TaskKey, TaskKey.id_of(finding.id)):
        yield record.get(Task, key.task)
    for run in dict.fromkeys([finding.run, *(sighting.run for sighting in sightings)]):
        yield record.get(Run, run)
