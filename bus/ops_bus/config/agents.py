"""The table of one agent: its schedule, its overrides, and the command that makes it a job."""

from typing import TYPE_CHECKING, Annotated, Any

from ops_bus.config.overrides import Overrides, overrides_of
from ops_bus.config.table import CommandLine, about, host_only, words_of
from ops_bus.config.watch import Dollars, LegsTable, LoopsTable, NightTable
from ops_bus.config.work import CommandTable
from ops_bus.recovery import MAX_RETRIES, MAX_WAIT, nonblank_check
from ops_bus.times import Duration, Timetable, checked_zone

_OF_A_SHELL = {"&&", "||", "|", ";", "&", "<", ">", ">>", "2>", "2>&1", "&>"}

if TYPE_CHECKING:
    OwnLegs = Overrides
    OwnLoops = Overrides
else:
    OwnLegs, OwnLoops = overrides_of(LegsTable, "legs"), overrides_of(LoopsTable, "loops")


class AgentTable(CommandTable):
    """One agent's schedule and limits. With a `command` it is a job, which the watch starts. Without one,
    `budget`, `check`, `retries`, `max_wait` and `otlp` are the defaults for `run --agent NAME`.
    """

    every: Annotated[Duration | None, about("The time from one start to the next")] = None
    cron: Annotated[str, about('Instead of `every`, such as "30 2 * * *"')] = ""
    timezone: Annotated[str, about("The zone of `cron`; empty means `night.timezone`")] = ""
    grace: Annotated[Duration, about("How late a run may start before it counts as missed")] = Duration(600)
    too_often: Annotated[
        int, about("This many starts in one scope and period are an incident; 0 turns it off", ge=0, le=1000)
    ] = 6
    may_overlap: Annotated[bool, about("Raise no incident when its runs in one scope overlap")] = False
    spend_per_run: Annotated[Dollars | None, about("US dollars; replaces `spend.per_run` for this agent")] = (
        None
    )
    budget: Annotated[Duration | None, about("The time limit of each leg, which retries share")] = None
    check: Annotated[
        CommandLine, host_only("A run is done only if this exits 0. Text is run by `/bin/sh`")
    ] = ()
    retries: Annotated[int, about("How often a failed run is tried again", ge=0, le=MAX_RETRIES)] = 0
    max_wait: Annotated[Duration, about("With retries, the longest wait for a usage limit to reset")] = (
        MAX_WAIT
    )
    otlp: Annotated[bool, host_only("Read the command's OpenTelemetry as its turns")] = False
    legs: OwnLegs = OwnLegs()
    loops: OwnLoops = OwnLoops()

    def __post_init__(self) -> None:
        bare = set(self.command.split()) if isinstance(self.command, str) else set()
        if signs := _OF_A_SHELL & bare & set(words_of(self.command)):
            remedy = 'write ["sh", "-c", "..."]'
            raise ValueError(f"no shell runs command, so {min(signs)} would be an argument: {remedy}")
        if isinstance(self.check, str):
            nonblank_check(self.check)
        if isinstance(self.check, tuple) and (signs := {"&&", "||", "|"}.intersection(self.check)):
            raise ValueError(
                f"no shell runs a list, so {min(signs)} would be an argument: give check as text"
            )
        super().__post_init__()
        checked_zone(self.timezone or "UTC")
        if self.every and self.cron:
            raise ValueError("set either every or cron, not both")
        if self.cron:
            Timetable(cron=self.cron).next_after(0)
        if self.too_often == 1:
            raise ValueError("too_often must be 0, or 2 or more")

    @property
    def is_scheduled(self) -> bool:
        return bool(self.every or self.cron)

    @property
    def terms(self) -> dict[str, Any]:
        """The settings that are options of `ops-console run` too."""
        return {name: getattr(self, name) for name in ("budget", "check", "retries", "max_wait", "otlp")}

    def timetable(self, night: NightTable) -> Timetable:
        return Timetable(self.every, self.cron, self.timezone or night.timezone or "UTC")
