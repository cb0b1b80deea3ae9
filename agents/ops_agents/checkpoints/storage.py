"""Keeps checkpoints in the home, and in the bus's object store for a successor with no shared disk."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b
from pathlib import Path
from typing import IO, Any, TypeVar

from ops_agents.checkpoints.packing import CheckpointError, pack, unpack
from ops_bus.client.buckets import get_object, put_object
from ops_bus.client.link import LINK_ERRORS, Link, close_link, open_link
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender, name_from
from ops_bus.warning import warn_once

MAX_CHECKPOINT_BYTES = 256 * 1024 * 1024
KEPT_SECONDS = 7 * 86400
_BUS_SECONDS = 60

T = TypeVar("T")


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
            self._path(name).write_bytes(data)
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
            return self._path(f"{name_from(run)}.log").open("ab")
        except OSError:
            return Path(os.devnull).open("ab")

    def _folder(self) -> Path:
        return self._home.subfolder("handoffs")

    def _path(self, name: str) -> Path:
        return self._folder() / f"{self._agent}.{name}"

    def _sweep(self) -> None:
        oldest = time.time() - KEPT_SECONDS
        for path in self._folder().iterdir():
            with contextlib.suppress(OSError):  # Another leg may be sweeping too.
                if path.stat().st_mtime < oldest:
                    path.unlink()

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
