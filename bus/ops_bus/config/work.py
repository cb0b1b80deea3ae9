"""The tables for the task queue, and for the commands that feed it, work on it and verify it."""

from typing import Annotated

from ops_bus.config.table import CommandLine, Table, about, host_only, words_of
from ops_bus.config.watch import NightTable
from ops_bus.times import Duration, Timetable


class TasksTable(Table):
    """The task queue."""

    max_attempts: Annotated[int, about("Failures after which a task goes to the operator", ge=1)] = 3
    retry_after: Annotated[Duration, about("The pause after a failed attempt")] = Duration(60)
    max_depth: Annotated[int, about("How many tasks a chain of parents may have", ge=1, le=100)] = 8
    max_open: Annotated[int, about("More open tasks than this are refused", ge=1)] = 250_000
    urgent: Annotated[int, about("Past the night's spend, priorities up to this still start", ge=0)] = 1
    from_findings: Annotated[bool, about("Make a task of every finding that is filed")] = False
    check_every: Annotated[Duration, about("How often open tasks' checks run again")] = Duration(86400)
    boilerplate: Annotated[tuple[str, ...], about("Closing conditions that say nothing")] = ()
    review_every: Annotated[Duration, about("How often recurring work is looked for")] = Duration(14400)
    max_proposals: Annotated[int, about("Proposed workflows that may be open at a time", ge=0)] = 3


class CommandTable(Table):
    """The settings that jobs, sensors, workers and checks share."""

    command: Annotated[CommandLine, host_only("A program and its arguments; no shell runs it")] = ()
    cwd: Annotated[str, host_only("Where it runs; empty means the config file's folder")] = ""
    env: Annotated[dict[str, str], host_only("Variables to add to its environment")] = {}
    credentials: Annotated[tuple[str, ...], host_only("Variables without which it must not run")] = ()

    def __post_init__(self) -> None:
        words_of(self.command)


class SensorTable(CommandTable):
    """A command that prints tasks, findings or claims as JSON Lines, on a schedule."""

    every: Annotated[Duration | None, about("The interval; 1h if there is no cron either")] = None
    cron: Annotated[str, about("Five cron fields, in the time zone of [night]")] = ""
    timeout: Annotated[Duration, about("It is killed after this")] = Duration(90)
    retry_after: Annotated[Duration, about("Doubles with each failure, to half the interval")] = Duration(60)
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
    """A command that works on one task at a time, as a watched run."""

    before: Annotated[CommandLine, host_only("Prepares the work")] = ()
    verify: Annotated[CommandLine, host_only("Judges a run that ended done")] = ()
    after: Annotated[CommandLine, host_only("Runs last, if all else went well and the lease holds")] = ()
    sources: Annotated[tuple[str, ...], about("Whose tasks it takes; empty means all but imported")] = ()
    concurrency: Annotated[int, about("Tasks at a time on each host", ge=1, le=256)] = 1
    budget: Annotated[Duration, about("The time that each leg gets")] = Duration(1800)
    timeout: Annotated[Duration, about("For each of before, verify and after")] = Duration(600)

    def __post_init__(self) -> None:
        for command in (self.command, self.before, self.verify, self.after):
            words_of(command)


class CheckTable(CommandTable):
    """A command that exits 0 if a task's closing condition holds. `check:NAME` in done_when names it."""

    timeout: Annotated[Duration, about("It is killed after this")] = Duration(90)
