"""What a sidecar's shipper does for all the outboxes of its home. None of it goes by the wall clock."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from ops_bus.frames import FileName, unframe
from ops_bus.home import Home
from ops_bus.outbox_folder import KEEP_SHIPPED, OutboxFolder
from ops_bus.reserve import Reserve
from ops_bus.subjects import Sender

IsFolded = Callable[[Sender, str, int], Awaitable[bool | None]]  # None: no service answers.

RESERVE_EVERY = 1.0
SHIPPED_EVERY = 30.0


async def tend_reserve(home: Home) -> None:
    """Keep room set aside, and move what a full disk sent there to the outbox once that takes it."""
    reserve, folder = Reserve(home), OutboxFolder(home)

    def tend() -> None:
        reserve.empty_into(folder)
        reserve.set_aside()

    while True:
        await asyncio.to_thread(tend)
        await asyncio.sleep(RESERVE_EVERY)


async def expire_shipped(home: Home, is_folded: IsFolded) -> None:
    """Remove a shipped file once a service has its events. The server's word is not enough.

    A power cut takes what the server has not synced, and a clock that jumps ahead makes it drop everything.
    """
    folder = OutboxFolder(home)
    first_seen: dict[Path, float] = {}
    while True:
        await asyncio.to_thread(folder.tidy)
        now = time.monotonic()
        first_seen = {path: first_seen.get(path, now) for path in await asyncio.to_thread(folder.spent)}
        unanswered: set[Sender] = set()
        for path in sorted(path for path, seen in first_seen.items() if now - seen >= KEEP_SHIPPED):
            if (name := FileName.parse(path.name)) is None or name.sender in unanswered:
                continue
            with suppress(OSError):
                places = [place for place, _ in unframe(path.read_bytes())]
                ends = {*places[:1], *places[-1:]}
                answers = [await is_folded(name.sender, name.source, place) for place in ends]
                if None in answers:
                    unanswered.add(name.sender)
                    continue
                del first_seen[path]
                if all(answers):
                    path.unlink()
                else:
                    folder.send_again(path)
        await asyncio.sleep(SHIPPED_EVERY)
