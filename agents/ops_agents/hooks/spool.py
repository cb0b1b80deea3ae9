"""The files through which hooks and the sidecar talk, so that neither ever waits for the other."""

# Importing pathlib would take longer than the rest of the hook.
# ruff: noqa: PTH103, PTH107, PTH110, PTH112, PTH123, PTH208

from __future__ import annotations

import fcntl
import os
import time

from ops_agents.atomic import PRIVATE, Draft
from ops_agents.hooks.quick_json import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

NOTES = "notes"  # One file for each hook call, until the sidecar or the wrapper has published it.
INBOXES = "inboxes"  # For each agent, its pending messages and its limit of nudges.
SESSIONS = "sessions"  # What a session's hooks remember between calls.
PROGRESS = "progress"  # How far the sidecar has come with a session.
DELIVERED = "delivered"  # A mark for each message that a hook has passed on.
CLAIMED = "claimed"  # A mark for each session that a wrapper follows.
RUN_IDS = "run-ids"  # For each id that was given to `ops-console run`, its agent.


class Spool:
    """Small JSON files and marks under a home's `hooks` folder, by kind and name."""

    def __init__(self, home: str | os.PathLike[str]) -> None:
        self._home = os.fspath(home)

    def folder(self, kind: str) -> str:
        """Makes a kind's folder private to the user, since notes hold text that is not masked yet."""
        folder = f"{self._home}/hooks/{kind}"
        if not os.path.isdir(folder):
            for each in (self._home, f"{self._home}/hooks", folder):
                os.makedirs(each, mode=0o700, exist_ok=True)
        return folder

    def path(self, kind: str, name: str) -> str:
        safe = "".join(each if each.isascii() and (each.isalnum() or each == "-") else "_" for each in name)
        return f"{self.folder(kind)}/{safe[:200]}"

    def names(self, kind: str) -> list[str]:
        return sorted(name for name in os.listdir(self.folder(kind)) if "." not in name)

    def read(self, kind: str, name: str) -> dict[str, Any]:
        """Empty if the file is missing or damaged."""
        try:
            with open(self.path(kind, name), "rb") as file:
                value = loads(file.read())
        except (OSError, ValueError):
            return {}
        return value if isinstance(value, dict) else {}

    def write(self, kind: str, name: str, value: object, *, durable: bool = False) -> None:
        """A `durable` file survives a power cut."""
        with Draft(self.path(kind, name), PRIVATE) as draft:
            draft.write(dumps(value))
            if durable:  # Before it replaces a file that was.
                draft.flush()
                _sync(draft.name)
        if durable:
            _sync(self.folder(kind))

    def remove(self, kind: str, name: str) -> None:
        os.remove(self.path(kind, name))

    def leave_note(self, note: object, *, durable: bool = False) -> None:
        self.write(NOTES, f"{time.time_ns():020}-{os.getpid()}", note, durable=durable)

    def mark(self, kind: str, name: str) -> bool:
        """True for the one caller that sets the mark."""
        try:
            open(self.path(kind, name), "x").close()
        except FileExistsError:
            return False
        return True

    def is_marked(self, kind: str, name: str) -> bool:
        return os.path.exists(self.path(kind, name))

    def locked(self, session: str) -> IO[str]:
        """Locks a session until the file is closed, so that the hooks of parallel calls take turns."""
        lock = open(self.path(SESSIONS, session) + ".lock", "w")  # noqa: SIM115
        fcntl.flock(lock, fcntl.LOCK_EX)
        return lock

    def forget(self, older_than: float) -> None:
        """Removes what is left of sessions that have been quiet for so many seconds."""
        for kind in (SESSIONS, PROGRESS, DELIVERED, CLAIMED, RUN_IDS):
            for entry in list(os.scandir(self.folder(kind))):
                try:
                    if time.time() - entry.stat().st_mtime > older_than:
                        os.remove(entry)
                except FileNotFoundError:  # A hook's draft, renamed since.
                    continue


def _sync(path: str) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError:  # Some file systems cannot sync a folder.
        pass
