"""The token that leads a successor to its run and its checkpoint, and starting that successor."""

import base64
import os
import shlex
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import Annotated

import msgspec

from ops_agents.checkpoints import CheckpointError, Storage
from ops_agents.legs import joining
from ops_agents.legs.endings import CHECKS, HANDED_OFF, Notes
from ops_bus.events.base import Count, Id, Name

Command = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Start = Command | Callable[[str], object]


class HandoffError(RuntimeError):
    """The successor could not be started. The run has failed."""


class Token(msgspec.Struct, frozen=True):
    """What a successor needs to resume a run. It travels as a short text."""

    agent: Name
    scope: str
    run: Id
    leg: Annotated[int, msgspec.Meta(ge=2, le=1_000_000)]
    checkpoint: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")]
    silence: tuple[Count, Count]  # Empty replies in a row, and nudges.
    taken: list[str]  # Messages that were delivered, but may still be listed in the inbox.

    def is_for(self, agent: str, scope: str) -> bool:
        return (self.agent, self.scope) == (agent, scope)

    def text(self) -> str:
        return base64.urlsafe_b64encode(msgspec.msgpack.encode(self)).decode().rstrip("=")

    @classmethod
    def parse(cls, text: str) -> "Token":
        try:
            return msgspec.msgpack.decode(base64.urlsafe_b64decode(text.strip() + "=="), type=cls)
        except (ValueError, TypeError, RecursionError, msgspec.DecodeError):
            raise CheckpointError(f"{text[:40]!r} is not a token from a handoff") from None


def start_successor(start: Start | None, token: Token, notes: Notes, storage: Storage) -> object:
    """Returns what a callable `start` returned."""
    if start is None:
        if not notes.leave(HANDED_OFF, token.text()):
            raise ValueError("pass start=, or run the agent under `ops-console run`")
        return None
    notes.leave(HANDED_OFF)
    if notes.read(CHECKS) is not None:
        raise ValueError("its work would escape the run's check: leave out start=, and the wrapper starts it")
    if callable(start):
        return start(token.text())
    if not (words := _words(start)):
        raise ValueError("start= is an empty command line")
    # It shares no session, pipe, identity or deadline with this process, and so does not end with it.
    with storage.open_log(token.run) as output:
        successor = subprocess.Popen(
            words,
            env=joining.detached() | {joining.RESUME: token.text()},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    threading.Thread(target=successor.wait, name="ops-reaper", daemon=True).start()
    return None


def _words(start: Command) -> list[str]:
    if isinstance(start, str):
        return shlex.split(start)
    return [os.fspath(start)] if isinstance(start, os.PathLike) else [str(word) for word in start]
