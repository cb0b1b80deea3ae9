"""Every agent, and how it stands now. No row is stored for one: it follows from its runs and its schedule."""

import difflib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from ops_bus.config.schema import Config
from ops_bus.config.watch import AgentTable
from ops_bus.formatting import counted, format_weekday_clock
from ops_console.kernel import Row
from ops_console.queries.incidents import muted_until
from ops_console.queries.news import bookmark
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import MISSED_RUN, MissedRun, Schedule
from ops_console.store.errors import NotFound
from ops_console.store.record import Record

# The worst first. The first four are trouble.
STATES = (
    *("failing", "missed", "overdue", "needs_you"),
    *("unobserved", "rate_limited", "running", "ok", "stopped", "unknown", "never_ran"),
)
TROUBLE = STATES[:4]
_VERDICTS = frozenset(("done", *BAD_ENDINGS))
_NOT_IN_FORCE = "its schedule is not in force: `ops-console config apply`"


class Agent(Row):
    """How the agent with this id stands, and since when. It is a `Row` so that the console can act on it."""

    table = "agent"

    last_success_at: float | None = None
    schedule: str = ""
    next_at: float | None = None
    muted_until: float | None = None
    running: int = 0
    failing: tuple[Run, ...] = ()  # The last run of each scope that is still failing, the latest first.
    about: Row | None = None  # The run or incident that `reason` tells of.

    @property
    def agent(self) -> str:
        return self.id


@dataclass
class Track:
    """What one agent's runs come to. `runs` and `done` count from a given time, and the rest go by all."""

    runs: int = 0
    done: int = 0
    latest: Run | None = None  # The last to end,
    success: Run | None = None  # the last to end well,
    verdicts: dict[str, Run] = field(default_factory=dict)  # and in each scope the last to end well or badly.
    open: list[Run] = field(default_factory=list)

    def add(self, run: Run) -> None:
        if run.is_open:
            self.open.append(run)
            return
        end = end_of(run)
        if self.latest is None or end >= end_of(self.latest):
            self.latest = run
        if run.state == "done" and (self.success is None or end >= end_of(self.success)):
            self.success = run
        if run.state in _VERDICTS and end >= end_of(self.verdicts.get(run.scope, run)):
            self.verdicts[run.scope] = run

    @property
    def failing(self) -> list[Run]:
        bad = (run for run in self.verdicts.values() if run.state != "done")
        return sorted(bad, key=end_of, reverse=True)


class Survey(NamedTuple):
    """The few runs that decided the agents' states at one moment, so that the rest need not be read again."""

    runs: frozenset[str]
    row: int
    at: float


class _Setting(NamedTuple):
    record: Record
    policy: Config
    config: Config
    unseen: dict[str, Incident]
    now: float


class _Standing(NamedTuple):
    state: str
    reason: str
    at: float
    about: Row | None = None


def end_of(run: Run) -> float:
    return run.ended_at or run.at


def tracks_of(runs: Iterable[Run], since: float | None = None) -> dict[str, Track]:
    """`runs` come oldest first, which decides between two that ended at once."""
    tracks: defaultdict[str, Track] = defaultdict(Track)
    since = -inf if since is None else since
    for run in runs:
        track = tracks[run.agent]
        track.add(run)
        if run.at >= since:
            track.runs += 1
            track.done += run.state == "done"
    return tracks


def track_of(record: Record, name: str, since: float | None = None) -> Track:
    return tracks_of(record.rows(Run, parent=name), since).get(name, Track())


def survey(record: Record) -> Survey:
    tracks = tracks_of(record.rows(Run)).values()
    runs = (run for each in tracks for run in (each.latest, each.success, *each.failing, *each.open))
    return Survey(frozenset(run.id for run in runs if run), bookmark(record).row, record.clock().now)


def tracks_after(record: Record, earlier: Survey) -> dict[str, Track]:
    """As good as those of all runs, but for their counts: the survey's runs, and what has happened since."""
    resumed = {run.id for run in record.open(Run)}
    resumed |= {each.run for each in record.open(Incident) if each.last_at >= earlier.at}
    # The `+` keeps SQLite to the few rows after the survey, and off an index of all runs.
    sql = """
        SELECT data FROM rows WHERE rowid IN (
            SELECT rowid FROM rows WHERE rowid > ? AND +kind = 'run'
            UNION SELECT rowid FROM rows WHERE kind = 'run' AND id IN (SELECT value FROM json_each(?))
        ) ORDER BY at, rowid
    """
    return tracks_of(record.select(Run, sql, earlier.row, json.dumps([*earlier.runs, *resumed])))


def declared_in(*configs: Config) -> set[str]:
    return {name for config in configs for name in (*config.agents, *config.workers)}


