"""Every agent, and how it stands now. No row is stored for one: it follows from its runs and its schedule."""

import difflib
from typing import NamedTuple

from ops_bus.config.agents import AgentTable
from ops_bus.config.schema import Config
from ops_bus.formatting import counted, format_age, format_weekday_clock
from ops_console.kernel import Row
from ops_console.queries.agent_tracks import Track
from ops_console.queries.incidents import muted_until, repeated_runs
from ops_console.queries.nights import ended_at
from ops_console.rules.incidents import Incident
from ops_console.rules.loops.reruns import REPEATED_RUN
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.liveness import RATE_LIMITED
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import MISSED_RUN, MissedRun, Schedule
from ops_console.store.errors import NotFound
from ops_console.store.record import Record

# The worst first. The first four are trouble.
STATES = (
    # In some scope a run ended badly and no later one ended well, or its runs keep meeting one error.
    # Acknowledging or muting does not change this.
    "failing",
    "missed",  # A scheduled run did not start in time, and none has started since.
    "overdue",  # A run is late, but the watch has not judged that yet, as when it was off.
    "needs_you",  # A run waits for a person, or another incident is open.
    "unobserved",  # An open run is in that state.
    "rate_limited",  # An open run is in that state.
    "running",  # A run is open.
    "ok",  # Its last run is `done`.
    "stopped",  # Its last run was stopped.
    "unknown",  # Its last run's ending is not known.
    "never_ran",  # It is in the config, and has no run.
)
TROUBLE = STATES[:4]
_NOT_IN_FORCE = "its schedule is not in force: `ops-console config apply`"


class Agent(Row):
    """How the agent with this id stands, and since when. It is a `Row` so that the console can act on it."""

    table = "agent"

    last_success_at: float | None = None
    is_job: bool = False
    schedule: str = ""
    next_at: float | None = None
    muted_until: float | None = None
    running: int = 0
    failing: tuple[Run, ...] = ()  # The last run of each scope that is still failing, the latest first.
    about: Run | Incident | None = None  # The run or incident that `reason` tells of.

    @property
    def agent(self) -> str:
        return self.id

    @property
    def run(self) -> str:
        """The id of the run that its state is about, if any."""
        if isinstance(self.about, Incident):
            return self.about.run
        return self.about.id if self.about else ""

    @property
    def is_troubled(self) -> bool:
        return self.state in TROUBLE


class _Setting(NamedTuple):
    record: Record
    policy: Config
    config: Config
    incidents: dict[str, Incident]
    other_misses: dict[str, list[Incident]]
    now: float


class _Standing(NamedTuple):
    state: str
    reason: str
    at: float
    about: Run | Incident | None = None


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
    """Every agent: those in trouble, the latest first; then the muted; then the others by name."""
    setting = _setting(record, config, now)
    names = declared_in(setting.policy, config) | tracks.keys()
    return sorted((_agent(setting, name, tracks.get(name, Track())) for name in names), key=_rank)


def standing_of(record: Record, config: Config, name: str, track: Track, now: float) -> Agent:
    return _agent(_setting(record, config, now), name, track)


def _setting(record: Record, config: Config, now: float) -> _Setting:
    return _Setting(record, record.policy(), config, _holding(record), _other_misses(record), now)


def next_in_words(agent: Agent, now: float) -> str:
    """`in 3h`, `due`, or nothing if it has no schedule."""
    if agent.next_at is None:
        return ""
    return f"in {format_age(now, agent.next_at)}" if agent.next_at > now else "due"


def job_in_words(agent: Agent, way: str) -> str:
    """`way` is how the reader would start it."""
    return f"starts on its schedule, or with {way}" if agent.schedule else f"starts only with {way}"


def _rank(agent: Agent) -> tuple[bool, bool, float, str]:
    is_muted = bool(agent.muted_until)
    if agent.is_troubled:
        return False, is_muted, -agent.at, agent.id
    return True, not is_muted, 0, agent.id


