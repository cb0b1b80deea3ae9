"""The page of one finding."""

from collections.abc import Iterator
from itertools import chain

from ops_bus.formatting import counted, format_ago
from ops_console.kernel import Row
from ops_console.queries.findings import similar_to
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.groups import lead_of, size_of
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.notify.rows import Delivery
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task, TaskKey
from ops_console.tui.drawing.lines import dim, joined
from ops_console.tui.drawing.signs import change_mark, severity
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.pages.finding_columns import marks_of, seen_column, severity_column, title_column
from ops_console.tui.pages.finding_lists import slots_and_queue
from ops_console.tui.reading.context import PageContext

_MAX_SIGHTINGS = 50


def draw_finding(context: PageContext, finding: Finding) -> Bands:
    deliveries = context.record.rows(Delivery, parent=finding.id)
    reviews = context.record.rows(Review, parent=finding.id)
    change = change_mark(marks_of(context).changes.get(finding.id, ""))
    last_seen = f"{context.full_time(finding.seen_at)} ({format_ago(finding.seen_at, context.now)})"
    about = parts.facts(
        context.width,
        ("slot", finding.reason + _place_in_queue(context, finding)),
        ("severity", joined([severity(finding.severity), change])),
        ("from", joined([finding.agent, finding.scope, dim(finding.key)])),
        ("seen", f"{counted(finding.sightings, 'time')}, last {last_seen}"),
        *(("sent", parts.verdict(each, each.destination, each.url)) for each in deliveries),
        *(("review", parts.verdict(each, each.reviewer)) for each in reviews),
        ("evidence", finding.evidence),
        title=finding.title,
    )
    return [
        [parts.details("Finding", finding, about)],
        [_group(context, finding)],
        [parts.related(context, _related(context, finding))],
        [_look_alikes(context, finding)],
        [parts.history(context, finding)],
    ]


def _columns(context: PageContext, *, with_size: bool) -> list[Column[Finding]]:
    title = title_column(context, with_size=with_size)
    return [parts.state_column(11), severity_column(), title, seen_column(context)]


def _group(context: PageContext, finding: Finding) -> Panel[Finding] | None:
    record = context.record
    if (size := size_of(record, finding)) == 1:
        return None
    members = chain([lead_of(record, finding)], record.rows(Finding, parent=finding.group))
    note = f"{size:,} with one cause; the first is their lead"
    return Panel("Group", _columns(context, with_size=False), members, note, headed=False, counted=False)


def _look_alikes(context: PageContext, finding: Finding) -> Panel[Finding] | None:
    similar = context.in_background(("similar", finding.id), lambda own: similar_to(own.record, finding))
    if not similar:
        return None
    latest = [context.record.get(Finding, each.id) or each for each in similar]  # The search may be old.
    return Panel("Look-alikes", _columns(context, with_size=True), latest, headed=False, counted=False)


def _place_in_queue(context: PageContext, finding: Finding) -> str:
    if finding.state != "waiting":
        return ""
    queue = [each.id for each in slots_and_queue(context) if each.state == "waiting"]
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
