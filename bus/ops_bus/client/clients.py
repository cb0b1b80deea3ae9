"""The producer's side of the bus. All waiting for the network happens on a background thread."""

import asyncio
import atexit
import os
import selectors
import signal
import socket
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, Self, TypeVar

from ops_bus.client.link import is_shared
from ops_bus.client.shipper import Shipper, encode_checked
from ops_bus.config.file import config_or_defaults
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.messages import Message
from ops_bus.outbox import Receipt, post
from ops_bus.outbox_folder import OutboxFolder
from ops_bus.subjects import Role, Sender, checked_name
from ops_bus.warning import warn_once

CLOSE_WITHIN = 2.0

T = TypeVar("T")


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        # Unlike epoll, poll keeps no state in the kernel that a forked child could disturb.
        super().__init__(selectors.PollSelector())

    async def getaddrinfo(self, *args: Any, **options: Any) -> Any:
        """Not in a thread pool, which Python waits for at exit and refuses to use after it."""
        return socket.getaddrinfo(*args, **options)


class ShipperThread:
    """Runs a Shipper in the background, and disturbs neither the program's signals, forks nor exit."""

    def __init__(self, home: Home, config: Config, sender: Sender) -> None:
        self._home, self._sender = home, sender
        self._loop = _Loop()
        self._stopping = asyncio.Event()
        self.shipper = Shipper(home, config, sender, self._loop, self._warn)
        if sender.role is Role.AGENT:
            self.shipper.inbox(sender.name)
        if is_shared(config):  # Such a host may have no sidecar to do it.
            self._loop.call_soon(OutboxFolder(home).tidy)
        self._thread = threading.Thread(target=self._run, name="ops-bus", daemon=True)
        self._thread.start()

    def wait_for(self, work: Coroutine[None, None, T], timeout: float) -> T | None:
        """Run `work` on the thread. None if it takes too long, or the thread has stopped."""
        if self._stopping.is_set() or not self._thread.is_alive():
            work.close()
            return None
        with suppress(TimeoutError, CancelledError):
            return asyncio.run_coroutine_threadsafe(work, self._loop).result(timeout + 0.5)
        return None

    def stop(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(1)

    def _run(self) -> None:
        # Where a program has restored the default for SIGPIPE, a dead server would otherwise kill it.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            shipping = tasks.create_task(self.shipper.run())
            await self._stopping.wait()
            shipping.cancel()

    def _warn(self, trouble: str) -> None:
        if self._sender.role is Role.AGENT:  # The console's own screens and commands say it their way.
            folder = self._home.folder
            where = "memory" if self.shipper.at_risk else folder
            warn_once(f"bus {folder}", f"{trouble}. The work goes on, and events wait in {where}")


class Client:
    """Publishes and asks as one sender. Safe to share between threads, and to use in a forked child."""

    def __init__(self, sender: Sender, home: Home, config: Config | None = None) -> None:
        checked_name(sender.name)
        self.sender, self.home = sender, home
        self.config = config or config_or_defaults(home.config)
        self._starting = threading.Lock()
        self._is_closed = False
        self._thread: ShipperThread | None = None
        _open_clients.add(self)
        self._started_thread()

    @property
    def connected(self) -> bool:
        """Whether it has a connection to the bus."""
        return self._shipper.link is not None

    @property
    def trouble(self) -> str:
        """Why the bus is not taking events, with the remedy; empty if it is."""
        return self._shipper.trouble

    @property
    def at_risk(self) -> bool:
        """Whether some event found no place on disk, and is lost unless a flush succeeds."""
        return self._shipper.at_risk

    def publish(self, event: Event, *, agent: str | None = None) -> Receipt:
        """Write the event to the outbox. Raises BadEvent, and nothing for trouble with the bus or disk.

        With `agent` it is sent in that agent's name, if the bus's credentials allow.
        """
        sender = self._sender_for(agent)
        if not self._is_closed:
            return self._shipper.publish(sender, event)
        body = encode_checked(sender, event)  # As from an exit handler.
        return post(self.home, sender, body, durable=event.is_durable)

    def beat(self, event: Event, *, agent: str | None = None) -> None:
        """Send a sign of life now, or not at all."""
        self._shipper.beat(self._sender_for(agent), event)

    def inbox(self) -> tuple[Message, ...]:
        """The pending messages that the service last reported."""
        return self._shipper.inbox(self.sender.name) if self.sender.role is Role.AGENT else ()

    def ask(self, topic: str, timeout: float = 2.0, **args: Any) -> Any | None:
        """A service's answer, or None if none came. Raises QuestionRefused."""
        thread = self._started_thread()
        return thread.wait_for(thread.shipper.ask(self.sender, topic, args, timeout), timeout)

    def flush(self, timeout: float = CLOSE_WITHIN) -> bool:
        """Whether the bus has stored all that was published. With no bus to reach, False at once."""
        thread = self._started_thread()
        return bool(thread.wait_for(thread.shipper.flush(timeout), timeout))

    def close(self, timeout: float = CLOSE_WITHIN) -> None:
        """Flush for at most `timeout` seconds, and leave the rest to the sidecar."""
        self._is_closed = True
        if self._thread:
            self.flush(timeout)
            self._thread.stop()
        _open_clients.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _sender_for(self, agent: str | None) -> Sender:
        return self.sender if agent is None else Sender(Role.AGENT, checked_name(agent))

    @property
    def _shipper(self) -> Shipper:
        return self._started_thread().shipper

    def _started_thread(self) -> ShipperThread:
        """A forked child has no thread until it first needs one."""
        if self._thread is None:
            with self._starting:
                self._thread = self._thread or ShipperThread(self.home, self.config, self.sender)
        return self._thread

    def _after_fork(self) -> None:
        """The parent keeps its files, socket and thread; the child makes its own if it needs them."""
        if self._thread:
            _inherited.append(self._thread)
            for outbox in self._thread.shipper.outboxes.values():
                outbox.abandon()
        self._thread, self._starting = None, threading.Lock()


class AsyncClient:
    """A Client for asyncio. Its own thread goes on shipping while the caller's loop is blocked."""

    def __init__(self, client: Client) -> None:
        self._client = client

    @property
    def connected(self) -> bool:
        return self._client.connected

    async def publish(self, event: Event) -> Receipt:
        return self._client.publish(event)

    async def beat(self, event: Event) -> None:
        self._client.beat(event)

    def inbox(self) -> tuple[Message, ...]:
        return self._client.inbox()

    async def ask(self, topic: str, timeout: float = 2.0, **args: Any) -> Any | None:
        return await asyncio.to_thread(self._client.ask, topic, timeout, **args)

    async def flush(self, timeout: float = CLOSE_WITHIN) -> bool:
        return await asyncio.to_thread(self._client.flush, timeout)

    async def close(self, timeout: float = CLOSE_WITHIN) -> None:
        await asyncio.to_thread(self._client.close, timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


_open_clients: set[Client] = set()
_inherited: list[ShipperThread] = []  # Never collected: closing their sockets would speak for the parent.


@atexit.register
def _close_all() -> None:
    for client in _open_clients.copy():
        client.close()


def _after_fork() -> None:
    for client in _open_clients:
        client._after_fork()


os.register_at_fork(after_in_child=_after_fork)
