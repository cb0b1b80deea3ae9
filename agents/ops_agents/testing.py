"""Runs an agent's legs in a test, with no bus, disk or successor process.

with ops_agents.testing.watch() as seen:
    check_site("example.org")
assert seen.outcome == "done"
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from ops_agents.checkpoints import CheckpointError, Storage
from ops_agents.legs import joining
from ops_agents.legs.context import LegContext
from ops_agents.legs.endings import Notes
from ops_agents.legs.handoff import Start, Token
from ops_bus.config.file import parse_config
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.findings import FindingRaised
from ops_bus.events.masking import masked_name
from ops_bus.events.runs import HandedOff, LegEnded, MessageReceived
from ops_bus.ids import finding_id
from ops_bus.messages import Message, MessageKind

__all__ = ["Seen", "watch"]

E = TypeVar("E", bound=Event)


class Seen:
    """What the legs inside `watch()` reported, with methods to act on them."""

    def __init__(self) -> None:
        self.events: list[Event] = []  # Every event, in order.
        self.token: str | None = None  # The token of the latest handoff.
        self._mail: list[Message] = []
        self._clock = 0.0

    def of(self, kind: type[E]) -> list[E]:
        """The events of one class."""
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def findings(self) -> list[FindingRaised]:
        """The findings that were raised."""
        return self.of(FindingRaised)

    @property
    def outcome(self) -> str | None:
        """How the latest leg ended, such as "done" or "handing_off"."""
        ending = self._ending()
        if isinstance(ending, HandedOff):
            return "handing_off"
        return ending.outcome if ending else None

    @property
    def reason(self) -> str:
        """Why it ended."""
        ending = self._ending()
        return ending.reason if isinstance(ending, LegEnded) else ""

    def send(
        self, kind: MessageKind, text: str = "", *, about: str = "", run: str = "", leg: int = 0
    ) -> None:
        """Put a message in the inbox."""
        self._mail.append(
            Message(id=f"m-{len(self._mail)}", kind=kind, text=text, about=about, run=run, leg=leg)
        )

    def advance(self, seconds: float) -> None:
        """Move the legs' clock, which otherwise stands still."""
        self._clock += seconds

    def _ending(self) -> LegEnded | HandedOff | None:
        return next(
            (event for event in reversed(self.events) if isinstance(event, LegEnded | HandedOff)), None
        )


@contextmanager
def watch(config: str = "") -> Iterator[Seen]:
    """A context manager for tests: legs inside it report to the `Seen` that it yields, with no bus or disk.

    `config` is text as in config.toml. A handoff starts nothing: the next leg that the test opens for the
    same agent and scope resumes.
    """
    seen = Seen()
    outer, LegContext.replacement = LegContext.replacement, _FakeContext(seen, config)
    try:
        yield seen
    finally:
        LegContext.replacement = outer


class _Connection:
    def __init__(self, seen: Seen) -> None:
        self._seen = seen

    def publish(self, event: Event) -> None:
        self._seen.events.append(codec.decode(codec.encode(event)))

    def beat(self, event: Event) -> None:
        """Heartbeats would make the events depend on real time."""

    def inbox(self) -> tuple[Message, ...]:
        received = {event.message for event in self._seen.of(MessageReceived)}
        return tuple(message for message in self._seen._mail if message.id not in received)

    def ask(self, topic: str, timeout: float = 0, **args: Any) -> Any:
        if topic != "findings":
            return None
        in_scope = (found for found in self._seen.findings if found.scope == masked_name(args["scope"]))
        latest = {finding_id(found.scope, found.key, found.title): found for found in in_scope}
        return [{"id": id, **msgspec.structs.asdict(found)} for id, found in latest.items()]

    def close(self) -> None:
        """There is nothing to flush."""


class _MemoryStorage(Storage):
    def __init__(self) -> None:
        self._saved: dict[str, bytes] = {}

    def put(self, name: str, data: bytes, *, travels: bool) -> None:
        self._saved[name] = data

    def get(self, name: str) -> bytes:
        if name not in self._saved:
            raise CheckpointError(f"checkpoint {name} was not saved in this test, or has been used")
        return self._saved[name]

    def discard(self, name: str) -> None:
        self._saved.pop(name, None)


class _FakeContext(LegContext):
    def __init__(self, seen: Seen, config: str) -> None:
        self.config = parse_config(config)
        self.environ = {}
        self._seen = seen
        self._storage = _MemoryStorage()

    def now(self) -> float:
        return self._seen._clock

    def connect(self, agent: str) -> _Connection:
        return _Connection(self._seen)

    def storage(self, agent: str) -> Storage:
        return self._storage

    def told_calls(self) -> None:
        return None

    def joined(self) -> None:
        return None

    def start(self, start: Start | None, token: Token, notes: Notes) -> None:
        self._seen.token = self.environ[joining.RESUME] = token.text()
