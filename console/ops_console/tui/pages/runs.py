"""The Runs view, and the page of one run."""

from collections.abc import Iterator, Sequence

from ops_bus.durations import format_duration
from ops_bus.incident_kinds import BAD_ENDINGS
from ops_console.kernel import Row
from ops_console.report.wording import counted
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.schedules.agents import Schedule
from ops_console.rules.spend.rows import Amount, Spend
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.text import dollars
from ops_console.tui.drawing.ink import Ink, Line, Span, brief, dim, joined, line_of
from ops_console.tui.drawing.signs import sign_of, state_of
from ops_console.tui.page import Bands, Page, half_width
from ops_console.tui.pages import parts, story
from ops_console.tui.pages.legs import legs_of_run
from ops_console.tui.pages.scores import detector_scores
from ops_console.tui.panels import WINDOW, Column, Panel, prose
from ops_console.tui.reading import DAY, Reading
from ops_console.tui.status import cost_of

_SIDE_BY_SIDE = 120


def _tokens(run: Run) -> int:
    return Amount(tokens=run.tokens).total_tokens


def _reason(run: Run) -> Ink:
    """Recordings come by the hundred with one reason, and only their ids tell them apart."""
    return joined([run.id, dim(run.reason)]) if run.imported and not run.scope else run.reason


def run_columns(reading: Reading) -> list[Column[Run]]:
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
            lambda run: dim("–") if run.cost_usd is None else dollars(run.cost_usd),
            right=True,
            needs=90,
        ),
        parts.age_column(reading),
        parts.id_column(170),
    ]


def turns_in(runs: Sequence[Run]) -> str:
    return counted(sum(run.turns for run in runs), "turn") if runs else ""


def runs_view(reading: Reading) -> Bands:
    record = reading.record
    bad = record.rows(Run, state=BAD_ENDINGS, since=reading.now - DAY, newest_first=True, limit=WINDOW // 2)
    first = sorted([*bad, *record.open(Run)], key=lambda run: (sign_of(run).rank, not run.is_open, -run.at))
    runs = parts.first_then_rest(reading, Run, first)
    empty = "No runs yet. `ops-console run --agent A -- CMD` watches one."
    return [
        [Panel("Runs", run_columns(reading), runs, note=turns_in, empty=empty, weight=2)],
        [_schedules(reading)],
    ]


def _schedules(reading: Reading) -> Panel[Schedule] | None:
    columns: list[Column[Schedule]] = [
        parts.agent_column("agent", "id"),
        Column("schedule", 0, lambda schedule: schedule.reason),
        Column("expected", 9, lambda each: each.expected_at, lambda each: reading.when(each.expected_at)),
    ]
    schedules = sorted(reading.record.open(Schedule), key=lambda schedule: schedule.expected_at)
    return Panel("Schedules", columns, schedules) if schedules else None


def run_page(run: Run) -> Page:
    return parts.row_page(run, _draw, focus=story.NAME)


def _draw(reading: Reading, run: Run) -> Bands:
    legs = list(reading.record.rows(Leg, parent=run.id))
    width = half_width(reading)
    scores = detector_scores(reading, run.id, width) if reading.width >= _SIDE_BY_SIDE else None
    about = _facts(reading, run, legs, width if scores else reading.width)
    relatives = reading.unhurried(("relatives", run.id), lambda: list(_relatives(reading, run)))
    return [
        [prose(run.agent, about, note=state_of(run)), scores],
        [legs_of_run(reading, legs)],
        [story.story(reading, run)],
        [parts.related(reading, relatives)],
    ]


def _facts(reading: Reading, run: Run, legs: list[Leg], width: int) -> Iterator[Line]:
    lasted = format_duration((run.ended_at or (reading.known_until if run.is_open else run.at)) - run.at)
    counts = [counted(run.turns, "turn"), counted(run.tool_calls, "tool call"), counted(run.nudges, "nudge")]
    spend, tokens = reading.record.get(Spend, Spend.id_of("run", run.id)), run.tokens
    used = f"{brief(tokens.input)} in, {brief(tokens.output)} out, {brief(tokens.cache_read)} from cache"
    last = max(legs, key=lambda leg: leg.number, default=None)
    yield from parts.paragraph(run.reason, width, "bold")
    yield from parts.facts(
        width,
        # A small screen shows only the first few.
        ("order", Span(run.order_text if run.order else "", "warn")),
        ("exit", _exit(last) if last else ""),
        ("work", joined(counts)),
        ("cost", line_of(cost_of(spend.amount), dim(f" · {used}")) if spend else ""),
        ("began", joined([reading.exactly(run.at), f"for {lasted}"])),
        ("scope", run.scope),
        ("run", " · ".join(filter(None, [run.id, run.via, "imported" if run.imported else ""]))),
    )


def _exit(leg: Leg) -> Line:
    status = "" if leg.exit_status is None else str(leg.exit_status)
    return joined([status, dim(leg.output.rstrip().rpartition("\n")[2])])


def _relatives(reading: Reading, run: Run) -> Iterator[Row | None]:
    yield from reading.record.rows(Incident, parent=run.id)
    if attempt := reading.record.get(Attempt, run.id):
        yield reading.record.get(Task, attempt.task)
    # An outbox may deliver a finding some time after its run was given up for lost.
    sightings = reading.record.rows(Sighting, since=run.at, until=(run.ended_at or reading.now) + DAY)
    for finding in dict.fromkeys(each.finding for each in sightings if each.run == run.id):
        yield reading.record.get(Finding, finding)
