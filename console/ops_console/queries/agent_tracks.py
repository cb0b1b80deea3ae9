"""What each agent's runs come to: how many there are, and the few that decide how it stands."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from ops_console.queries.nights import ended_at, next_success
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record

# For each agent, scope and state: the last run to end so, and how many began from a given time.
# A run may end long after later ones, so all are looked at. SQLite does that without holding up a console.
# Of two that ended at once, as after an outage of the bus, the later row is the last.
_LAST_OF_EACH = """
    SELECT id, sum(at >= ?),
        max(printf('%020.6f %012d', coalesce(json_extract(data, '$.ended_at'), at), rowid)) AS ending
    FROM rows INDEXED BY {index} WHERE kind = 'run' {of_agent}
    GROUP BY parent, state, json_extract(data, '$.scope') ORDER BY ending
"""
_OF_ALL = _LAST_OF_EACH.format(index="rows_by_time", of_agent="")
_OF_ONE = _LAST_OF_EACH.format(index="rows_by_parent", of_agent="AND parent != '' AND parent = ?")


@dataclass
class Track:
    """One agent's runs. `runs` and `done` count from a given time, and the rest go by all."""

    runs: int = 0
    done: int = 0
    latest: Run | None = None  # The last to end,
    success: Run | None = None  # and the last to end well.
    failures: dict[str, Run] = field(default_factory=dict)  # The last of each scope that is failing.
    scopes: set[str] = field(default_factory=set)
    open: list[Run] = field(default_factory=list)

    @property
    def failing(self) -> list[Run]:
        """The latest first."""
        return sorted(self.failures.values(), key=ended_at, reverse=True)

    def add(self, run: Run, count: int) -> None:
        """Runs come in the order of their endings. Each stands for `count` like it."""
        self.runs += count
        if not run.is_open:
            self.latest = run
        if run.state == "done":
            self.done += count
            self.success = run
        if run.state in BAD_ENDINGS:
            self.failures[run.scope] = run
        self.scopes.add(run.scope)


def tracks_of(record: Record, since: float | None = None, *, agent: str = "") -> dict[str, Track]:
    """Of one agent, or of all that have run."""
    tracks: defaultdict[str, Track] = defaultdict(Track)
    start = -inf if since is None else since
    sql, values = (_OF_ONE, (start, agent)) if agent else (_OF_ALL, (start,))
    for run_id, count, _ in record.connection.execute(sql, values):
        run = record.find(Run, run_id)
        tracks[run.agent].add(run, count)
    for track in tracks.values():
        track.failures = {
            scope: run for scope, run in track.failures.items() if not next_success(record, run)
        }
    for run in record.open(Run):
        if run.agent in tracks:
            tracks[run.agent].open.append(run)
    return dict(tracks)


def track_of(record: Record, agent: str, since: float | None = None) -> Track:
    return tracks_of(record, since, agent=agent).get(agent, Track())
