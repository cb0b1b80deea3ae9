"""The Runs view, and the page of one run."""

from collections.abc import Iterator, Sequence

from ops_bus.formatting import DAY, format_cost, format_duration
from ops_console.kernel import Row
from ops_console.report.wording import counted
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.outcomes import BAD_ENDINGS
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.schedules.agents import Schedule
from ops_console.rules.spend.rows import Spend
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.tui.drawing.lines import Fragment, Line, LineLike, brief, dim, joined, line_of
from ops_console.tui.drawing.signs import sign_of, state_of
from ops_console.tui.layout.page import Bands, Page, half_width
from ops_console.tui.layout.panel import WINDOW, Column, Panel, prose
from ops_console.tui.pages import parts, turns
from ops_console.tui.pages.header import cost_of
from ops_console.tui.pages.legs import legs_of_run
from ops_console.tui.pages.scores import detector_scores
from ops_console.tui.reading.context import PageContext

_SIDE_BY_SIDE = 120


def _tokens(run: Run) -> int:
    return run.tokens.total


def _reason(run: Run) -> LineLike:
    """Recordings come by the hundred with one reason, and only their ids tell them apart."""
    return joined([run.id, dim(run.reason)]) if run.imported and not run.scope else run.reason


def run_columns(context: PageContext) -> list[Column[Run]]:
    return [
        parts.state_column(),
        parts.agent_column(),
        Column("scope", 20, lambda run: run.scope, lambda run: dim(run.scope), snug=True, needs=130),
        Column("reason", 0, lambda run: run.reason, _reason),
        parts.count_column("legs", lambda run: run.legs, needs=110),
        parts.count_column("turns", lambda run: run.turns),
        parts.count_column("nudges", lambda run: run.nudges, needs=150),
        Column(
            "tokens",
            7,
            _tokens,
            lambda run: dim(brief(_tokens(run)) if _tokens(run) else "–"),
            right=True,
            needs=110,
        ),
        Column(
            "cost",
            7,
            lambda run: run.cost_usd or 0,
            lambda run: dim("–") if run.cost_usd is None else format_cost(run.cost_usd),
            right=True,
            needs=90,
        ),
        parts.age_column(context),
        parts.id_column(170),
    ]


def turns_in(runs: Sequence[Run]) -> str:
    return counted(sum(run.turns for run in runs), "turn") if runs else ""


def runs_view(context: PageContext) -> Bands:
    record = context.record
    bad = record.rows(Run, state=BAD_ENDINGS, since=context.now - DAY, newest_first=True, limit=WINDOW // 2)
    first = sorted([*bad, *record.open(Run)], key=lambda run: (sign_of(run).rank, not run.is_open, -run.at))
    runs = parts.first_then_rest(context, Run, first)
    empty = "No runs yet. `ops-console run --agent A -- CMD` watches one."
    return [
        [Panel("Runs", run_columns(context), runs, note=turns_in, empty=empty, weight=2)],
        [_schedules(context)],
    ]


def _schedules(context: PageContext) -> Panel[Schedule] | None:
    columns: list[Column[Schedule]] = [
        parts.agent_column("agent", "id"),
        Column("schedule", 0, lambda schedule: schedule.reason),
        Column("expected", 9, lambda each: each.expected_at, lambda each: context.when(each.expected_at)),
    ]
    schedules = sorted(context.record.open(Schedule), key=lambda schedule: schedule.expected_at)
    return Panel("Schedules", columns, schedules) if schedules else None


def run_page(run: Run) -> Page:
    return parts.row_page(run, _draw, focus=turns.NAME)


def _draw(context: PageContext, run: Run) -> Bands:
    legs = list(context.record.rows(Leg, parent=run.id))
    width = half_width(context)
    scores = detector_scores(context, run.id, width) if context.width >= _SIDE_BY_SIDE else None
    about = _facts(context, run, legs, width if scores else context.width)
    relatives = context.cached(("relatives", run.id), lambda: list(_relatives(context, run)))
    return [
        [prose(run.agent, about, note=state_of(run)), scores],
        [legs_of_run(context, legs)],
        [turns.story(context, run)],
        [parts.related(context, relatives)],
    ]


def _facts(context: PageContext, run: Run, legs: list[Leg], width: int) -> Iterator[Line]:
    lasted = format_duration((run.ended_at or (context.known_until if run.is_open else run.at)) - run.at)
    counts = [counted(run.turns, "turn"), counted(run.tool_calls, "tool call"), counted(run.nudges, "nudge")]
    spend, tokens = context.record.get(Spend, Spend.id_of("run", run.id)), run.tokens
    used = f"{brief(tokens.input)} in, {brief(tokens.output)} out, {brief(tokens.cache_read)} from cache"
    last = max(legs, key=lambda leg: leg.number, default=None)
    yield from parts.paragraph(run.reason, width, "bold")
    yield from parts.facts(
        width,
        # A small screen shows only the first few.
        ("order", Fragment(run.order_text if run.order else "", "warn")),
        ("exit", _exit(last) if last else ""),
        ("work", joined(counts)),
        ("cost", line_of(cost_of(spend.amount), dim(f" · {used}")) if spend else ""),
        ("began", joined([context.exactly(run.at), f"for {lasted}"])),
        ("scope", run.scope),
        ("run", " · ".join(filter(None, [run.id, run.via, "imported" if run.imported else ""]))),
    )


def _exit(leg: Leg) -> Line:
    status = "" if leg.exit_status is None else str(leg.exit_status)
    return joined([status, dim(leg.output.rstrip().rpartition("\n")[2])])


def _relatives(context: PageContext, run: Run) -> Iterator[Row | None]:
    yield from context.record.rows(Incident, parent=run.id)
    if attempt := context.record.get(Attempt, run.id):
        yield context.record.get(Task, attempt.task)
    # An outbox may deliver a finding some time after its run was given up for lost.
    sightings = context.record.rows(Sighting, since=run.at, until=(run.ended_at or context.now) + DAY)
    for finding in dict.fromkeys(each.finding for each in sightings if each.run == run.id):
        yield context.record.get(Finding, finding)
