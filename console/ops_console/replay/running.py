"""Runs the real rules over the whole log, in a temporary record. No effect runs; the home is only read."""

from collections.abc import Callable

from msgspec.structs import replace

from ops_bus.config.file import with_local_timezone
from ops_bus.config.schema import Config, config_from, policy_of
from ops_bus.home import Home
from ops_console.kernel import World
from ops_console.kernel.bookkeeping import Policy
from ops_console.kernel.fold import fold_entry
from ops_console.replay.blind_spots import BlindSpots
from ops_console.replay.differences import Diff, diff_of
from ops_console.rules.book import BOOK
from ops_console.store.files import temporary_record
from ops_console.store.pulses import whole_log
from ops_console.store.record import Record

Progress = Callable[[int, int], None]  # The position reached, and the last one.

_EVENTS_PER_REPORT = 1000
_EVENTS_PER_COMMIT = 10_000


class _ReplayedWorld(World):
    def load_policy(self) -> None:
        """Keeps the recorded sensors, workers and checks, since the bids in the log fit no others."""
        super().load_policy()
        applied, tried = self.get(Policy, "policy"), self.policy
        then = config_from(applied.settings if applied else {})
        sensors = {
            name: replace(table, incident_after=tried.sensors.get(name, table).incident_after)
            for name, table in then.sensors.items()
        }
        self.policy = replace(tried, sensors=sensors, workers=then.workers, checks=then.checks)

    def count(self, name: str, by: float = 1, /, **labels: str) -> None:
        """No rule reads a metric, and keeping them is a quarter of all the rows that a fold changes."""


def try_config(
    home: Home, config: Config, *, since: float | None = None, on_progress: Progress | None = None
) -> Diff:
    """Returns what would have been different with this config in force from the start."""
    with Record.at(home.database) as record:
        policy = config_from(policy_of(with_local_timezone(config)))  # As the live rules would get it.
        return replay(record, policy, since=since, on_progress=on_progress)


def check_policy(home: Home, config: Config, *, on_progress: Progress | None = None) -> Diff:
    """Tries a config before it is applied. What the policy in force loses too is not held against it.

    Otherwise one forced change, or one restore, would make every later change need forcing.
    """
    diff = try_config(home, config, on_progress=on_progress)
    if diff.endangered:
        with Record.at(home.database) as record:
            in_force = replay(record, record.policy(), on_progress=on_progress)
        diff.forfeited = {case.id for case in diff.endangered} & {case.id for case in in_force.endangered}
    return diff


def replay(
    record: Record, config: Config, *, since: float | None = None, on_progress: Progress | None = None
) -> Diff:
    """`since` narrows the report. The fold always starts at the beginning, since state does."""
    with record.snapshot(), temporary_record() as scratch:
        world = _ReplayedWorld(BOOK, scratch, scratch.clock(), overriding=config)
        blind_spots, last = BlindSpots(record, scratch, config), record.clock().position
        for entry in whole_log(record):
            if on_progress and blind_spots.events % _EVENTS_PER_REPORT == 0:
                on_progress(world.position, last)
            blind_spots.inspect(entry, world)
            fold_entry(world, entry)
            if blind_spots.events % _EVENTS_PER_COMMIT == 0:
                scratch.commit(world)
        scratch.commit(world)
        return diff_of(record, scratch, config, blind_spots, since)
