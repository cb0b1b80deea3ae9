"""The Runs view, and the page of one run."""

from collections.abc import Iterator, Sequence

from rich.text import Text, TextType

from ops_bus.formatting import DAY, counted, format_cost, format_count, format_duration
from ops_console.kernel import Row
from ops_console.queries.nights import spend_of
from ops_console.queries.runs import legs_of
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.schedules.agents import Schedule
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.drawing.signs import state_of
from ops_console.tui.layout.page import Bands, half_width
from ops_console.tui.layout.panel import WINDOW, Column, Panel, prose
from ops_console.tui.pages import parts
from ops_console.tui.pages.header import cost_of
from ops_console.tui.pages.legs import legs_of_run
from ops_console.tui.pages.scores import detector_scores
from ops_console.tui.pages.turns import turns_panel
from ops_console.tui.reading.context import PageContext

_SIDE_BY_SIDE = 120


def runs_view(context: PageContext) -> Bands:
    record = context.record
    bad = record.rows(Run, state=BAD_ENDINGS, since=context.now - DAY, newest_first=True, limit=WINDOW // 2)
    first = parts.worst_first([*bad, *record.open(Run)], lambda run: (not run.is_open, -run.at))
    columns: list[Column[Run]] = [
        parts.state_column(),
        parts.name_column(),
        Column("scope", 20, lambda run: run.scope, tone="dim", snug=True, needs=130),
        Column("reason", 0, lambda run: run.reason, _reason),
        parts.count_column("legs", lambda run: run.legs, needs=110),
        parts.count_column("turns", lambda run: run.turns),
        parts.count_column("nudges", lambda run: run.nudges, needs=150),
        Column("tokens", 7, lambda run: run.tokens.total, _tokens, right=True, needs=110),
        Column("cost", 7, lambda run: run.cost_usd or 0, _cost, right=True, needs=90),
        parts.age_column(context),
        parts.id_column(170),
    ]
    runs = parts.first_then_rest(context, Run, first)
    empty = "No runs yet. `ops-console run --agent A -- CMD` watches one."
    return [[Panel("Runs", columns, runs, note=_turns_in, empty=empty, weight=2)], [_schedules(context)]]


def _reason(run: Run) -> TextType:
    """Recordings come by the hundred with one reason, and only their ids tell them apart."""
    return joined([run.id, dim(run.reason)]) if run.imported and not run.scope else run.reason


def _tokens(run: Run) -> Text:
    return dim(format_count(run.tokens.total) if run.tokens.total else "–")


def _cost(run: Run) -> TextType:
    return dim("–") if run.cost_usd is None else format_cost(run.cost_usd)


def _turns_in(runs: Sequence[Run]) -> str:
    return counted(sum(run.turns for run in runs), "turn") if runs else ""


def _schedules(context: PageContext) -> Panel[Schedule] | None:
    columns: list[Column[Schedule]] = [
        parts.name_column("agent", "id"),
        parts.reason_column("schedule"),
        Column("expected", 9, lambda each: each.expected_at, lambda each: context.when(each.expected_at)),
    ]
    schedules = sorted(context.record.open(Schedule), key=lambda schedule: schedule.expected_at)
    return Panel("Schedules", columns, schedules) if schedules else None


def draw_run(context: PageContext, run: Run) -> Bands:
    legs, width = legs_of(context.record, run), half_width(context)
    scores = detector_scores(context, run.id, width) if context.width >= _SIDE_BY_SIDE else None
    about = _facts(context, run, legs, width if scores else context.width)
    related = context.cached(("related", run.id), lambda: list(_related(context, run)))
    return [
        [prose(run.agent, about, note=state_of(run)), scores],
        [legs_of_run(context, legs)],
        [turns_panel(context, run)],
        [parts.related(context, related)],
    ]


def _facts(context: PageContext, run: Run, legs: list[Leg], width: int) -> Iterator[Text]:
    lasted = format_duration((run.ended_at or (context.known_until if run.is_open else run.at)) - run.at)
    counts = [counted(run.turns, "turn"), counted(run.tool_calls, "tool call"), counted(run.nudges, "nudge")]
    spend = spend_of(context.record, "run", run.id)
    read, written, cached = map(format_count, (run.tokens.input, run.tokens.output, run.tokens.cache_read))
    tokens = dim(f" · {read} in, {written} out, {cached} from cache")
    return parts.facts(
        width,
        # A small screen shows only the first few.
        ("order", toned(run.order_text if run.order else "", "warn")),
        ("exit", _exit(legs[-1]) if legs else ""),
        ("work", joined(counts)),
        ("cost", line_of(cost_of(spend.amount), tokens) if spend else ""),
        ("began", joined([context.full_time(run.at), f"for {lasted}"])),
        ("scope", run.scope),
        ("run", " · ".join(filter(None, [run.id, run.via, "imported" if run.imported else ""]))),
        title=run.reason,
    )


def _exit(leg: Leg) -> Text:
    status = "" if leg.exit_status is None else str(leg.exit_status)
    return joined([status, dim(leg.output.rstrip().rpartition("\n")[2])])


def _related(context: PageContext, run: Run) -> Iterator[Row | None]:
    yield from context.record.rows(Incident, parent=run.id)
    if attempt := context.record.get(Attempt, run.id):
        yield context.record.get(Task, attempt.task)
    # An outbox may deliver a finding some time after its run was given up for lost.
    sightings = context.record.rows(Sighting, since=run.at, until=(run.ended_at or context.now) + DAY)
    for finding in dict.fromkeys(each.finding for each in sightings if each.run == run.id):
        yield context.record.get(Finding, finding)
