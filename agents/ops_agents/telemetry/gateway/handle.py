"""The wrapper's end of its gateway, and what the two tell each other."""

import os
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Pipe
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Literal, NamedTuple

from ops_agents.legs import joining
from ops_agents.telemetry.gateway.variables import Destination
from ops_agents.telemetry.otlp.records import Refused, Signal
from ops_bus.home import Home

if TYPE_CHECKING:
    from ops_agents.telemetry.batches import Batch

PROCESS = (sys.executable, "-P", "-m", "ops_agents.telemetry.gateway.main")
_ANSWERS_WITHIN, _EXITS_WITHIN = 10.0, 0.2
_LAST_FORWARDS, _IN_A_CONTAINER = 0.4, 8.0  # Nothing outlives a container's first process.

# To the gateway: `taken` for each list of batches, a question, or the pid of the command.
Word = Literal["taken", "flush", "close"] | int


class Orders(NamedTuple):
    """An address may hold a key, so they go by the pipe."""

    home: Home
    prefix: str
    destinations: Mapping[Signal, Destination]
    last_forwards: float  # How long the wrapper's exit waits for the user's endpoint.


class Gateway:
    """`on_news` is called on a thread of its own. Raises OSError."""

    def __init__(
        self,
        home: Home,
        destinations: Mapping[Signal, Destination],
        on_news: "Callable[[list[Batch] | Refused], None]",
    ) -> None:
        self._pipe, theirs = Pipe()
        prefix = f"/{secrets.token_hex(8)}"  # Other users of the machine can reach the port.
        with theirs, socket.create_server(("127.0.0.1", 0)) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}"
            descriptors = theirs.fileno(), listener.fileno()
            self._process = subprocess.Popen(
                [*PROCESS, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=joining.detached(),
                pass_fds=descriptors,
                start_new_session=True,
            )
        self._sending = threading.Lock()
        self._answers: SimpleQueue[str | None] = SimpleQueue()
        self._tell(
            Orders(home, prefix, destinations, _IN_A_CONTAINER if os.getpid() == 1 else _LAST_FORWARDS)
        )
        threading.Thread(target=self._listen, args=(on_news,), name="ops-otlp", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stay_for(self, pid: int) -> None:
        """If we are killed, it serves until this process has ended."""
        self._tell(pid)

    def flush(self) -> bool:
        """Until `on_news` has had all that was sent. False if the gateway is gone."""
        return self._ask("flush") is not None

    def close(self) -> str:
        """Returns what is wrong with the user's endpoint, or nothing. What is unsent follows later."""
        trouble = self._ask("close")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXITS_WITHIN)
        return trouble or ""

    def _ask(self, question: Word) -> str | None:
        self._tell(question)
        try:
            answer = self._answers.get(timeout=_ANSWERS_WITHIN)
        except Empty:
            self._process.kill()
            return None
        if answer is None:
            self._answers.put(None)  # For the next question too.
        return answer

    def _tell(self, word: Orders | Word) -> None:
        with self._sending, suppress(OSError):
            self._pipe.send(word)

    def _listen(self, on_news: "Callable[[list[Batch] | Refused], None]") -> None:
        with suppress(EOFError, OSError), self._pipe:
            while True:
                if isinstance(said := self._pipe.recv(), str):
                    self._answers.put(said)
                    continue
                on_news(said)
                if isinstance(said, list):
                    self._tell("taken")
        self._answers.put(None)