def agent_names(record: Record, config: Config) -> list[str]:
    """Those that have run, and those that the policy or this host's `config` declares."""
    ran = record.connection.execute("SELECT DISTINCT parent FROM rows WHERE kind = 'run' AND parent != ''")
    return sorted(declared_in(record.policy(), config) | {name for (name,) in ran})


def check_name(record: Record, config: Config, typed: str) -> None:
    """Raises NotFound. Only a whole name will do, since a mute of the wrong agent would hide its trouble."""
    if typed in (names := agent_names(record, config)):
        return
    wanted, folded = typed[:80].casefold(), {name.casefold(): name for name in names}
    near = [
        *difflib.get_close_matches(wanted, folded),
        *(name for name in folded if wanted and wanted in name),
    ]
    listed = ", ".join(folded[name] for name in list(dict.fromkeys(near))[:5])
    hint = f"did you mean {listed}?" if listed else "`ops-console agents list` shows them all"
    raise NotFound(f"there is no agent {typed[:80]!r}; {hint}")


def standings(record: Record, config: Config, tracks: dict[str, Track], now: float) -> list[Agent]:
    """Every agent: those in trouble first, the latest first, and then the others by name."""
    setting = _Setting(record, record.policy(), config, _unseen(record), now)
    names = declared_in(setting.policy, config) | tracks.keys()
    return sorted((_agent(setting, name, tracks.get(name, Track())) for name in names), key=_rank)


def standing_of(record: Record, config: Config, name: str, track: Track, now: float) -> Agent:
    return _agent(_Setting(record, record.policy(), config, _unseen(record), now), name, track)


def _rank(agent: Agent) -> tuple[bool, bool, float, str]:
    is_troubled = agent.state in TROUBLE
    return not is_troubled, is_troubled and bool(agent.muted_until), -agent.at * is_troubled, agent.id


def _unseen(record: Record) -> dict[str, Incident]:
    """Each agent's latest incident that holds, of the kinds that its runs and its schedule do not tell."""
    told = (*BAD_ENDINGS, MISSED_RUN.name)
    return {
        each.agent: each for each in record.open(Incident) if each.state == "open" and each.kind not in told
    }


def _agent(setting: _Setting, name: str, track: Track) -> Agent:
    record, policy, config, unseen, now = setting
    incident = unseen.get(name)
    schedule, written = record.get(Schedule, name), config.agents.get(name, AgentTable())
    found = [
        _failing(track),
        _late(record, schedule, policy, now) if schedule else None,
        _Standing("needs_you", incident.reason, incident.last_at, incident) if incident else None,
        *map(_at_work, reversed(track.open)),
        _at_rest(track.latest),
    ]
    first, *others = sorted(filter(None, found), key=lambda each: STATES.index(each.state))
    remarks = [each.reason for each in others if each.state in ("missed", "overdue")]
    words = schedule.reason if schedule else ""
    if written.is_scheduled and not schedule:
        words = written.timetable(config.night).words()
        remarks.append(_NOT_IN_FORCE)
    return Agent(
        id=name,
        at=first.at,
        state=first.state,
        reason="; ".join(filter(None, [first.reason, *remarks])),
        last_success_at=end_of(track.success) if track.success else None,
        schedule=words,
        next_at=schedule.expected_at if schedule else None,
        muted_until=muted_until(record, name, now),
        running=len(track.open),
        failing=tuple(track.failing),
        about=first.about,
    )


def _failing(track: Track) -> _Standing | None:
    if not (failing := track.failing):
        return None
    run, others = failing[0], len(failing) - 1
    where = f"in {run.scope}" if run.scope else "with no scope" if len(track.verdicts) > 1 else ""
    where += f"; failing in {counted(others, 'other scope')} too" if others else ""
    return _Standing("failing", f"{run.why} ({where})" if where else run.why, end_of(run), run)


def _late(record: Record, schedule: Schedule, policy: Config, now: float) -> _Standing | None:
    missed = next(record.rows(MissedRun, parent=schedule.id, newest_first=True, limit=1), None)
    if missed and missed.at > (schedule.started_at or schedule.at):
        return _Standing("missed", missed.reason, missed.at)
    table = policy.agents[schedule.id]
    if now <= schedule.expected_at + table.grace:
        return None
    due = format_weekday_clock(schedule.expected_at, table.timetable(policy.night).zone)
    return _Standing("overdue", f"a run was due {due}, and the watch has seen none", schedule.expected_at)


def _at_work(run: Run) -> _Standing:
    return _Standing(run.state if run.state in STATES else "running", run.reason, run.at, run)


def _at_rest(latest: Run | None) -> _Standing | None:
    if latest is None:
        return _Standing("never_ran", "", 0)
    if latest.state == "done":
        return _Standing("ok", "", end_of(latest), latest)
    return _Standing(latest.state, latest.reason, end_of(latest), latest) if latest.state in STATES else None
