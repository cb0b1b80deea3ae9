"""The effects that reach outside: deliveries, the look for closed issues, and the dead-man ping.

`rules/notify/` decides what is sent and when, and `destinations/` talks to each kind of destination.
Those that need httpx are imported when first used, so that an idle service does without it.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress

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
from ops_bus.home import Home
from ops_console.destinations.contract import DeliveryReceipt, Overtaken, Undelivered, filed_finding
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

_log = logging.getLogger(__name__)
# One exchange at a time with each destination, so that a rate limit is on record before the next request.
_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


async def deliver_parcels(context: EffectContext) -> None:
    """Delivers findings, notices and reports. A slow destination holds up no other."""
    running: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        async for world in context.commits():
            await _route(context)
            for delivery in world.queue(Delivery, "undelivered"):
                name = delivery.destination
                if (name not in running or running[name].done()) and is_due(world, delivery):
                    running[name] = tasks.create_task(_deliver_to(context, name))


async def _route(context: EffectContext) -> None:
    """Routes what is new, and what is still bound for a destination that the config no longer has."""
    world, config = context.world, context.config
    current = {*_trackers(config), *_notify_urls(config), *([DEADMAN] if config.notify.deadman_url else [])}
    undelivered = world.queue(Delivery, "undelivered")
    stranded = {each.parcel for each in undelivered if each.destination not in current}
    unrouted = [*world.open(Parcel), *(world.require(Parcel, each) for each in sorted(stranded))]
    removed = [each for each in world.open(Destination) if each.id not in current]
    await context.publish(
        *(ParcelRouted(parcel=each.id, destinations=_destinations(config, each)) for each in unrouted),
        *(DestinationRemoved(destination=each.id) for each in removed),
    )


async def _deliver_to(context: EffectContext, destination: str) -> None:
    async with _locks[destination]:
        while context.is_acting and (delivery := _next_for(context.world, destination)):
            parcel = context.world.require(Parcel, delivery.parcel)
            if destination not in _destinations(context.config, parcel):
                return
            url = _notify_urls(context.config).get(destination)
            await context.publish(DeliveryBegun(delivery=delivery.id))
            if context.is_acting and context.world.require(Delivery, delivery.id).may("fail"):
                sending = _notify(context, parcel, url) if url else _file(context, parcel, destination)
                with suppress(Overtaken):
                    await context.publish(await _attempt(delivery, sending))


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


def _destinations(config: Config, parcel: Parcel) -> tuple[str, ...]:
    return tuple(_trackers(config) if parcel.kind == "finding" else _notify_urls(config))


def _trackers(config: Config) -> list[str]:
    filing = config.filing
    settings = {GITHUB: filing.github_repo, "webhook": filing.webhook, "command": filing.command}
    return [name for name, setting in settings.items() if setting]


def _notify_urls(config: Config) -> dict[str, str]:
    """By the name of their destination."""
    return {destination_name(url): url for url in config.notify.urls}


async def _file(context: EffectContext, parcel: Parcel, tracker: str) -> DeliveryReceipt:
    world, filing, timeout = context.world, context.config.filing, context.world.policy.filing.timeout
    with Record.at(context.home.database) as record:
        finding = filed_finding(record, parcel)
    if tracker == "command":
        return await file_by_command(context.home, filing.command, finding, timeout)
    from ops_console.destinations import github, web

    if tracker == "webhook":
        return await web.post_finding(filing.webhook, finding, timeout)
    begun = world.require(Delivery, Delivery.id_of(parcel.id, GITHUB))

    def still_ours() -> bool:
        return context.is_acting and world.get(Delivery, begun.id) == begun

    async with github.GitHubIssues(filing, timeout) as issues:
        return await issues.file(finding, still_ours)


async def _notify(context: EffectContext, parcel: Parcel, url: str) -> DeliveryReceipt:
    title, body, mood = _message(context.home, parcel, context.world.now)
    await notify(context.home, url, title, body, mood, context.world.policy.filing.timeout)
    return DeliveryReceipt()


def _message(home: Home, parcel: Parcel, now: float) -> tuple[str, str, Mood]:
    if parcel.kind == "notice":
        remark = f"\nDelayed: this is from {format_ago(parcel.at, now)}." if now - parcel.at > LATE else ""
        return parcel.title, parcel.body + remark, "success" if parcel.is_good_news else "warning"
    with Record.at(home.database) as record:
        report = build_report(record, span_of(record.find(Night, parcel.about)), now)
    return f"ops-console: {headline_of(report)}", body_of(report), "warning" if report.needs_you else "info"


async def find_closed_issues(context: EffectContext) -> None:
    """Reports the issues that somebody has closed on GitHub."""
    tried_at = seen_until = 0.0
    async for world in context.commits():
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

    async with GitHubIssues(context.config.filing, context.world.policy.filing.timeout) as issues:
        reasons = await issues.closed_since(since)
    closed = {each.id: reasons[each.issue] for each in tracked if each.issue in reasons}
    await context.publish(*(IssueClosed(delivery=id, state_reason=reason) for id, reason in closed.items()))


async def ping_deadman(context: EffectContext) -> None:
    """Pings an outside address. It follows a commit, so a dead bus or a stuck fold stops it too."""
    pinged_at = 0.0
    async for world in context.commits():
        is_time = world.now >= pinged_at + world.policy.notify.deadman_every
        if (url := context.config.notify.deadman_url) and is_time and not is_paused(world, DEADMAN):
            from ops_console.destinations.web import ping

            pinged_at = world.now
            async with _routine_contact(context, DEADMAN):
                await ping(url, world.policy.filing.timeout)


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
