"""The effects that reach outside: deliveries, the look for changed issues, and the dead-man ping.

`rules/notify/` decides what is sent and when, and `destinations/` talks to each kind of destination.
Those that need httpx are imported when first used, so that an idle service does without it.
"""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from itertools import count

from msgspec.structs import replace

from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.events.watch import (
    DeliveryBegun,
    DeliveryMade,
    DestinationAnswered,
    DestinationFailed,
    DestinationRemoved,
    IssuesRead,
    ParcelRouted,
)
from ops_bus.formatting import format_ago
from ops_bus.home import Home
from ops_console.destinations.contract import Overtaken, Undelivered, filed_finding
from ops_console.destinations.programs import Mood, destination_name, file_by_command, notify
from ops_console.kernel import World
from ops_console.queries.issues import has_issues
from ops_console.queries.nights import whole_span
from ops_console.report.building import build_report
from ops_console.report.formats import body_of
from ops_console.report.headline import summary_of, title_of
from ops_console.rules.notify.delivery import is_due, is_paused
from ops_console.rules.notify.rows import GITHUB, UNDELIVERED, Bookmark, Delivery, Destination, Parcel
from ops_console.rules.watch.nights import Night
from ops_console.service.context import EffectContext
from ops_console.store.record import Record

DEADMAN = "deadman"
BOOKMARK_EVERY = 3600  # Seconds. A look that finds nothing should seldom lengthen the log.
LATE = 300  # Seconds after which a notice says how old it is, since later ones may have overtaken it.

_log = logging.getLogger(__name__)
# One exchange at a time with each destination, so that a rate limit is on record before the next request.
_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
_turns = count()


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
    astray = [each for each in world.queue(Delivery, "undelivered") if each.destination not in current]
    stranded = {each.parcel for each in astray if not each.is_made}  # An update is of no use elsewhere.
    unrouted = [*world.open(Parcel), *(world.require(Parcel, each) for each in sorted(stranded))]
    removed = {each.id for each in world.open(Destination)} - current
    removed |= {each.destination for each in astray if each.is_made}
    await context.publish(
        *(ParcelRouted(parcel=each.id, destinations=_destinations(config, each)) for each in unrouted),
        *(DestinationRemoved(destination=each) for each in sorted(removed)),
    )


async def _deliver_to(context: EffectContext, destination: str) -> None:
    async with _locks[destination]:
        while context.is_acting and (delivery := _next_for(context.world, destination)):
            parcel = context.world.require(Parcel, delivery.parcel)
            if destination not in _destinations(context.config, parcel):
                return
            url = _notify_urls(context.config).get(destination)
            await context.publish(DeliveryBegun(delivery=delivery.id))
            delivery = context.world.require(Delivery, delivery.id)
            if context.is_acting and delivery.state in UNDELIVERED:
                sending = _notify(context, delivery, url) if url else _file(context, delivery)
                with suppress(Overtaken):
                    await context.publish(await _attempt(delivery, sending))


def _next_for(world: World, destination: str) -> Delivery | None:
    waiting = (each for each in world.queue(Delivery, "undelivered") if each.destination == destination)
    due = (each for each in waiting if is_due(world, each))
    return min(due, key=lambda delivery: delivery.attempts, default=None)  # One that always fails goes last.


async def _attempt(delivery: Delivery, sending: Awaitable[Event]) -> Event:
    try:
        return await sending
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


async def _file(context: EffectContext, delivery: Delivery) -> Event:
    world, filing, timeout = context.world, context.config.filing, context.world.policy.filing.timeout
    if delivery.destination == GITHUB:
        return await _file_issue(context, delivery)
    with Record.at(context.home.database) as record:
        finding = filed_finding(record, world.require(Parcel, delivery.parcel), delivery.update)
    if delivery.destination == "command":
        receipt = await file_by_command(context.home, filing.command, finding, timeout)
    else:
        from ops_console.destinations.web import post_finding

        receipt = await post_finding(filing.webhook, finding, timeout)
    return DeliveryMade(delivery=delivery.id, url=receipt.url)


