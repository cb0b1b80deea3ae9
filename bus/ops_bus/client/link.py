"""Finds the bus, signs in, and says why a connection failed.

Secrets are split from the URL here, so no message can show them.
"""

import asyncio
import logging
import os
import random
import re
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nats.aio.client
import nats.errors
from nats.aio.client import RawCredentials
from nats.js.errors import APIError

from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.server import LocalServer
from ops_bus.subjects import Sender


class Link(nats.aio.client.Client):
    """A connection whose `max_payload` is its account's, which the server names only after the sign-in."""

    async def _process_info(self, info: dict[str, Any], initial_connection: bool = False) -> None:
        self._max_payload = info.get("max_payload", self._max_payload)
        await super()._process_info(info, initial_connection)


LINK_ERRORS = (nats.errors.Error, OSError)  # TimeoutError and TLS errors are kinds of OSError.

# nats-py's patient defaults are replaced by ones that fail fast.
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


class BusDown(ConnectionError):
    """The bus cannot be reached, or did not take a message. The text says why, and holds no secret."""


# The way nats-py starts TLS makes asyncio print this, on the agent's stderr, at each harmless close.
logging.getLogger("asyncio").addFilter(lambda record: "true from eof_received()" not in str(record.msg))


async def open_link(
    home: Home,
    config: Config,
    sender: Sender,
    *,
    on_reconnect: Callable[[], Awaitable[None]] | None = None,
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
        link = await _connect(url.split(","), reconnected_cb=on_reconnect, **options | _sign_in(home, config))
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
    if isinstance(error, APIError):
        return error.description or "JetStream is off, or is electing a leader"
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
        await link.flush(_OPTIONS["connect_timeout"])  # The account's limits arrive before this returns.
    except BaseException as error:
        with suppress(Exception):  # Its socket may be half made.
            await close_link(link)
        if isinstance(error, nats.errors.NoServersError) and latest:
            raise latest from None
        raise
    return link


def is_shared(config: Config) -> bool:
    """False if the bus is the local server, which the service must keep alive."""
    return bool(_servers(config))


def bus_url(home: Home, config: Config) -> str | None:
    """The servers, safe to show. None if the local server has never run."""
    if is_shared(config):
        return ",".join(url for url, _ in _servers(config))
    endpoint = LocalServer(home).endpoint()
    return endpoint.url if endpoint else None


def _sign_in(home: Home, config: Config) -> dict[str, Any]:
    """Credentials as nats-py takes them. Raises OSError or ValueError for a file that cannot be used."""
    if not is_shared(config):
        endpoint = LocalServer(home).endpoint()
        return {"token": endpoint and endpoint.token}
    given: dict[str, Any] = _in_urls(config) | _settings(config, "token", "user", "password", "creds")
    if creds := given.pop("creds", ""):
        given["user_credentials"] = _credentials(_file(home, "creds", creds))
    return {**given, "tls": _tls(home, config)}


def _servers(config: Config) -> list[tuple[str, str]]:
    """Each shared server's URL without its secret, and that secret: what stood before the `@`."""
    servers = []
    for url in re.split(r",\s*(?=\w+://)", (config.bus.url or os.environ.get("NATS_URL", "")).strip()):
        # Not `urlsplit`: it would take part of an unescaped password for the host, and show it.
        scheme, rest = url.split("://", 1) if "://" in url else ("nats", url)
        secret, _, hosts = rest.rpartition("@")
        servers += [(f"{scheme.lower()}://{host}", secret) for host in re.findall(r"[^,\s]+", hosts)]
    return servers


def _settings(config: Config, *names: str) -> dict[str, str]:
    """Those of these [bus] settings that are given. The environment overrides the file."""
    values = {name: os.environ.get(f"NATS_{name.upper()}") or getattr(config.bus, name) for name in names}
    return {name: value for name, value in values.items() if value}


def _in_urls(config: Config) -> dict[str, str]:
    secret = next((secret for _, secret in _servers(config) if secret), "")
    user, has_password, password = map(unquote, secret.partition(":"))
    if has_password:
        return {"user": user, "password": password}
    return {"token": user} if user else {}


def _credentials(path: Path) -> RawCredentials:
    text = path.read_text(encoding="utf-8")
    # Without both, nats-py would spin for ever.
    if "BEGIN NATS USER JWT" not in text or "BEGIN USER NKEY SEED" not in text:
        raise ValueError(f"bus.creds: {path} does not hold a NATS user's JWT and seed")
    return RawCredentials(text)


def _tls(home: Home, config: Config) -> ssl.SSLContext | None:
    files = {name: _file(home, name, path) for name, path in _settings(config, "ca", "cert", "key").items()}
    if not files:
        return None
    context = ssl.create_default_context(cafile=files.get("ca"))
    if "cert" in files:
        context.load_cert_chain(files["cert"], files.get("key"), password="")  # Never prompt.
    return context


def _file(home: Home, setting: str, written: str) -> Path:
    path = home.config.parent / Path(written).expanduser()
    if not path.is_file():
        raise ValueError(f"bus.{setting}: there is no file {path}")
    return path
