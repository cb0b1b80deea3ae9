"""The service's effects: all that it does besides folding the log. `context` says how one works."""

import asyncio
import logging
import math
import sqlite3
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ops_agents import process
from ops_agents.legs.joining import new_run_id
from ops_bus.client.jetstream import serve_buckets
from ops_bus.client.link import LINK_ERRORS, close_link, is_shared, open_link
from ops_bus.client.retention import drop_overdue
from ops_bus.config.service import RecordTable
from ops_bus.events.labels import LabelGiven, LabellersRan
from ops_bus.events.tasks import PatternFound, SensorBid, SensorRan
from ops_bus.events.watch import PolicyApplied
from ops_bus.home import Home
from ops_bus.messages import Inbox
from ops_bus.subjects import Role, Sender, inbox_subject
from ops_console.backup.copies import create_backup
from ops_console.kernel.bookkeeping import Policy
from ops_console.queries.patterns import Pattern, patterns_before
from ops_console.queries.watch import clock_reading, policy_event, settled_now
from ops_console.rules.clock import ClockDoubt
from ops_console.rules.inbox import InboxMessage, inbox_of
from ops_console.rules.labels import NightlyLabelling
from ops_console.rules.schedules.sensors import WORKFLOW_REVIEW, Sensor, SensorRun, is_due
from ops_console.rules.tasks.editing import Proposal, room_for_proposals
from ops_console.search.index import Index
from ops_console.service.context import EffectContext
from ops_console.service.deliveries import deliver_parcels, ping_deadman, watch_issues
from ops_console.store import pruning
from ops_console.store.record import Record

T = TypeVar("T")

_READ_CLOCK_EVERY = 60
_LABELS_PER_WRITE = 500
_MAX_LABELS_BYTES = 2**30
_FIRST_PRUNING, _PRUNE_EVERY = 60, 3600  # Seconds.
_INDEX_EVERY, _INDEX_RETRY = 15, 600
_INDEX_BACKLOG = 0.15  # In large parts. A search does less than this in a blink, and a process costs more.

_log = logging.getLogger(__name__)


async def create_buckets(context: EffectContext) -> None:
    """Creates checkpoint buckets for agents on a shared bus, whose own credentials do not allow it."""
    while is_shared(context.config):
        with suppress(*LINK_ERRORS):
            link = await open_link(context.home, context.config, Sender(Role.SERVICE, "buckets"))
            try:
                await serve_buckets(link, context.config.bus.replicas)
                while not link.is_closed:
                    await asyncio.sleep(1)
            finally:
                await close_link(link)
        await asyncio.sleep(1)


async def run_labellers(context: EffectContext) -> None:
    """Runs the labellers once a night."""
    async for world in context.commits():
        if world.open(NightlyLabelling):
            events = await _labelling(context.home) if context.config.audit.nightly else [LabellersRan()]
            for start in range(0, len(events), _LABELS_PER_WRITE):
                await context.publish(*events[start : start + _LABELS_PER_WRITE])


async def _labelling(home: Home) -> list[LabelGiven | LabellersRan]:
    command = (sys.executable, "-P", "-m", "ops_console.labels.labelling", home.folder, home.config)
    result = await process.run(command, limit=_MAX_LABELS_BYTES)
    if result.error:
        return [LabellersRan(failures={"pass": result.error.rpartition("\n")[2]})]  # A traceback's last line.
    return msgspec.json.decode(result.output, type=list[LabelGiven | LabellersRan])


async def push_inboxes(context: EffectContext) -> None:
    """Pushes each agent's inbox when it changes, and again each tick while a message is pending."""
    pushed: dict[str, Inbox] = {}
    repeated_at = -math.inf
    async for world in context.commits():
        if is_repeat := world.watch - repeated_at >= world.policy.legs.tick / 2:
            repeated_at = world.watch
        agents = {message.agent for message in world.open(InboxMessage)}
        inboxes = {agent: inbox_of(world, agent) for agent in agents | pushed.keys()}
        for agent, inbox in inboxes.items():
            if is_repeat or inbox != pushed.get(agent):
                await context.push(inbox_subject(agent), inbox)
        pushed = {agent: inboxes[agent] for agent in agents}


async def restate_policy(context: EffectContext) -> None:
    """Publishes the policy again after a break in the stream, since services must agree on it."""
    async for world in context.commits():
        policy = world.get(Policy, "policy")
        if policy is None:
            await context.publish(policy_event(context.config))
        elif policy.state == "missed":
            await context.publish(PolicyApplied(policy=policy.settings))


