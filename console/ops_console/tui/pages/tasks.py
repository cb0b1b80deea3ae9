"""The Tasks view with its sensors and patterns, and the pages of a task and a sensor."""

from collections.abc import Iterator

from ops_bus.formatting import format_cost, format_duration, format_rough_duration
from ops_console.kernel import Row
from ops_console.queries.patterns import patterns_before
from ops_console.queries.tasks import Efforts
from ops_console.report.wording import counted
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules import sensors
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks.proposals import Proposal
from ops_console.rules.tasks.rows import Attempt, Check, Task
from ops_console.tui.drawing.lines import Fragment, dim, joined, line_of
from ops_console.tui.drawing.signs import sign_of, state_of
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, TextRow, prose
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext


def tasks_view(context: PageContext) -> Bands:
    first = sorted(
        context.record.open(Task), key=lambda task: (sign_of(task).rank, task.priority, task.position)
    )
    columns: list[Column[Task]] = [
        parts.state_column(10),
        Column("pri", 4, lambda task: task.priority, right=True),
        Column(
            "subject",
            0,
            lambda task: task.subject,
            lambda task: line_of(dim("↳ " * bool(task.parent_task)), task.subject),
        ),
        Column("why", 36, lambda task: task.reason, lambda task: dim(task.reason), snug=True, needs=120),
        parts.agent_column("source", "source"),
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


def _next_run(context: PageContext, sensor: Sensor) -> Fragment:
    wait = sensor.next_at - context.now
    return dim(f"in {format_rough_duration(wait)}") if wait > 0 else Fragment("due", "warn")


def _sensors(context: PageContext) -> Panel[Sensor]:
    columns: list[Column[Sensor]] = [
        parts.state_column(10),
        parts.agent_column("sensor", "id"),
        Column("schedule", 20, lambda sensor: sensor.schedule, snug=True),
        Column(
            "actual",
            7,
            lambda each: each.cadence or 0,
            lambda each: format_duration(each.cadence) if each.cadence else dim("–"),
        ),
        Column("next", 9, lambda sensor: sensor.next_at, lambda sensor: _next_run(context, sensor)),
        Column("latest", 0, lambda sensor: sensor.reason, lambda sensor: dim(sensor.reason)),
    ]
    found = sorted(context.record.open(Sensor), key=lambda sensor: (sign_of(sensor).rank, sensor.id))
    return Panel("Sensors", columns, found, empty="None. A [sensors.NAME] table in the config adds one.")


def _patterns(context: PageContext) -> Panel[TextRow] | None:
    lines = []
    for pattern in patterns_before(context.record, context.now):
        proposal = context.record.get(Proposal, pattern.id)
        if proposal is None or proposal.state != "dismissed":
            line = line_of(
                Fragment(f"×{pattern.occurrences:<4}", "info"),
                pattern.title,
                dim("  proposed" * bool(proposal)),
            )
            lines.append(
                TextRow(pattern.id, line, Proposal(id=pattern.id, state="proposed", reason=pattern.title))
            )
    return prose("Patterns", lines, note="work that recurred in 7 days") if lines else None


def task_page(task: Task) -> Page:
    return parts.row_page(task, _draw_task)


def _draw_task(context: PageContext, task: Task) -> Bands:
    effort, check = Efforts(context.record).of_task(task), context.record.get(Check, task.id)
    taken = [
        counted(effort.cycles, "cycle"),
        format_duration(effort.elapsed_seconds),
        f"cost {format_cost(effort.cost_usd)}",
    ]
    waits = task.not_before is not None and task.not_before > context.now
    lines = [
        *parts.paragraph(task.subject, context.width, "bold"),
        *parts.facts(
            context.width,
            ("now", task.reason),
            ("from", joined([task.source, f"priority {task.priority}", dim(task.key)])),
            ("waits", f"until {context.exactly(task.not_before or 0)}" if waits else ""),
            ("done when", task.done_when),
            ("check", joined([check.name, check.state, Fragment(check.error, "bad")]) if check else ""),
            ("verified", task.verified_by if task.state == "done" else ""),
            ("effort", joined(taken) if effort.cycles else ""),
            ("detail", task.detail),
        ),
    ]
    return [
        [prose("Task", lines, note=line_of(dim(f"{task.id}  "), state_of(task)), weight=2)],
        [parts.related(context, _relatives(context, task))],
        [parts.history(context, task)],
    ]


def _relatives(context: PageContext, task: Task) -> Iterator[Row | None]:
    record = context.record
    yield record.get(Finding, task.finding)
    yield record.get(Task, task.parent_task)
    yield from record.rows(Task, parent=task.id)
    yield from (record.get(Run, attempt.id) for attempt in record.rows(Attempt, parent=task.id))


def sensor_page(sensor: Sensor) -> Page:
    return parts.row_page(sensor, _draw_sensor)


def _draw_sensor(context: PageContext, sensor: Sensor) -> Bands:
    actual = dim(f"in fact every {format_duration(sensor.cadence)}" if sensor.cadence else "")
    about = parts.facts(
        context.width,
        ("schedule", joined([sensor.schedule, actual])),
        ("next", _next_run(context, sensor)),
        ("latest", sensor.reason),
    )
    columns: list[Column[sensors.SensorRun]] = [
        Column("when", 6, lambda each: each.at, lambda each: dim(context.when(each.at))),
        parts.state_column(10),
        Column(
            "took",
            6,
            lambda each: each.seconds or 0,
            lambda each: format_duration(each.seconds or 0),
            right=True,
        ),
        parts.count_column("tasks", lambda each: each.tasks),
        parts.count_column("findings", lambda each: each.findings),
        parts.agent_column("host", "host", needs=100),
        Column("reason", 0, lambda each: each.reason),
    ]
    readings = context.record.rows(sensors.SensorRun, parent=sensor.id, newest_first=True)
    return [
        [prose(sensor.id, about, note=state_of(sensor))],
        [Panel("Readings", columns, readings, empty="It has not run yet.")],
    ]
