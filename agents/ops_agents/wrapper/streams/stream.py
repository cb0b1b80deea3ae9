"""What the three streams have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from ops_agents.intake import excerpt
from ops_agents.legs.reporter import MAX_REASON, Reporter, Verdict
from ops_agents.legs.steps import failure_of
from ops_agents.replies import Call, Reply
from ops_bus.events.runs import StatusChanged

Record = dict[str, Any]


class Stream(ABC):
    name: ClassVar[str]

    def __init__(self, argv: Sequence[str], reporter: Reporter) -> None:
        self.argv = argv
        self.session = ""
        self.begin(reporter)

    def begin(self, reporter: Reporter) -> None:
        """A new execution of the command begins."""
        self.reporter = reporter
        self.turns = 0
        self.shows_life = False
        self.last: Reply | None = None
        self.concluded = False  # The CLI has said that the turn is over,
        self.failure: Verdict | None = None  # and perhaps that it went wrong.
        self.calls: dict[str, Call] = {}  # By id, until they return.
        self._limit: tuple[str, float | None] | None = None

    @staticmethod
    @abstractmethod
    def session_opened_by(record: Record) -> str: ...

    @abstractmethod
    def read(self, record: Record) -> None: ...

    @abstractmethod
    def end(self) -> None:
        """The command has exited. What was said of an unfinished reply is reported, but not as empty."""

    @abstractmethod
    def resuming(self, prompt: str) -> list[str]:
        """The command line that continues the session with this prompt; empty if there is none."""

    def verdict(self, status: int) -> Verdict | None:
        """What went wrong, if the stream knows better than the exit status."""
        if self.failure:
            return self.failure
        if self.last and self.last.kind in ("refused", "error"):
            return failure_of(self.last)
        if self.concluded or status or (self.last and self.last.is_answer):
            return None
        return Verdict("failed", "The command's output ended in the middle of a turn.")

    def turn(self, reply: Reply) -> None:
        if self._limit:
            self._limit = None
            self.reporter.say(StatusChanged, status="running")
        self.reporter.turn(reply)
        self.turns += 1
        self.shows_life |= reply.shows_life
        self.last = reply

    def returned(self, call_id: str, result: object, *, failed: bool) -> None:
        if call := self.calls.pop(call_id, None):
            self.reporter.tool(call._replace(result="" if result is None else result, failed=failed))

    def limited(self, reason: str, until: float | None = None) -> None:
        """Only for the CLI's own word: a tool's output may mention rate limits too."""
        until = until or (self._limit[1] if self._limit else None)
        if self._limit != (reason, until):
            self._limit = reason, until
            self.reporter.say(
                StatusChanged, status="rate_limited", reason=excerpt(reason, MAX_REASON), until=until
            )


def cli_error(message: str) -> Verdict:
    return Verdict("failed", f"The CLI reported an error: {message or 'no details'}")


def names_a_rate_limit(error: str) -> bool:
    """Codex and Gemini CLI give their errors only in words."""
    return bool(re.search(r"usage limit|rate.?limit|\b429\b|quota|resource_exhausted", error, re.IGNORECASE))
