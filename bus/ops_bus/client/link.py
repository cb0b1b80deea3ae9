"""Opening and closing a connection to the bus, and saying why one failed.

nats-py's patient defaults are replaced by ones that fail fast.
"""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import nats.aio.client
import nats.errors

from ops_bus.client.address import bus_url, is_shared, sign_in
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.server.local import LocalServer
from ops_bus.subjects import Sender

Link = nats.aio.client.Client
Callback = Callable[[], Awaitable[None]]

LINK_ERRORS = (nats.errors.Error, OSError)  # TimeoutError and TLS errors are kinds of OSError.

_OPTIONS: dict[str, Any] = {
    "connect_timeout": 2,
    "ping_interval": 2,  # A frozen server is noticed within three of these.
    "pending_size": 0,  # A publish while cut off fails, where it would otherwise arrive much later.
    "allow_reconnect": False,
    "max_reconnect_attempts": 1,  # 0 would mean for ever.
    "reconnect_time_wait": 0,
    "dont_randomize": True,
}
_FOR_EVER = {"allow_reconnect": True, "max_reconnect_attempts": -1, "reconnect_time_wait": 0.25}

_log = logging.getLogger(__name__)

# The way nats-py starts TLS makes asyncio print this, on the agent's stderr, at each harmless close.
logging.getLogger("asyncio").addFilter(lambda record: "true from eof_received()" not in str(record.msg))


class BusDown(ConnectionError):
    """The bus cannot be reached, or did not take a message. The text says why, and holds no secret."""


async def open_link(
    home: Home,
    config: Config,
    sender: Sender,
    *,
    on_reconnect: Callback | None = None,
    reconnect: bool = True,
) -> Link:
    """Connect, or raise BusDown.

    Even a link that reconnects is closed for good by an error from the server: watch `is_closed`.
    """
    url = bus_url(home, config)
    if url is None or not (is_shared(config) or LocalServer(home).pid):
        raise BusDown(f"no bus is running for {home.folder}; start it with `ops-console up`")
    try:
        options = {"name": f"{sender.role}.{sender.name}", "inbox_prefix": sender.reply_prefix}
        link = await _connect(url.split(","), reconnected_cb=on_reconnect, **options, **sign_in(home, config))
    except Exception as error:  # A bad URL, key or certificate fails in many ways.
        advice = f"check [bus] in {home.config}" if is_shared(config) else "see `ops-console doctor`"
        raise BusDown(f"cannot reach the bus at {url} ({cause_of(error)}); {advice}") from None
    if reconnect:
        link.options.update(_FOR_EVER)
    return link


async def close_link(link: Link) -> None:
    """Close within a bounded time, even if the server is frozen."""
    with suppress(*LINK_ERRORS):
        async with asyncio.timeout(0.5):
            await link.close()


def cause_of(error: BaseException) -> str:
    return str(error).removeprefix("nats: ").strip("'") or "no answer"


def heed_cancellation() -> None:
    """nats-py swallows a cancellation here and there, so a loop must look for itself."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


def explain(link: Link, error: Exception) -> str:
    """Why a request over this link failed, in words for a person."""
    if isinstance(error, nats.errors.NoRespondersError):
        return "it has no stream yet, or is electing a leader; `ops-console up` creates the stream"
    if isinstance(error, TimeoutError) and link.last_error:  # A denied publish shows only as a timeout.
        return cause_of(link.last_error)
    return cause_of(error)


def denies(error: Exception, subject: str) -> bool:
    """Whether the server refused this very subject. nats-py passes its words on in lower case."""
    return f'permissions violation for publish to "{subject.lower()}"' in str(error)


async def _connect(servers: list[str], **options: Any) -> Link:
    # nats-py moves on from a server that refuses, but not from one that accepts and then says nothing.
    random.SystemRandom().shuffle(servers)  # The agent may have seeded the shared generator.
    for turn in range(1, len(servers)):
        with suppress(TimeoutError):
            return await _attempt(servers[turn:] + servers[:turn], options)
    return await _attempt(servers, options)


async def _attempt(servers: list[str], options: dict[str, Any]) -> Link:
    link = Link()
    latest: Exception | None = None

    async def note(error: Exception) -> None:
        nonlocal latest
        latest = error
        _log.debug("bus: %s", cause_of(error))

    try:
        await link.connect(servers, error_cb=note, **_OPTIONS, **options)
    except BaseException as error:
        with suppress(Exception):  # Its socket may be half made.
            await close_link(link)
        if isinstance(error, nats.errors.NoServersError) and latest:
            raise latest from None
        raise
    return link
