"""The least that a service could do: it decodes, validates and stores each event, and applies no rule."""

import asyncio
import sqlite3
import sys
from pathlib import Path

from ops_bus.events import codec
from ops_bus.home import Home
from ops_console.service.folding import LogReader
from ops_console.store.transaction import StreamMark
from tests.support.bus import linked

_TABLE = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE events (subject, run, body)"


async def copy_stream(home):
    database = sqlite3.connect(home.database)
    database.executescript(_TABLE)
    async with linked(home) as link:
        await (reader := LogReader(link, StreamMark(), on_break=None)).open()
        print("ready", flush=True)
        while True:
            await reader.wait(10)
            rows = []
            while message := await reader.take():
                bodies = codec.decode_batch(message.payload).events
                rows += [(message.subject, codec.decode(body).run, bytes(body)) for body in bodies]
            with database:
                database.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)


if __name__ == "__main__":
    asyncio.run(copy_stream(Home.at(Path(sys.argv[1]))))