async def prune_record(context: EffectContext) -> None:
    """Prunes this service's own record, after a backup. A standby does so too, so it waits for no lead."""
    await asyncio.sleep(_FIRST_PRUNING)  # Watching again comes first.
    while True:
        database, settings = context.home.database, context.config.record
        if await asyncio.to_thread(_ask, pruning.is_due, database, settings):
            await asyncio.to_thread(create_backup, context.home, "pruning")
            while transaction := await asyncio.to_thread(_ask, pruning.next_pruning, database, settings):
                await context.writer.write(transaction)
        await asyncio.sleep(_PRUNE_EVERY)


def _ask(query: Callable[[Record, RecordTable, float], T], database: Path, settings: RecordTable) -> T:
    with Record.at(database) as record:
        return query(record, settings, settled_now(record))


async def index_text(context: EffectContext) -> None:
    """Keeps the search index nearly current and free of text that is gone. A failure only slows a search."""
    home = context.home
    while True:
        await asyncio.sleep(_INDEX_EVERY)
        if await asyncio.to_thread(_tidy_index, home) >= _INDEX_BACKLOG:
            command = (sys.executable, "-P", "-m", "ops_console.search.index", home.folder, home.config)
            if error := (await process.run(command)).error:
                _log.warning("the search index is behind: %s", error)
                await asyncio.sleep(_INDEX_RETRY)


def _tidy_index(home: Home) -> float:
    """Returns its backlog."""
    with Record.at(home.database) as record:
        index = Index(home, record)
    index.tidy()
    return index.backlog


async def compare_clock(context: EffectContext) -> None:
    """Tells the rules while the bus's clock is behind their calendar, and when it no longer is."""
    read_at = -math.inf
    async for world in context.commits():
        is_behind, is_known = world.clock.is_behind, bool(world.open(ClockDoubt))
        if is_behind != is_known or (is_behind and world.watch - read_at > _READ_CLOCK_EVERY):
            read_at = world.watch
            with Record.at(context.home.database) as record:
                reading = clock_reading(record)
            await context.publish(reading)


async def unblock_retention(context: EffectContext) -> None:
    """Drops the stream's messages that a wrong clock has dated too far ahead to expire."""
    while True:
        await asyncio.sleep(_FIRST_PRUNING)
        if context.is_acting and context.link:
            with suppress(*LINK_ERRORS):
                await drop_overdue(context.link)
                await asyncio.sleep(_PRUNE_EVERY)


async def review_workflow(context: EffectContext) -> None:
    """Runs the built-in sensor. It reads the record, so the service runs it rather than a sidecar."""
    async for world in context.commits():
        if is_due(world, world.get(Sensor, WORKFLOW_REVIEW)):
            bid = SensorBid(sensor=WORKFLOW_REVIEW, bid=new_run_id())
            await context.publish(bid)
            if world.get(SensorRun, bid.bid):
                await _review(context, bid.bid)


async def _review(context: EffectContext, bid: str) -> None:
    began = time.monotonic()
    try:
        patterns = await asyncio.to_thread(_unproposed, context.home.database, context.world.now)
    except sqlite3.Error as error:
        await context.publish(SensorRan(bid=bid, error=f"cannot read the record: {error}"))
        return
    found = [
        PatternFound(pattern=each.id, title=each.title, count=each.occurrences, examples=each.examples)
        for each in patterns[: room_for_proposals(context.world)]
    ]
    await context.publish(*found, SensorRan(bid=bid, seconds=time.monotonic() - began, tasks=len(found)))


def _unproposed(database: Path, now: float) -> list[Pattern]:
    with Record.at(database) as record:
        return [pattern for pattern in patterns_before(record, now) if not record.get(Proposal, pattern.id)]


# By the names under which `status` and the log report one that fails.
EFFECTS: dict[str, Callable[[EffectContext], Awaitable[None]]] = {
    "buckets": create_buckets,
    "clock": compare_clock,
    "closed_issues": watch_issues,
    "deadman": ping_deadman,
    "deliveries": deliver_parcels,
    "labellers": run_labellers,
    "mail": push_inboxes,
    "policy": restate_policy,
    "retention": prune_record,
    "search_index": index_text,
    "stream_retention": unblock_retention,
    "workflow_review": review_workflow,
}
