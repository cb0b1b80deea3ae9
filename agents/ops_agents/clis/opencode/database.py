"""OpenCode's SQLite file, which holds all its sessions. Reading it never writes, nor makes OpenCode wait."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ops_agents.bounded import checked_json
from ops_agents.replies.fields import field


class MessageRow(NamedTuple):
    """A message. Rows sort in the order of their session."""

    created: float  # Milliseconds.
    id: str
    is_reply: bool
    record: bytes


class Database:
    """Reads sessions and messages as the JSON records that `OpenCodeTranscript` takes."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._query = connection.execute

    def sessions(self, since: float, *, subagents: bool) -> list[str]:
        """The ids of those that have changed `since`, the latest last."""
        query = "SELECT id, parent_id FROM session WHERE time_updated >= ? ORDER BY time_updated"
        return [id for id, parent in self._query(query, [since * 1000]) if subagents or not parent]

    def session(self, id: str) -> bytes | None:
        """Its record, if there is such a session."""
        query = "SELECT parent_id, directory, time_created, permission FROM session WHERE id = ?"
        if (row := self._query(query, [id]).fetchone()) is None:
            return None
        parent, directory, created, permission = row
        children = self._query("SELECT id FROM session WHERE parent_id = ? ORDER BY time_created", [id])
        session = {
            "id": id,
            "root": self._root_of(parent) if parent else id,
            "directory": directory,
            "created": created,
            "permission": _parsed(permission) or [],
            "children": [child for (child,) in children],
        }
        return _record(session=session)

    def messages(self, session: str, start: tuple[float, str]) -> Iterator[MessageRow]:
        """A session's messages, from the one that has this time of creation and this id."""
        query = (
            "SELECT time_created, id, data FROM message "
            "WHERE session_id = ? AND (time_created, id) >= (?, ?) ORDER BY time_created, id"
        )
        for created, id, data in self._query(query, [session, *start]):
            parts = self._query("SELECT data FROM part WHERE message_id = ? ORDER BY id", [id])
            info = _parsed(data)
            message = {"id": id, "info": info, "parts": [_parsed(part) for (part,) in parts]}
            yield MessageRow(created, id, field(info, "role") == "assistant", _record(message=message))

    def _root_of(self, id: str) -> str:
        query = (
            "WITH RECURSIVE line(id) AS (VALUES (?) UNION "
            "SELECT parent_id FROM session JOIN line USING (id) WHERE parent_id NOT NULL) SELECT id FROM line"
        )
        return str(self._query(query, [id]).fetchall()[-1][0])


@contextmanager
def opened(file: Path) -> Iterator[Database]:
    """One snapshot. Raises OSError if the file is missing, busy, damaged or another program's."""
    # OpenCode fails at its start if it meets a lock, and an ordinary reader holds one while it rebuilds the
    # index of the write-ahead log. With no such log, nobody is writing.
    has_log = Path(f"{file}-wal").exists()
    has_index = Path(f"{file}-shm").exists()  # A copy may lack it.
    mode = f"mode=ro&readonly_shm={has_index:d}" if has_log else "mode=ro&immutable=1"
    uri = f"{file.absolute().as_uri()}?{mode}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=1)) as connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        raise OSError(f"{file}: {error}") from error


def sessions_in(file: Path, since: float = 0, *, subagents: bool = False) -> list[Path]:
    """The addresses of a database's sessions, as DATABASE/SESSION. Empty for any other file."""
    with suppress(OSError, ValueError), opened(file) as database:
        return [file / id for id in database.sessions(since, subagents=subagents)]
    return []


def _parsed(text: str) -> object:
    """None for a damaged value, which the reader then skips."""
    with suppress(ValueError, TypeError, AttributeError):
        return json.loads(checked_json(text.encode()))
    return None


def _record(**fields: object) -> bytes:
    """A cut in JavaScript may leave half an emoji, which the reader's parser would refuse."""
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace")
