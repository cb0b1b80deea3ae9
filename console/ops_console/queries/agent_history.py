"""Agents' recent nights, and the causes of an agent's failures."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from statistics import median
from typing import Literal, NamedTuple

from ops_console.queries.nights import NightSpan, ended_at, span_on, span_tonight
from ops_console.queries.runs import time_taken
from ops_console.queries.spend import costs
from ops_console.rules.runs.endings import BAD_ENDINGS, fingerprint_of
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import MissedRun
from ops_console.rules.spend import NOTHING, Amount
from ops_console.rules.watch.nights import ONE_DAY
from ops_console.store.record import Record

NIGHTS = 14

# `other`: its runs were stopped, or their endings are not known.
Verdict = Literal["good", "bad", "mixed", "missed", "running", "other", "nothing"]


@dataclass
class AgentNight:
    """The runs that one agent began in one night, and those that it missed."""

    date: str
    runs: int = 0
    done: int = 0
    bad: int = 0
    running: int = 0
    missed: int = 0
    durations: list[float] = field(default_factory=list)
    amount: Amount = NOTHING

    @property
    def verdict(self) -> Verdict:
        if self.done:
            return "mixed" if self.bad or self.missed else "good"
        if self.bad or self.missed:
            return "bad" if self.bad else "missed"
        return "running" if self.running else "other" if self.runs else "nothing"

    @property
    def seconds(self) -> float | None:
        """The median of how long its ended runs took."""
        return median(self.durations) if self.durations else None

    def add(self, run: Run, seconds: float | None) -> None:
        self.runs += 1
        self.done += run.state == "done"
        self.bad += run.state in BAD_ENDINGS
        self.running += run.is_open
        if seconds is not None and not run.is_open:
            self.durations.append(seconds)


class RecentNights(NamedTuple):
    """The last nights up to tonight, oldest first."""

    spans: list[NightSpan]
    by_agent: dict[str, list[AgentNight]]

    def of(self, agent: str) -> list[AgentNight]:
        return self.by_agent.get(agent) or _blank(self.spans)


class Cause(NamedTuple):
    """The bad endings that share a fingerprint."""

    fingerprint: str
    runs: int
    first_at: float
    latest: Run


def recent_nights(record: Record, now: float, agent: str = "") -> RecentNights:
    """Of one agent, or of all."""
    tonight = span_tonight(record, now)
    days = (date.fromisoformat(tonight.date) - ONE_DAY * back for back in range(NIGHTS - 1, 0, -1))
    spans = [*(span_on(record, day) for day in days), tonight]
    starts = sorted(span.began_at for span in spans)
    nights: defaultdict[str, list[AgentNight]] = defaultdict(lambda: _blank(spans))
    for run in record.rows(Run, parent=agent, since=starts[0]):
        nights[run.agent][bisect_right(starts, run.at) - 1].add(run, time_taken(record, run, now))
    for missed in record.rows(MissedRun, parent=agent, since=starts[0]):
        nights[missed.agent][bisect_right(starts, missed.at) - 1].missed += 1
    for place, (since, until) in enumerate(zip(starts, [*starts[1:], None], strict=True)):
        for name, amount in costs(record, since, until, agent=agent).by_agent.items():
            nights[name][place].amount = amount
    return RecentNights(spans, dict(nights))


def _blank(spans: list[NightSpan]) -> list[AgentNight]:
    return [AgentNight(span.date) for span in spans]


def causes_of(record: Record, agent: str, since: float | None = None) -> list[Cause]:
    """The commonest first, and of those the latest."""
    return sorted(_causes(record, agent, since), key=lambda cause: (-cause.runs, -ended_at(cause.latest)))


def _causes(record: Record, agent: str, since: float | None) -> Iterator[Cause]:
    alike = defaultdict(list)
    for run in record.rows(Run, state=BAD_ENDINGS, parent=agent, since=since):
        alike[fingerprint_of(run)].append(run)
    for mark, runs in alike.items():
        yield Cause(mark, len(runs), min(map(ended_at, runs)), max(reversed(runs), key=ended_at))