async def _file_issue(context: EffectContext, begun: Delivery) -> Event:
    from ops_console.destinations import github, tracker

    def still_ours() -> bool:
        now = context.world.require(Delivery, begun.id)
        is_same = (now.attempts, now.version, now.close_as) == (begun.attempts, begun.version, begun.close_as)
        return context.is_acting and now.state in UNDELIVERED and is_same

    with Record.at(context.home.database) as record:
        errand = tracker.errand_of(record, begun)
    timeout = context.world.policy.filing.timeout
    async with github.GitHubIssues(context.config.filing, timeout, still_ours) as issues:
        return await tracker.carry_out(issues, errand, context.publish)


async def _notify(context: EffectContext, delivery: Delivery, url: str) -> Event:
    world = context.world
    title, body, mood, links = _message(context.home, world.require(Parcel, delivery.parcel), world.now)
    await notify(context.home, url, title, body, mood, world.policy.filing.timeout, links)
    return DeliveryMade(delivery=delivery.id)


def _message(home: Home, parcel: Parcel, now: float) -> tuple[str, str, Mood, list[str]]:
    """The title, the body, the mood, and the addresses in the body that no agent wrote."""
    if parcel.kind == "notice":
        remark = f"\nDelayed: this is from {format_ago(parcel.at, now)}." if now - parcel.at > LATE else ""
        return parcel.title, parcel.body + remark, "success" if parcel.is_good_news else "warning", []
    with Record.at(home.database) as record:
        report = build_report(record, whole_span(record, record.find(Night, parcel.about)), now, home=home)
    # What is wrong with the file stays on this host, since the error may quote a secret in it.
    vague = "The config file is not in force; `ops-console config check` says why"
    needs = [replace(each, text=vague) if each.kind == "config" else each for each in report.needs_you]
    report = replace(report, needs_you=needs)
    links = [each for line in (*report.filed, *report.filed_tonight) for each in line.delivery.split("; ")]
    title = f"ops-console: {summary_of(report)}. {title_of(report)}"
    return title, body_of(report), "warning" if report.needs_you else "info", links


async def watch_issues(context: EffectContext) -> None:
    """Reports the issues that somebody has closed or reopened on GitHub."""
    tried_at, read_until = -math.inf, 0.0
    async for world in context.commits():
        if world.watch < tried_at + world.policy.filing.check_every or _locks[GITHUB].locked():
            continue
        if is_paused(world, GITHUB) or not context.config.filing.github_repo:
            continue
        tried_at = world.watch
        if read_until or _has_issues(context):
            async with _locks[GITHUB], _routine_contact(context, GITHUB):
                read_until = await _report_changes(context, read_until)


def _has_issues(context: EffectContext) -> bool:
    with Record.at(context.home.database) as record:
        return has_issues(record)


async def _report_changes(context: EffectContext, read_until: float) -> float:
    from ops_console.destinations import github, tracker

    world = context.world
    kept = bookmark.until if (bookmark := world.get(Bookmark, GITHUB)) else 0
    if not (since := max(read_until, kept)):
        filed = (each.at for each in world.open(Delivery) if each.issue is not None)
        since = min(filed, default=world.now) - github.CLOCK_SKEW
    async with github.GitHubIssues(
        context.config.filing, world.policy.filing.timeout, lambda: False
    ) as issues:
        until = await tracker.report_changes(issues, context.home.database, since, context.publish)
        if tracked := list(world.queue(Delivery, "tracked")):  # In turn, as the list lacks transferred ones.
            await tracker.look_at(issues, tracked[next(_turns) % len(tracked)], context.publish)
    if until >= kept + BOOKMARK_EVERY:
        await context.publish(IssuesRead(until=until))
    return until


async def ping_deadman(context: EffectContext) -> None:
    """Pings an outside address. It follows a commit, so a dead bus or a stuck fold stops it too.

    So does a clock that is behind the record's calendar.
    """
    pinged_at = -math.inf
    async for world in context.commits():
        is_time = world.watch >= pinged_at + world.policy.notify.deadman_every and not world.clock.is_behind
        if (url := context.config.notify.deadman_url) and is_time and not is_paused(world, DEADMAN):
            from ops_console.destinations.web import ping

            pinged_at = world.watch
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
