import asyncio

from ops_bus.subjects import STREAM, Role, Sender
from ops_console.service.folding import LogReader
from ops_console.store.transaction import StreamMark
from tests.support.bus import linked

SUBJECT = Sender(Role.AGENT, "scout").log_subject


async def test_messages_that_have_arrived_and_are_not_taken_are_backlog(home, server):
    async with linked(home) as link:
        await (reader := LogReader(link, StreamMark(), on_break=None)).open()
        await reader.pull()
        for _ in range(3):  # Each is sent on at once, so the server knows of none behind it.
            await link.jetstream().publish(SUBJECT, b"", stream=STREAM)
        while len(reader._arrived) < 3:
            await asyncio.sleep(0.01)
        assert [await reader.take() and reader.backlog for _ in range(3)] == [2, 1, 0]