def _holding(record: Record) -> dict[str, Incident]:
    """Each agent's latest incident of a kind that its runs and schedule do not tell. A mute hides none."""
    told = (*BAD_ENDINGS, MISSED_RUN.name, RATE_LIMITED.name)
    holding = (each for each in record.open(Incident) if each.state in ("open", "silenced"))
    return {each.agent: each for each in (*holding, *repeated_runs(record)) if each.kind not in told}


def _other_misses(record: Record) -> dict[str, list[Incident]]:
    """Those that an agent's schedule does not show: of one scope, or of a start that was asked for."""
    found: dict[str, list[Incident]] = {}
    for each in record.open(Incident):
        if each.kind == MISSED_RUN.name and each.key != each.agent and not each.is_over:
            found.setdefault(each.agent, []).append(each)
    return found


def _agent(setting: _Setting, name: str, track: Track) -> Agent:
    record, policy, config, incidents, other_misses, now = setting
    incident = incidents.get(name)
    schedule, written = record.get(Schedule, name), config.agents.get(name, AgentTable())
    found = [
        _failing(track),
        _late(record, schedule, policy, now) if schedule else None,
        _left_out(other_misses[name]) if name in other_misses else None,
        _in_trouble(incident) if incident else None,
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
        last_success_at=ended_at(track.success) if track.success else None,
        is_job=bool(written.command) or _is_job_elsewhere(setting, name, track),
        schedule=words,
        next_at=schedule.expected_at if schedule else None,
        muted_until=muted_until(record, name, now),
        running=len(track.open),
        failing=tuple(track.failing),
        about=first.about,
    )


def _is_job_elsewhere(setting: _Setting, name: str, track: Track) -> bool:
    """Commands are not published, so only its runs show that another host has one for it."""
    runs = filter(None, [*track.open, track.latest, track.success])
    if name not in setting.policy.agents or not any(run.is_job for run in runs):
        return False
    from ops_bus.client.link import is_shared  # Slow: it brings in nats.

    return is_shared(setting.config)


def _failing(track: Track) -> _Standing | None:
    if not (failing := track.failing):
        return None
    run, *others = failing
    where = ""
    if run.scope or len(track.scopes) > 1:
        where = f"in {run.scope}" if run.scope else "with no scope"
    if others:
        where += f"; failing in {counted(len(others), 'other scope')} too"
    return _Standing("failing", f"{run.why} ({where})" if where else run.why, ended_at(run), run)


def _in_trouble(incident: Incident) -> _Standing:
    state = "failing" if incident.kind == REPEATED_RUN.name else "needs_you"
    return _Standing(state, incident.reason, incident.last_at, incident)


def _late(record: Record, schedule: Schedule, policy: Config, now: float) -> _Standing | None:
    missed = next(record.rows(MissedRun, parent=schedule.id, newest_first=True, limit=1), None)
    if missed and missed.scope is None and missed.at > (schedule.started_at or schedule.at):
        return _Standing("missed", missed.reason, missed.at)
    table = policy.agents[schedule.id]
    if now <= (schedule.due_at or schedule.expected_at + table.grace):
        return None
    due = format_weekday_clock(schedule.expected_at, table.timetable(policy.night).zone)
    return _Standing("overdue", f"a run was due {due}, and the watch has seen none", schedule.expected_at)


def _left_out(incidents: list[Incident]) -> _Standing:
    first, *others = incidents
    more = f"; missed in {counted(len(others), 'other scope')} too" if others else ""
    return _Standing("missed", first.reason + more, first.at, first)


def _at_work(run: Run) -> _Standing:
    return _Standing(run.state if run.state in STATES else "running", run.reason, run.at, run)


def _at_rest(latest: Run | None) -> _Standing | None:
    if latest is None:
        return _Standing("never_ran", "", 0)
    if latest.state == "done":
        return _Standing("ok", "", ended_at(latest), latest)
    return (
        _Standing(latest.state, latest.reason, ended_at(latest), latest) if latest.state in STATES else None
    )
