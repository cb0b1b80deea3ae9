"""Checkpoints: what one leg leaves for the next, in the home or, with no shared disk, on the bus.

They are never masked or trimmed, so they stay off the log. They are msgpack: they may cross a shared bus, and
unlike a pickle can carry no code.
"""

# mypy: disable-error-code="attr-defined, no-untyped-call"

import asyncio
import contextlib
import dataclasses
import datetime
import os
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from enum import Enum
from functools import reduce
from hashlib import blake2b
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, TypeVar
from uuid import UUID

import msgpack
import msgspec

from ops_agents.atomic import PRIVATE, Draft, write_atomically
from ops_bus import disk
from ops_bus.client.jetstream import get_object, put_object
from ops_bus.client.link import LINK_ERRORS, Link, close_link, open_link
from ops_bus.config.schema import Config
from ops_bus.formatting import DAY
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender, name_from
from ops_bus.warning import warn_once

MAX_CHECKPOINT_BYTES = 256 * 1024 * 1024
KEPT_DAYS = 7
_BUS_SECONDS = 60
_EXTENSION = 1  # Our code among msgpack's extension types.

T = TypeVar("T")

# Each type's name in a checkpoint, how it is taken apart, and how it is rebuilt. Subclasses come first.
_VALUES: dict[str, tuple[type, Callable[[Any], object], Callable[[Any], object]]] = {
    "tuple": (tuple, list, tuple),
    "set": (set, list, set),
    "frozenset": (frozenset, list, frozenset),
    "deque": (deque, lambda queue: [list(queue), queue.maxlen], lambda parts: deque(*parts)),
    "int": (int, hex, lambda text: int(text, 16)),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "timedelta": (datetime.timedelta, datetime.timedelta.total_seconds, lambda s: datetime.timedelta(0, s)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "path": (Path, str, Path),
    "namespace": (SimpleNamespace, vars, lambda fields: SimpleNamespace(**fields)),
}
# Subclasses that come back as their base.
_PLAIN: dict[type, Callable[[Any], object]] = {Mapping: dict, list: list, str: str.__str__, float: float}


class CheckpointError(RuntimeError):
    """A checkpoint could not be saved or loaded."""


def pack(value: object) -> bytes:
    try:
        return _packed(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise CheckpointError(f"the checkpoint cannot be saved: {error}") from error


def unpack(data: bytes) -> Any:
    try:
        return _unpacked(data)
    except (TypeError, ValueError, LookupError, RecursionError) as error:
        raise CheckpointError(f"the checkpoint cannot be read: {error}") from error


def _packed(value: object) -> bytes:
    return bytes(msgpack.packb(value, default=_take_apart, strict_types=True, unicode_errors="surrogatepass"))


def _unpacked(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_rebuild, strict_map_key=False, unicode_errors="surrogatepass")


def _take_apart(value: Any) -> object:
    name = f"{type(value).__module__}:{type(value).__qualname__}"
    if hasattr(value, "model_dump"):  # As its SDK would send it, in case the class cannot be found again.
        return _extension(name, value.model_dump(by_alias=True, exclude_unset=True, warnings=False))
    if isinstance(value, Enum):
        return _extension(name, value.value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _extension(
            name, {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        )
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _extension(name, value._asdict())
    for known, (kind, take_apart, _) in _VALUES.items():
        if isinstance(value, kind):
            return _extension(known, take_apart(value))
    for kind, plain in _PLAIN.items():
        if isinstance(value, kind):
            return plain(value)
    raise TypeError(f"it holds a {type(value).__qualname__}; keep to data, dataclasses and SDK objects")


def _extension(name: str, parts: object) -> object:
    return msgpack.ExtType(_EXTENSION, _packed([name, parts]))


def _rebuild(_code: int, data: bytes) -> object:
    name, parts = _unpacked(data)
    if name in _VALUES:
        return _VALUES[name][2](parts)
    kind = _imported_class(name)
    try:
        return _instance(kind, parts) if kind else parts
    except (TypeError, ValueError):  # SDKs accept replies that their own classes would not validate.
        return parts


def _imported_class(name: str) -> type | None:
    """Nothing is imported on a checkpoint's word."""
    module, _, path = name.partition(":")
    found: object = reduce(
        lambda owner, part: getattr(owner, part, None), path.split("."), sys.modules.get(module)
    )
    return found if isinstance(found, type) else None


def _instance(kind: type, parts: Any) -> object:
    if hasattr(kind, "model_validate"):
        # Anthropic's and OpenAI's classes build their nested objects without validation, as for a response.
        lenient = kind.__module__.partition(".")[0] in ("anthropic", "openai")
        return kind.model_construct(**parts) if lenient else kind.model_validate(parts)
    if issubclass(kind, Enum):
        return kind(parts)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return kind(**parts)
    if dataclasses.is_dataclass(kind):
        instance = object.__new__(kind)
        for field, value in dict(parts).items():
            object.__setattr__(instance, field, value)
        return instance
    return parts


class Storage:
    """Saves and loads one agent's checkpoints."""

    def __init__(self, home: Home, config: Config, agent: str) -> None:
        self._home = home
        self._config = config
        self._agent = agent

    def save(self, checkpoint: object, owner: str, *, travels: bool) -> str:
        """Returns its name. `owner` keeps equal checkpoints apart. One that `travels` goes on the bus too."""
        data = pack([owner, checkpoint])
        if len(data) > MAX_CHECKPOINT_BYTES:
            raise CheckpointError(
                f"the checkpoint takes {len(data):,} bytes; the limit is {MAX_CHECKPOINT_BYTES:,}"
            )
        self.put(name := _name_of(data), data, travels=travels)
        return name

    def load(self, name: str) -> Any:
        data = self.get(name)
        if _name_of(data) != name:
            raise CheckpointError(f"checkpoint {name} is damaged")
        _owner, checkpoint = unpack(data)
        return checkpoint

    def put(self, name: str, data: bytes, *, travels: bool) -> None:
        """Either place will do, so that neither a full disk nor a missing bus ends the run alone."""
        disk_error = None
        try:
            self._sweep()
            self._write(self._path(name), data)
        except OSError as error:
            disk_error = error
            self.discard(name)
        if not travels and not disk_error:
            return
        try:
            self._on_bus(lambda link: put_object(link, self._agent, name, data))
        except LINK_ERRORS as error:
            if disk_error:
                raise CheckpointError(
                    f"neither the disk ({disk_error}) nor the bus ({error}) took it"
                ) from error
            warn_once("checkpoint", f"the checkpoint is on this disk only: {error}")

    def get(self, name: str) -> bytes:
        with contextlib.suppress(OSError):
            return self._path(name).read_bytes()
        try:
            return self._on_bus(lambda link: get_object(link, self._agent, name))
        except (KeyError, *LINK_ERRORS) as error:
            cause = "nor on the bus" if isinstance(error, KeyError) else f"and the bus failed: {error}"
            raise CheckpointError(f"checkpoint {name} is not in {self._home.folder}, {cause}") from error

    def discard(self, name: str) -> None:
        with contextlib.suppress(OSError):
            self._path(name).unlink()

    def open_log(self, run: str) -> IO[bytes]:
        """Where a detached successor's output goes."""
        try:
            (log := self._path(f"{name_from(run)}.log")).touch(mode=PRIVATE)
            return log.open("ab")
        except OSError:
            return Path(os.devnull).open("ab")

    def _folder(self) -> Path:
        return self._home.subfolder("handoffs")

    def _path(self, name: str) -> Path:
        return self._folder() / f"{self._agent}.{name}"

    def _write(self, path: Path, data: bytes) -> None:
        """Synced, since the record is about to say that the run was handed off."""
        with Draft(path, PRIVATE) as file:
            file.write(data)
            file.flush()
            disk.sync(file.fileno())
        disk.sync_name(path)

    def _sweep(self) -> None:
        """Ages are counted in days with a handoff, so a clock that jumps by a year adds one day."""
        ledger, today = self._home.folder / "handoffs.ages", int(time.time() // DAY)
        try:
            day, ages = msgspec.json.decode(ledger.read_bytes(), type=tuple[int, dict[str, int]])
        except (OSError, ValueError):
            day, ages = 0, {}
        if day == today:
            return
        aged = {}
        for path in self._folder().iterdir():
            with contextlib.suppress(OSError):  # Another leg may be sweeping too.
                version = f"{path.name} {path.stat().st_mtime_ns}"  # A log that has grown is new again.
                aged[version] = ages.get(version, 0) + 1
                if aged[version] > KEPT_DAYS:
                    path.unlink()
        with contextlib.suppress(OSError):
            write_atomically(ledger, msgspec.json.encode((today, aged)))

    def _on_bus(self, act: Callable[[Link], Awaitable[T]]) -> T:
        async def connected() -> T:
            link = await open_link(self._home, self._config, Sender(Role.AGENT, self._agent))
            try:
                return await asyncio.wait_for(act(link), _BUS_SECONDS)
            finally:
                await close_link(link)

        with ThreadPoolExecutor(1) as thread:  # The caller's thread may be running an event loop.
            return thread.submit(asyncio.run, connected()).result()


def _name_of(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()
