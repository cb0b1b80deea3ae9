"""The destinations that this host's config sets, each as a function that delivers one parcel."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from ops_bus.config.schema import Config
from ops_bus.events.deliveries import DestinationAnswered, DestinationFailed
from ops_bus.formatting import format_ago
from ops_console.destinations.contract import DeliveryReceipt, FiledFinding, Undelivered, filed_finding
from ops_console.destinations.programs import Mood, destination_name, file_by_command, notify
from ops_console.queries.nights import span_of
from ops_console.report.building import build_report
from ops_console.report.formats import body_of, headline_of
from ops_console.rules.notify.rows import Delivery, Destination, Parcel
from ops_console.rules.watch.nights import Night
from ops_console.service.context import EffectContext
from ops_console.store.record import Record

Carrier = Callable[[EffectContext, Parcel], Awaitable[DeliveryReceipt]]

GITHUB, DEADMAN = "github", "deadman"
LATE = 300  # Seconds after which a notice says how old it is, since later ones may have overtaken it.


def carriers_for(config: Config, parcel: Parcel) -> dict[str, Carrier]:
    return _trackers(config) if parcel.kind == "finding" else _people(config)


def destinations_in(config: Config) -> set[str]:
    return {*_trackers(config), *_people(config), *([DEADMAN] if config.notify.deadman_url else [])}


def _trackers(config: Config) -> dict[str, Carrier]:
    known: list[tuple[str, object, Carrier]] = [
        (GITHUB, config.filing.github_repo, _to_github),
        ("webhook", config.filing.webhook, _to_webhook),
        ("command", config.filing.command, _to_command),
    ]
    return {name: carrier for name, setting, carrier in known if setting}


def _people(config: Config) -> dict[str, Carrier]:
    return {destination_name(url): partial(_to_person, url) for url in config.notify.urls}


async def _to_github(desk: EffectContext, parcel: Parcel) -> DeliveryReceipt:
    from ops_console.destinations.github import GitHubIssues  # An idle service does without httpx.

    delivery = desk.world.require(Delivery, Delivery.id_of(parcel.id, GITHUB))

    def still_ours() -> bool:
        return desk.is_acting and desk.world.get(Delivery, delivery.id) == delivery

    async with GitHubIssues(desk.config.filing, desk.world.policy.filing.timeout) as tracker:
        return await tracker.file(_case(desk, parcel), still_ours)


async def _to_webhook(desk: EffectContext, parcel: Parcel) -> DeliveryReceipt:
    from ops_console.destinations.web import post_finding

    return await post_finding(
        desk.config.filing.webhook, _case(desk, parcel), desk.world.policy.filing.timeout
    )


async def _to_command(desk: EffectContext, parcel: Parcel) -> DeliveryReceipt:
    command, timeout = desk.config.filing.command, desk.world.policy.filing.timeout
    return await file_by_command(desk.home, command, _case(desk, parcel), timeout)


async def _to_person(url: str, desk: EffectContext, parcel: Parcel) -> DeliveryReceipt:
    title, body, mood = _notice(desk, parcel) if parcel.kind == "notice" else _report(desk, parcel)
    await notify(desk.home, url, title, body, mood, desk.world.policy.filing.timeout)
    return DeliveryReceipt()


def _notice(desk: EffectContext, parcel: Parcel) -> tuple[str, str, Mood]:
    is_late = desk.world.now - parcel.at > LATE
    remark = f"\nDelayed: this is from {format_ago(parcel.at, desk.world.now)}." if is_late else ""
    return parcel.title, parcel.body + remark, "success" if parcel.is_good_news else "warning"


def _report(desk: EffectContext, parcel: Parcel) -> tuple[str, str, Mood]:
    with Record.at(desk.home.database) as record:
        report = build_report(record, span_of(record.find(Night, parcel.about)), desk.world.now)
    return f"ops-console: {headline_of(report)}", body_of(report), "warning" if report.needs_you else "info"


def _case(desk: EffectContext, parcel: Parcel) -> FiledFinding:
    with Record.at(desk.home.database) as record:
        return filed_finding(record, parcel)


# One exchange at a time with each, so that a rate limit is on record before the next request.
floor: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


@asynccontextmanager
async def contacting(desk: EffectContext, destination: str) -> AsyncIterator[None]:
    """A routine contact enters the log only if it fails, or ends a run of failures."""
    try:
        yield
    except Undelivered as error:
        await desk.publish(DestinationFailed(destination=destination, error=str(error), wait=error.wait))
    else:
        if (known := desk.world.get(Destination, destination)) and known.is_open:
            await desk.publish(DestinationAnswered(destination=destination))
