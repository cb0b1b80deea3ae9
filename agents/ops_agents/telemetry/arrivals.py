"""What a receiver has had, in a file for `doctor` and `status`. It imports no server."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from ops_agents.atomic import write_atomically
from ops_agents.intake import excerpt
from ops_bus.home import Home

FOLDER = "otlp"
MAX_AGENTS = 200  # At the standing receiver, each holds a file of the outbox open.


class Arrived(msgspec.Struct):
    """From one agent."""

    at: float = 0
    model_calls: int = 0
    tool_calls: int = 0
    told_elsewhere: int = 0  # Model calls that a leg or a hook reports.
    other_spans: int = 0
    how_to_show: str = ""  # Empty unless its latest reply was hidden.


class Arrivals(msgspec.Struct):
    """Since the receiver started."""

    since: float = msgspec.field(default_factory=time.time)
    pid: int = msgspec.field(default_factory=os.getpid)
    is_serving: bool = False
    url: str = ""
    trouble: str = ""
    agents: dict[str, Arrived] = {}
    refused: int = 0
    refusal: str = ""  # The latest.

    def of(self, agent: str) -> Arrived:
        self.agents[agent] = arrived = self.agents.pop(agent, None) or Arrived()
        if len(self.agents) > MAX_AGENTS:
            del self.agents[next(iter(self.agents))]
        return arrived

    def note_refusal(self, cause: str) -> None:
        self.refused, self.refusal = self.refused + 1, excerpt(cause, 300)

    @property
    def is_of_a_live_process(self) -> bool:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    def write(self, home: Home, agent: str = "") -> None:
        """That of the standing receiver, or of an agent's latest wrapped run."""
        with suppress(OSError):
            write_atomically(home.subfolder(FOLDER) / _name_of(agent), msgspec.json.encode(self))


def read_arrivals(home: Home, agent: str = "") -> Arrivals | None:
    return _read(home.folder / FOLDER / _name_of(agent))


def of_wrapped_runs(home: Home) -> Iterator[tuple[str, Arrivals]]:
    for path in sorted((home.folder / FOLDER).glob(_name_of("*"))):
        if arrivals := _read(path):
            yield path.stem.removeprefix("run."), arrivals


def has_had_receiver(home: Home) -> bool:
    return (home.folder / FOLDER / _name_of("")).exists()


def forget_receiver(home: Home) -> None:
    with suppress(OSError):
        (home.folder / FOLDER / _name_of("")).unlink()


def receiver_url(home: Home) -> str | None:
    """That of the standing receiver, while it serves."""
    arrivals = read_arrivals(home)
    return arrivals.url if arrivals and arrivals.is_serving and arrivals.is_of_a_live_process else None


def receiver_trouble(home: Home) -> str:
    arrivals = read_arrivals(home)
    return arrivals.trouble if arrivals and arrivals.is_of_a_live_process else ""


def _name_of(agent: str) -> str:
    return f"run.{agent}.json" if agent else "receiver.json"


def _read(path: Path) -> Arrivals | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Arrivals)
    return None
