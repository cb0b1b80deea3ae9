"""The page of one run."""

from collections.abc import Iterator

from rich.text import Text

from ops_bus.events.runs import Changes
from ops_bus.formatting import DAY, counted, format_count, format_duration
from ops_console.kernel import Row
from ops_console.queries.nights import spend_of
from ops_console.queries.runs import facts_of, legs_of
from ops_console.queries.spend import cost_in_words
from ops_console.queries.tries import Retries, endings_of, tries_of
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.text import one_line
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.drawing.signs import state_of
from ops_console.tui.layout.page import Bands, Page, half_width
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.pages import parts, turns
from ops_console.tui.pages.legs import TRIES, legs_of_run, tries_of_run
from ops_console.tui.pages.output import end_of_output
from ops_console.tui.pages.scores import detector_scores
from ops_console.tui.reading.context import PageContext

_SIDE_BY_SIDE = 120
_LONGEST_TITLE = 400


def run_page(run: Run) -> Page:
    focus = TRIES if run.setbacks else turns.PANEL
    return parts.row_page(_draw, focus="" if run.state in BAD_ENDINGS else focus)(run)


def _draw(context: PageContext, run: Run) -> Bands:
    legs, width = legs_of(context.record, run), half_width(context)
    scores = detector_scores(context, run.id, run.agent, width) if context.width >= _SIDE_BY_SIDE else None
    about = prose(
        run.agent,
        _facts(context, run, legs, width if scores else context.width),
        note=state_of(run),
        leads=True,
    )
    has_legs_to_show = legs[1:] or run.is_open or any(leg.budget for leg in legs)
    legs_panel = legs_of_run(context, legs) if has_legs_to_show else None
    tries = tries_of_run(context, run, legs) if run.setbacks else None
    steps, output = turns.turns_panel(context, run), end_of_output(context, run)
    related = context.cached(("related", run.id), lambda: list(_related(context, run)))
    legs_panel = None if tries else legs_panel
    middle: Bands = (
        [[output], [tries], [steps], [legs_panel]]
        if run.state in BAD_ENDINGS
        else [[tries or legs_panel], [steps], [output]]
    )
    return [[about, scores], *middle, [_changes(run.changes)], [parts.related(context, related)]]


def _facts(context: PageContext, run: Run, legs: list[Leg], width: int) -> Iterator[Text | TextRow]:
    told = context.cached(("facts", run.id), lambda: facts_of(context.record, run))
    lasted = format_duration((run.ended_at or (context.known_until if run.is_open else run.at)) - run.at)
    counts = [counted(run.turns, "turn"), counted(run.tool_calls, "tool call"), counted(run.nudges, "nudge")]
    spend = spend_of(context.record, "run", run.id)
    read, written, cached = map(format_count, (run.tokens.input, run.tokens.output, run.tokens.cache_read))
    tokens = dim(f" · {read} in, {written} out, {cached} from cache")
    imported = "imported" if run.imported else ""
    yield from parts.paragraph(one_line(run.why, _LONGEST_TITLE), width, "bad bold" if run.cause else "bold")
    yield from parts.facts(width, ("order", toned(run.order_text if run.order else "", "warn")))
    yield from parts.excerpt(width, "tries", tries_of(run, endings_of(context.record, run)), lines=2)
    yield from parts.excerpt(width, "verified", run.verified_by)
    yield from _kin(context, run, width)
    yield from parts.excerpt(width, "ended", _ending(run, legs))
    yield from parts.excerpt(width, "command", told.command)
    yield from parts.excerpt(width, "prompt", told.prompt)
    # A command's last words end its output, which is on the page.
    yield from parts.excerpt(width, "last words", told.last_words if run.turns else "", lines=2)
    yield from parts.facts(
        width,
        ("changed", _in_brief(run.changes)),
        ("work", joined(counts if run.turns or run.tool_calls or run.nudges else [])),
        ("models", line_of(", ".join(told.models))),
        ("cost", line_of(cost_in_words(spend.amount), tokens) if spend else ""),
        ("began", joined([context.full_time(run.at), f"for {lasted}"])),
        ("scope", line_of(run.scope)),
        ("run", " · ".join(filter(None, [run.id, run.via, imported, *_hosts(legs)]))),
    )


def _kin(context: PageContext, run: Run, width: int) -> Iterator[TextRow]:
    """Links to the run that it is a retry of, and to its own retry."""
    retry = context.cached(("retry", run.id), lambda: Retries(context.record, run.at).latest_of(run.id))
    for label, other_id in (("retry of", run.retry_of), ("retried as", retry.id if retry else "")):
        if other_id:
            other = context.record.get(Run, other_id)
            (line,) = parts.facts(width, (label, joined([other_id, state_of(other) if other else ""])))
            yield TextRow(label, line, other)


def _ending(run: Run, legs: list[Leg]) -> str:
    """What the cause leaves unsaid."""
    reason = "" if " ".join(run.reason.split()) in " ".join(run.why.split()) else run.reason
    status = legs[-1].exit_status if legs else None
    is_told = status is None or f"status {status}" in f"{run.why} {reason}"
    return " · ".join(filter(None, ["" if is_told else f"the command's exit status {status}", reason]))


def _hosts(legs: list[Leg]) -> list[str]:
    return [f"on {host}" for host in dict.fromkeys(leg.host for leg in legs) if host]


def _in_brief(changes: Changes | None) -> Text:
    if changes is None:
        return Text()
    commits, files = len(changes.commits) + changes.more_commits, len(changes.files) + changes.more_files
    if not (commits or files):
        return dim("nothing")
    return line_of(f"{counted(commits, 'commit')}, {counted(files, 'file')}  ", dim(" ".join(changes.files)))


def _changes(changes: Changes | None) -> Panel[TextRow] | None:
    if changes is None or not (changes.commits or changes.files):
        return None
    commits = (commit.partition(" ") for commit in reversed(changes.commits))
    lines = [line_of(dim(f"commit  {id[:10]} "), subject) for id, _, subject in commits]
    if changes.more_commits:
        lines.append(dim(f"and {counted(changes.more_commits, 'earlier commit')}"))
    lines += [line_of(dim("file    "), file) for file in changes.files]
    if changes.more_files:
        lines.append(dim(f"and {counted(changes.more_files, 'more file')}"))
    return prose("Changes", lines)


def _related(context: PageContext, run: Run) -> Iterator[Row | None]:
    yield from context.record.rows(Incident, parent=run.id)
    if attempt := context.record.get(Attempt, run.id):
        yield context.record.get(Task, attempt.task)
    # An outbox may deliver a finding some time after its run was given up for lost.
    sightings = context.record.rows(Sighting, since=run.at, until=(run.ended_at or context.now) + DAY)
    for finding in dict.fromkeys(each.finding for each in sightings if each.run == run.id):
        yield context.record.get(Finding, finding)
