"""The effects that reach outside: deliveries, the look for closed issues, and the dead-man ping.

`rules/notify/` decides what is sent and when, and `destinations/` talks to each kind of destination.
Those that need httpx are imported when first used, so that an idle service does without it.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.events.watch import (
    DeliveryBegun,
    DeliveryMade,
    DestinationAnswered,
    DestinationFailed,
    DestinationRemoved,
    IssueClosed,
    ParcelRouted,
)
from ops_bus.formatting import format_ago
from ops_console.destinations.contract import (
    DeliveryReceipt,
    FiledFinding,
    Overtaken,
    Undelivered,
    filed_finding,
)
from ops_console.destinations.programs import Mood, destination_name, file_by_command, notify
from ops_console.kernel import World
from ops_console.queries.nights import span_of
from ops_console.report.building import build_report
from ops_console.report.formats import body_of, headline_of
from ops_console.rules.notify.delivery import is_due, is_paused
from ops_console.rules.notify.rows import Delivery, Destination, Parcel
from ops_console.rules.watch.nights import Night
from ops_console.service.context import EffectContext
from ops_console.store.record import Record

GITHUB, DEADMAN = "github", "deadman"
LATE = 300  # Seconds after which a notice says how old it is, since later ones may have overtaken it.

_Send = Callable[[EffectContext, Parcel], Awaitable[DeliveryReceipt]]

_log = logging.getLogger(__name__)
# One exchange at a time with each destination, so that a rate limit is on record before the next request.
_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


async def deliver_parcels(context: EffectContext) -> None:
    """Delivers findings, notices and reports. A slow destination holds up no other."""
    serving: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            await context.ready()
            await _route(context)
            for delivery in context.world.queue(Delivery, "undelivered"):
                name = delivery.destination
                if (name not in serving or serving[name].done()) and is_due(context.world, delivery):
                    serving[name] = tasks.create_task(_serve(context, name))


async def _route(context: EffectContext) -> None:
    """Routes what is new, and what is still bound for a destination that the config no longer has."""
    world, config = context.world, context.config
    current = {*_trackers(config), *_people(config), *([DEADMAN] if config.notify.deadman_url else [])}
    undelivered = world.queue(Delivery, "undelivered")
    stranded = {each.parcel for each in undelivered if each.destination not in current}
    unrouted = [*world.open(Parcel), *(world.require(Parcel, each) for each in sorted(stranded))]
    removed = [each for each in world.open(Destination) if each.id not in current]
    await context.publish(
        *(ParcelRouted(parcel=each.id, destinations=tuple(_destinations(config, each))) for each in unrouted),
        *(DestinationRemoved(destination=each.id) for each in removed),
    )


async def _serve(context: EffectContext, destination: str) -> None:
    async with _locks[destination]:
        while context.is_acting and (delivery := _next_for(context.world, destination)):
            parcel = context.world.require(Parcel, delivery.parcel)
            if (send := _destinations(context.config, parcel).get(destination)) is None:
                return
            await context.publish(DeliveryBegun(delivery=delivery.id))
            if context.is_acting and context.world.require(Delivery, delivery.id).may("fail"):
                with suppress(Overtaken):
                    await context.publish(await _attempt(delivery, send(context, parcel)))


def _next_for(world: World, destination: str) -> Delivery | None:
    waiting = (each for each in world.queue(Delivery, "undelivered") if each.destination == destination)
    due = (each for each in waiting if is_due(world, each))
    return min(due, key=lambda delivery: delivery.attempts, default=None)  # One that always fails goes last.


async def _attempt(delivery: Delivery, sending: Awaitable[DeliveryReceipt]) -> Event:
    try:
        url, issue = await sending
        return DeliveryMade(delivery=delivery.id, url=url, issue=issue)
    except Overtaken:
        raise
    except Undelivered as error:
        failure = error
    except Exception as error:  # A fault of ours must show as a failing destination too.
        _log.exception("delivery %s failed", delivery.id)
        failure = Undelivered(f"{type(error).__name__}; see the service's log")
    return DestinationFailed(
        destination=delivery.destination, delivery=delivery.id, error=str(failure), wait=failure.wait
    )


def _destinations(config: Config, parcel: Parcel) -> dict[str, _Send]:
    return _trackers(config) if parcel.kind == "finding" else _people(config)


def _trackers(config: Config) -> dict[str, _Send]:
    known: list[tuple[str, object, _Send]] = [
        (GITHUB, config.filing.github_repo, _to_github),
        ("webhook", config.filing.webhook, _to_webhook),
        ("command", config.filing.command, _to_command),
    ]
    return {name: send for name, setting, send in known if setting}


def _people(config: Config) -> dict[str, _Send]:
    return {destination_name(url): partial(_to_person, url) for url in config.notify.urls}


async def _to_github(context: EffectContext, parcel: Parcel) -> DeliveryReceipt:
    from ops_console.destinations.github import GitHubIssues

    delivery = context.world.require(Delivery, Delivery.id_of(parcel.id, GITHUB))

    def still_ours() -> bool:
        return context.is_acting and context.world.get(Delivery, delivery.id) == delivery

    async with GitHubIssues(context.config.filing, _timeout(context)) as issues:
        return await issues.file(_finding(context, parcel), still_ours)


async def _to_webhook(context: EffectContext, parcel: Parcel) -> DeliveryReceipt:
    from ops_console.destinations.web import post_finding

    return await post_finding(context.config.filing.webhook, _finding(context, parcel), _timeout(context))


async def _to_command(context: EffectContext, parcel: Parcel) -> DeliveryReceipt:
    command = context.config.filing.command
    return await file_by_command(context.home, command, _finding(context, parcel), _timeout(context))


async def _to_person(url: str, context: EffectContext, parcel: Parcel) -> DeliveryReceipt:
    title, body, mood = (_notice if parcel.kind == "notice" else _report)(context, parcel)
    await notify(context.home, url, title, body, mood, _timeout(context))
    return DeliveryReceipt()


def _finding(context: EffectContext, parcel: Parcel) -> FiledFinding:
    with Record.at(context.home.database) as record:
        return filed_finding(record, parcel)


def _notice(context: EffectContext, parcel: Parcel) -> tuple[str, str, Mood]:
    now = context.world.now
    remark = f"\nDelayed: this is from {format_ago(parcel.at, now)}." if now - parcel.at > LATE else ""
    return parcel.title, parcel.body + remark, "success" if parcel.is_good_news else "warning"


def _report(context: EffectContext, parcel: Parcel) -> tuple[str, str, Mood]:
    with Record.at(context.home.database) as record:
        report = build_report(record, span_of(record.find(Night, parcel.about)), context.world.now)
    return f"ops-console: {headline_of(report)}", body_of(report), "warning" if report.needs_you else "info"


def _timeout(context: EffectContext) -> float:
    return context.world.policy.filing.timeout


async def find_closed_issues(context: EffectContext) -> None:
    """Reports the issues that somebody has closed on GitHub."""
    tried_at = seen_until = 0.0
    while True:
        await context.ready()
        world = context.world
        if world.now < tried_at + world.policy.filing.check_every or _locks[GITHUB].locked():
            continue
        if is_paused(world, GITHUB) or not context.config.filing.github_repo:
            continue
        if tracked := list(world.queue(Delivery, "tracked")):
            tried_at = world.now
            async with _locks[GITHUB], _routine_contact(context, GITHUB):
                await _report_closed(context, tracked, since=max(seen_until, tracked[0].at))
                seen_until = tried_at


async def _report_closed(context: EffectContext, tracked: list[Delivery], since: float) -> None:
    from ops_console.destinations.github import GitHubIssues

    async with GitHubIssues(context.config.filing, _timeout(context)) as issues:
        reasons = await issues.closed_since(since)
    closed = (each for each in tracked if each.issue in reasons)
    await context.publish(
        *(IssueClosed(delivery=each.id, state_reason=reasons[each.issue or 0]) for each in closed)
    )


async def ping_deadman(context: EffectContext) -> None:
    """Pings an outside address. It follows a commit, so a dead bus or a stuck fold stops it too."""
    pinged_at = 0.0
    while True:
        await context.ready()
        world, url = context.world, context.config.notify.deadman_url
        is_time = world.now >= pinged_at + world.policy.notify.deadman_every
        if url and is_time and not is_paused(world, DEADMAN):
            from ops_console.destinations.web import ping

            pinged_at = world.now
            async with _routine_contact(context, DEADMAN):
                await ping(url, _timeout(context))


@asynccontextmanager
async def _routine_contact(context: EffectContext, destination: str) -> AsyncIterator[None]:
    """Such a contact enters the log only if it fails, or ends a run of failures."""
    try:
        yield
    except Undelivered as error:
        await context.publish(DestinationFailed(destination=destination, error=str(error), wait=error.wait))
    else:
        if (known := context.world.get(Destination, destination)) and known.is_open:
            await context.publish(DestinationAnswered(destination=destination))
