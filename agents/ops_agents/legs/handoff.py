"""Starting a successor."""

import os
import shlex
import subprocess
import threading
from collections.abc import Callable, Sequence

from ops_agents import joining
from ops_agents.checkpoints.storage import Storage
from ops_agents.checkpoints.token import Token
from ops_agents.legs.notes import HANDED_OFF, Notes
from ops_agents.legs.reporter import Verdict

Command = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Start = Command | Callable[[str], object]


class HandoffError(RuntimeError):
    """The successor could not be started. The run has failed."""


def out_of_legs(number: int, max_legs: int) -> Verdict | None:
    if number < max_legs:
        return None
    return Verdict("out_of_time", f"It needed more than the {max_legs} legs that legs.max_legs allows.")


def start_successor(start: Start | None, token: Token, notes: Notes, storage: Storage) -> object:
    """Returns what a callable `start` returned."""
    if start is None:
        if not notes.leave(HANDED_OFF, token.text()):
            raise ValueError("pass start=, or run the agent under `ops-console run`")
        return None
    notes.leave(HANDED_OFF)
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
