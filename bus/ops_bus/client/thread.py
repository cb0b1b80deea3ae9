"""The thread on which a client's shipper runs."""

import asyncio
import selectors
import signal
import socket
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

from ops_bus.client.address import is_shared
from ops_bus.client.shipper import Shipper
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.outbox.folder import OutboxFolder
from ops_bus.subjects import Role, Sender
from ops_bus.warning import warn_once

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
            outbox = OutboxFolder(self._home).path
            warn_once(f"bus {outbox}", f"{trouble}. The work goes on, and events wait in {outbox}")
