"""What OpenCode's stream and database share: the parts of a message, and its errors."""

import time
from typing import Any

from msgspec import Struct

from ops_agents.clis.message import INTERRUPTED, ModelMessage
from ops_agents.clis.reader import Reader
from ops_agents.replies.fields import count_at, field, text_at
from ops_agents.replies.reply import Call, Finish, Reply, judged
from ops_agents.replies.troubles import names_a_limit
from ops_agents.replies.usage import dollars
from ops_bus.events.turns import Tokens, Usage

_ENDINGS = {
    "stop": Finish.WHOLE,
    "tool-calls": Finish.WHOLE,
    "length": Finish.CUT_OFF,
    "content-filter": Finish.REFUSED,
    "error": Finish.ERROR,
}
_ASKS_AGAIN = ("tool-calls", "unknown")  # Finish reasons after which OpenCode goes on by itself.
_REJECTED = "The user rejected permission"  # `opencode run` rejects every request. That ends the turn.
_DENIALS = (_REJECTED, "The user has specified a rule which prevents you")


class _ToolState(Struct):
    status: str
    input: Any = None
    output: str = ""
    error: str = ""
    metadata: dict[str, Any] | None = None


class MessagePart(Struct):
    """A text, a thought, a tool call or a step's finish."""

    type: str
    text: str = ""
    synthetic: bool = False  # OpenCode wrote it, in the user's name.
    metadata: dict[str, Any] | None = None
    auto: bool = False  # Of a compaction.
    # Of a tool call.
    tool: str = ""
    callID: str = ""
    state: _ToolState | None = None
    # Of a step's finish.
    reason: str = ""
    tokens: Any = None
    cost: Any = None

    @property
    def is_call(self) -> bool:
        """A pending one has no arguments yet, and one that the provider runs is part of its reply."""
        is_whole = self.state is not None and self.state.status != "pending"
        return is_whole and not field(self.metadata, "providerExecuted")

    @property
    def is_finish(self) -> bool:
        return self.type == "step-finish"


class MessageError(Struct):
    """The error with which a reply ended."""

    name: str
    data: Any = None


class OpenCodeRecords(Reader):
    """Reads a reply from its parts, for both of OpenCode's readers."""

    cli = "opencode"

    def _parse(self, message: ModelMessage) -> Reply:
        return judged(
            _ENDINGS.get(message.stop, Finish.UNKNOWN),
            message.stop,
            text="\n".join(part.text for part in message.parts if part.type == "text"),
            thoughts=[part.text for part in message.parts if part.type == "reasoning"],
        )

    def _saw_reply(self, id: str, parts: list[MessagePart], model: str, is_main: bool) -> ModelMessage | None:
        """Reads all of a reply's parts so far. Returns None for one that was broken off."""
        finishes, calls = [part for part in parts if part.is_finish], [part for part in parts if part.is_call]
        if not finishes and not calls:
            return None
        message = self._message(id, by_subagent=not is_main)
        message.parts = parts
        for part in calls:
            self._read_call(message, part)
        if finishes:
            message.stop, message.usage, message.is_whole = finishes[-1].reason, _usage(finishes, model), True
            if is_main:
                self._saw_finish(message)
        return message

    def _saw_finish(self, message: ModelMessage) -> None:
        failed = (call for call in message.calls.values() if call.failed)
        if rejected := next((call for call in failed if str(call.result).startswith(_REJECTED)), None):
            self._saw_ending(self._saw_denial(rejected))
        elif not message.calls and message.stop not in _ASKS_AGAIN:
            self._saw_turn_end()

    def _read_call(self, message: ModelMessage, part: MessagePart) -> None:
        assert part.state
        state, id = part.state, part.callID
        call = message.calls.setdefault(id, Call(part.tool, state.input))
        if state.status != "running" and id not in message.returned:
            exited_badly = part.tool == "bash" and (state.metadata or {}).get("exit", 0) != 0
            failed = state.status == "error" or part.tool == "invalid" or exited_badly
            self._saw_result(id, state.error or state.output, failed=failed)
            if state.error.startswith(_DENIALS):
                self._saw_denial(call)

    def _saw_failure(self, error: MessageError) -> None:
        if error.name == "MessageAbortedError":
            self._saw_ending(INTERRUPTED)
            return
        message = text_at(error.data, "message") or error.name
        is_limit = field(error.data, "statusCode") == 429 or names_a_limit(message)
        self._saw_error(
            message, is_limit=is_limit, resets_at=self._reset(field(error.data, "responseHeaders"))
        )

    def _reset(self, headers: object) -> float | None:
        if (stated := text_at(headers, "anthropic-ratelimit-unified-reset")).isdecimal():
            return float(stated)
        seconds = text_at(headers, "retry-after")
        return (self.last_at or time.time()) + int(seconds) if seconds.isdecimal() else None


def _usage(finishes: list[MessagePart], model: str) -> Usage:
    """OpenCode states a cost of 0 for a model that it has no price for."""
    tokens = sum((_tokens(part.tokens) for part in finishes), Tokens())
    cost = dollars(sum(dollars(part.cost) or 0 for part in finishes))
    return Usage(tokens=tokens, model=model, cost_usd=cost or None)


def _tokens(used: object) -> Tokens:
    return Tokens(
        input=count_at(used, "input"),
        output=count_at(used, "output") + count_at(used, "reasoning"),
        cache_read=count_at(field(used, "cache"), "read"),
        cache_write=count_at(field(used, "cache"), "write"),
    )
