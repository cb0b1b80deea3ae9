"""The Tasks view with its sensors and patterns, and the pages of a task and a sensor."""

from collections.abc import Iterator

from rich.text import Text, TextType

from ops_bus.formatting import counted, format_cost, format_duration, format_rough_duration
from ops_console.kernel import Row
from ops_console.queries.patterns import patterns_before
from ops_console.queries.tasks import Efforts, Reasons
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.sensors import Sensor, SensorRun
from ops_console.rules.tasks.editing import Proposal
from ops_console.rules.tasks.rows import Attempt, Check, Task
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.drawing.signs import state_of
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Column, Panel, TextRow, prose
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext


def tasks_view(context: PageContext) -> Bands:
    first = parts.worst_first(context.record.open(Task), lambda task: (task.priority, task.position))
    columns: list[Column[Task]] = [
        parts.state_column(10),
        Column("pri", 4, lambda task: task.priority, right=True),
        Column("subject", 0, lambda task: task.subject, _subject),
        Column("why", 36, Reasons(context.record).of, tone="dim", snug=True, needs=120),
        parts.name_column("source"),
        parts.count_column("tries", lambda task: task.attempts, needs=100),
        parts.age_column(context),
        parts.id_column(150),
    ]
    tasks = parts.first_then_rest(context, Task, first)
    return [
        [Panel("Tasks", columns, tasks, empty="No tasks yet; + adds one.", weight=2)],
        [_sensors(context)],
        [context.in_background("patterns", _patterns)],
    ]


def _subject(task: Task) -> Text:
    return line_of(dim("↳ " if task.parent_task else ""), task.subject)


def _sensors(context: PageContext) -> Panel[Sensor]:
    columns: list[Column[Sensor]] = [
        parts.state_column(10),
        parts.name_column("sensor", "id"),
        Column("schedule", 20, lambda sensor: sensor.schedule, snug=True),
        Column("actual", 7, lambda sensor: sensor.cadence or 0, _cadence),
        Column("next", 9, lambda sensor: sensor.next_at, lambda sensor: _next_run(context, sensor)),
        parts.reason_column("latest", "dim"),
    ]
    sensors = parts.worst_first(context.record.open(Sensor), lambda sensor: sensor.id)
    return Panel("Sensors", columns, sensors, empty="None. A [sensors.NAME] table in the config adds one.")


def _cadence(sensor: Sensor) -> TextType:
    return format_duration(sensor.cadence) if sensor.cadence else dim("–")


def _next_run(context: PageContext, sensor: Sensor) -> Text:
    wait = sensor.next_at - context.now
    return dim(f"in {format_rough_duration(wait)}") if wait > 0 else toned("due", "warn")


def _patterns(context: PageContext) -> Panel[TextRow] | None:
    lines = []
    for pattern in patterns_before(context.record, context.now):
        proposal = context.record.get(Proposal, pattern.id)
        if proposal is None or proposal.state != "dismissed":
            count = toned(f"×{pattern.occurrences:<4}", "info")
            line = line_of(count, pattern.title, dim("  proposed" if proposal else ""))
            link = Proposal(id=pattern.id, state="proposed", reason=pattern.title)
            lines.append(TextRow(pattern.id, line, link))
    return prose("Patterns", lines, note="work that recurred in 7 days") if lines else None


def draw_task(context: PageContext, task: Task) -> Bands:
    effort, check = Efforts(context.record).of_task(task), context.record.get(Check, task.id)
    cycles, elapsed = counted(effort.cycles, "cycle"), format_duration(effort.elapsed_seconds)
    cost = f"cost {format_cost(effort.cost_usd)}"
    not_before = task.not_before or 0
    about = parts.facts(
        context.width,
        ("now", Reasons(context.record).of(task)),
        ("from", joined([task.source, f"priority {task.priority}", dim(task.key)])),
        ("waits", f"until {context.full_time(not_before)}" if not_before > context.now else ""),
        ("done when", task.done_when),
        ("check", joined([check.name, check.state, toned(check.error, "bad")]) if check else ""),
        ("verified", task.verified_by if task.state == "done" else ""),
        ("effort", joined([cycles, elapsed, cost]) if effort.cycles else ""),
        ("detail", task.detail),
        title=task.subject,
    )
    return [
        [parts.details("Task", task, about)],
        [parts.related(context, _related(context, task))],
        [parts.history(context, task)],
    ]


def _related(context: PageContext, task: Task) -> Iterator[Row | None]:
    record = context.record
    yield record.get(Finding, task.finding)
    yield record.get(Task, task.parent_task)
    yield from record.rows(Task, parent=task.id)
    yield from (record.get(Run, attempt.id) for attempt in record.rows(Attempt, parent=task.id))


def draw_sensor(context: PageContext, sensor: Sensor) -> Bands:
    actual = dim(f"in fact every {format_duration(sensor.cadence)}" if sensor.cadence else "")
    about = parts.facts(
        context.width,
        ("schedule", joined([sensor.schedule, actual])),
        ("next", _next_run(context, sensor)),
        ("latest", sensor.reason),
    )
    columns: list[Column[SensorRun]] = [
        Column("when", 6, lambda run: run.at, lambda run: dim(context.when(run.at))),
        parts.state_column(10),
        Column(
            "took", 6, lambda run: run.seconds or 0, lambda run: format_duration(run.seconds or 0), right=True
        ),
        parts.count_column("tasks", lambda run: run.tasks),
        parts.count_column("findings", lambda run: run.findings),
        parts.name_column("host", needs=100),
        parts.reason_column(),
    ]
    runs = context.record.rows(SensorRun, parent=sensor.id, newest_first=True)
    return [
        [prose(sensor.id, about, note=state_of(sensor))],
        [Panel("Readings", columns, runs, empty="It has not run yet.")],
    ]
