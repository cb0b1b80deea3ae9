"""The watch itself: its latest tick, and the times at which nobody was watching."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from ops_agents.telemetry.arrivals import receiver_trouble
from ops_bus.config.file import BadConfig, with_local_timezone
from ops_bus.config.schema import Config, policy_of
from ops_bus.events.watch import ClockRead, PolicyApplied
from ops_bus.formatting import DAY, counted
from ops_bus.home import Home
from ops_console.config import load_config
from ops_console.health import (
    READ_AT_START,
    RESTART,
    disk_trouble,
    find_service,
    has_had_service,
    is_record_lost,
    last_presence,
)
from ops_console.kernel.bookkeeping import Policy
from ops_console.queries.nights import NightSpan
from ops_console.queries.unread import agents_events_wait
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.state import Gap, WatchState, is_watching
from ops_console.store.record import Record

NOT_BEGUN = "the watch had not begun"
START = "start it with `ops-console up`"
OFF = f"the watch is off; {START}"
NEEDS_RESTART = " (needs a restart)"


class Unwatched(NamedTuple):
    """A stretch of time that nobody watched."""

    since: float
    until: float
    why: str


def watch_state(record: Record) -> WatchState | None:
    """None if no service has ever ticked."""
    return record.get(WatchState, "watch")


def why_unknown(home: Home, record: Record) -> str:
    """Why the record may lack what needs the operator.

    Empty while the service watches, and after `down` until there is something to watch.
    """
    if service := find_service(home):
        return service.why_not_watching() or receiver_trouble(home)
    if is_record_lost(home):
        return f"{home.database} is gone; restore a backup, or `ops-console up` rebuilds what the stream has"
    if trouble := disk_trouble(home):
        return trouble
    if last := last_presence(home):
        return f"the service has stopped{': ' + last.trouble if last.trouble else ''}; {START}"
    if agents_events_wait(home, record):
        return f"the watch is off, and agents' events wait to be read; {START}"
    if has_had_service(home) and (runs := len(record.open(Run))):
        return f"the watch is off, with {counted(runs, 'run')} still open; {START}"
    return ""


def unwatched(record: Record, span: NightSpan, now: float) -> list[Unwatched]:
    """The parts of the night so far that nobody watched. They do not overlap."""
    watch, end = watch_state(record), min(span.ends_at, now)
    if watch is None:
        return [Unwatched(span.began_at, end, f"the watch has never run; {START}")]
    stretches = [(0.0, watch.at, NOT_BEGUN)]
    earlier = record.rows(Gap, until=span.began_at, newest_first=True, limit=1)
    gaps = (*earlier, *record.rows(Gap, since=span.began_at, until=end))
    stretches += [(gap.at, gap.until, gap.reason) for gap in gaps]
    if not is_watching(watch, now):
        stretches.append((watch.ticked_at, now, OFF))
    clipped, reached = [], span.began_at
    for since, until, why in sorted(stretches):
        if (since := max(since, reached)) < min(until, end):
            clipped.append(Unwatched(since, reached := min(until, end), why))
    return clipped


def watched_share(record: Record, span: NightSpan, now: float) -> float:
    """The share of the night so far that was watched. 1 means no gap."""
    missed = sum(gap.until - gap.since for gap in unwatched(record, span, now))
    return 1 - missed / max(min(now, span.ends_at) - span.began_at, 1e-9)


def clock_reading(record: Record) -> ClockRead:
    heard = record.clock().heard
    gaps = _gaps_ending_after(record, heard)
    skipped = sum(gap.until - gap.at for gap in gaps)
    return ClockRead(reads=heard, skipped=skipped, first_gap=gaps[-1].id if gaps else "")


def settled_now(record: Record) -> float:
    """The calendar without its recent gaps, any of which may yet prove to be a wrong clock."""
    now = watch.ticked_at if (watch := watch_state(record)) else 0
    return now - sum(gap.until - gap.at for gap in _gaps_ending_after(record, now - DAY))


def _gaps_ending_after(record: Record, moment: float) -> list[Gap]:
    return list(takewhile(lambda gap: gap.until > moment, record.rows(Gap, newest_first=True)))


def policy_event(config: Config) -> PolicyApplied:
    return PolicyApplied(policy=policy_of(with_local_timezone(config)))


def policy_edits(config: Config, record: Record) -> list[str]:
    """Lines such as `findings.cap: 3 -> 5`. None before any policy has been applied."""
    if record.get(Policy, "policy") is None:
        return []
    return list(_differences(policy_of(record.policy()), policy_event(config).policy, ""))


def host_edits(home: Home, config: Config) -> list[str]:
    """Lines such as `[notify]`, for settings that are no part of the policy. Their values may be secret."""
    tables = service.tables_not_loaded(home.config, config) if (service := find_service(home)) else []
    return [f"[{table}]{NEEDS_RESTART if table in READ_AT_START else ''}" for table in tables]


def edits_not_in_force(home: Home, config: Config, record: Record) -> list[str]:
    return [*policy_edits(config, record), *host_edits(home, config)]


def config_trouble(home: Home, record: Record) -> str:
    """Why the watch does not go by the config file, if it does not.

    Edits count only while this home's service runs. Without one, the record may not know what is in force.
    """
    try:
        config = load_config(home.config)
    except BadConfig as error:
        return f"The config file is not in force: {error}"
    edits = edits_not_in_force(home, config, record) if find_service(home) else []
    if not config.night.timezone:  # Then it is the caller's own TZ that differs, and nobody has edited it.
        edits = [each for each in edits if not each.startswith("night.timezone:")]
    if not edits:
        return ""
    return f"The config file has edits that are not in force: {', '.join(edits)}; {how_to_apply(edits)}"


def how_to_apply(edits: list[str]) -> str:
    needs_restart = all(each.endswith(NEEDS_RESTART) for each in edits)
    return RESTART if needs_restart else "run `ops-console config apply`"


def _differences(old: Any, new: Any, key: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in sorted(old.keys() | new.keys()):
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(old, dict) or isinstance(new, dict):  # A whole table.
        yield f"{key}: {'removed' if new is None else 'added'}"
    elif old != new and key == "review.afresh":  # `cli` and `command` imply it, so few files name it.
        yield f"review: the watch {'starts' if new else 'no longer starts'} the reviewer"
    elif old != new:
        yield f"{key}: {'unset' if old in (None, '') else old} -> {'unset' if new in (None, '') else new}"
