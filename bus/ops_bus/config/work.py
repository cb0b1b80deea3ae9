"""The tables for the task queue, and for the commands that feed it, work on it and verify it."""

from typing import Annotated

from ops_bus.config.table import CommandLine, Table, about, host_only, words_of
from ops_bus.config.watch import NightTable
from ops_bus.times import Duration, Timetable


class TasksTable(Table):
    """The task queue."""

    max_attempts: Annotated[int, about("Failures after which a task is blocked, and needs you", ge=1)] = 3
    retry_after: Annotated[Duration, about("The pause after a failed attempt")] = Duration(60)
    max_depth: Annotated[int, about("The longest chain of parents and subtasks", ge=1, le=100)] = 8
    max_open: Annotated[int, about("More open tasks than this are refused", ge=1)] = 250_000
    urgent: Annotated[
        int, about("Tasks with a priority up to this still start past the night's spend limit", ge=0)
    ] = 1
    from_findings: Annotated[bool, about("Make a task of every finding that is filed")] = False
    check_every: Annotated[Duration, about("How often open tasks' checks run again")] = Duration(86400)
    boilerplate: Annotated[
        tuple[str, ...], about('Closing conditions that `tasks check` reports as empty words, such as "TBD"')
    ] = ()
    review_every: Annotated[Duration, about("How often recurring work is looked for")] = Duration(14400)
    max_proposals: Annotated[
        int, about("The most open tasks that propose a workflow for recurring work", ge=0)
    ] = 3


class CommandTable(Table):
    """The settings that jobs, sensors, workers and checks share. A sensor, a check or a worker's step gets
    `OPS_AGENT` and `OPS_JOB`, so ops-console commands inside it act as that agent.
    """

    command: Annotated[CommandLine, host_only("A program and its arguments; no shell runs it")] = ()
    cwd: Annotated[str, host_only("Where it runs; empty means the config file's folder")] = ""
    env: Annotated[dict[str, str], host_only("Variables to add to its environment")] = {}
    credentials: Annotated[
        tuple[str, ...],
        host_only("Names of secret variables that it needs. Their values are masked as `$NAME`"),
    ] = ()

    def __post_init__(self) -> None:
        words_of(self.command)


class SensorTable(CommandTable):
    """A scheduled command that prints `task`, `finding`, `claim`, `finding_resolved`, `scan_complete` or
    `challenge_answered` events as JSON Lines, up to 10,000 lines and 16 MiB. A bad line fails the run, but
    the good lines count.
    """

    every: Annotated[
        Duration | None, about("The interval; 1h if there is no `cron` either. The first run is at once")
    ] = None
    cron: Annotated[str, about("Five cron fields, in the time zone of [night]")] = ""
    timeout: Annotated[Duration, about("It is killed after this")] = Duration(90)
    retry_after: Annotated[
        Duration, about("The pause after a failure; it doubles, up to half the interval")
    ] = Duration(60)
    incident_after: Annotated[int, about("Failures in a row that are an incident", ge=1)] = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cron and self.every:
            raise ValueError("give every or cron, not both")
        if self.cron:
            Timetable(cron=self.cron).next_after(0)

    @property
    def interval(self) -> float | None:
        return None if self.cron else self.every or 3600.0

    def timetable(self, night: NightTable) -> Timetable:
        return Timetable(self.interval, self.cron, night.timezone or "UTC")


class WorkerTable(CommandTable):
    """A command that does a task as a watched run. Each step gets the task as JSON on standard input and in
    the file `OPS_TASK_FILE`, with `OPS_TASK_ID`, `OPS_TASK_KEY`, `OPS_TASK_SUBJECT` and `OPS_TASK_ATTEMPT`
    set.
    """

    before: Annotated[CommandLine, host_only("A command that runs first")] = ()
    verify: Annotated[CommandLine, host_only("A command that must exit 0 after a run that ended `done`")] = ()
    after: Annotated[
        CommandLine,
        host_only("A command that runs last, if all else succeeded and the task is still this worker's"),
    ] = ()
    sources: Annotated[
        tuple[str, ...],
        about("The sources or lists whose tasks it takes; empty means all but imported lists"),
    ] = ()
    concurrency: Annotated[int, about("Tasks at a time on each host", ge=1, le=256)] = 1
    budget: Annotated[Duration, about("The time limit of each leg")] = Duration(1800)
    timeout: Annotated[Duration, about("The time limit of each of `before`, `verify` and `after`")] = (
        Duration(600)
    )

    def __post_init__(self) -> None:
        for command in (self.command, self.before, self.verify, self.after):
            words_of(command)


class CheckTable(CommandTable):
    """A command that exits 0 if a task is really done. `check:NAME` in the task's `done_when` names it. It
    gets the task on standard input.
    """

    timeout: Annotated[Duration, about("It is killed after this")] = Duration(90)
