from typing import Annotated

from msgspec import Meta

from ops_bus.config.base import Table, about
from ops_bus.config.watch import NightTable
from ops_bus.times import Duration, Timetable, checked_zone


class AgentTable(Table):
    """One agent's schedule and overrides. Something else starts it; the watch only holds it to this."""

    every: Annotated[Duration | None, about("From one start to the next")] = None
    cron: Annotated[str, about('Instead of `every`, such as "30 2 * * *"')] = ""
    timezone: Annotated[str, about("Of `cron`; empty means that of the night")] = ""
    grace: Annotated[Duration, about("How late a run may start")] = Duration(600)
    too_often: Annotated[
        int, about("Starts in one scope, where one was declared, that are an incident; 0: off", ge=0, le=1000)
    ] = 6
    spend_per_run: Annotated[
        Annotated[float, Meta(ge=0, le=1e9)] | None,
        about("US dollars; replaces spend.per_run for this agent"),
    ] = None

    def __post_init__(self) -> None:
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

    def timetable(self, night: NightTable) -> Timetable:
        return Timetable(self.every, self.cron, self.timezone or night.timezone or "UTC")
