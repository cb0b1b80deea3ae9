"""What Claude Code's stream and transcript share: a line for each block of a message, with its usage."""

from typing import Any

from msgspec.structs import replace

from ops_agents.clis.claude_code.hooks import INTERRUPTION
from ops_agents.clis.message import INTERRUPTED, ModelMessage, Observation
from ops_agents.clis.reader import Reader, text_of
from ops_agents.replies.fields import count_at, field, list_at, text_at
from ops_agents.replies.providers import anthropic
from ops_agents.replies.reply import Call, Reply
from ops_agents.replies.usage import dollars
from ops_bus.events.turns import MAX_SHARES, Share, Tokens, Usage
from ops_bus.ids import content_id

SYNTHETIC = "<synthetic>"  # The model of a message that the program wrote itself: no reply, and free.
STRUCTURED = Observation("done", "It gave its answer as structured output.")
_REPROMPT = "[Your previous response had no visible output"


class ClaudeCodeRecords(Reader):
    """Reads the lines of the model and of the user, for both of Claude Code's readers."""

    cli = "claude-code"

    def _parse(self, message: ModelMessage) -> Reply:
        return anthropic.read({"content": message.parts, "stop_reason": message.stop or "end_turn"})

    def _read_blocks(self, body: dict[str, Any], *, by_subagent: bool) -> ModelMessage:
        """Reads a line of the model's."""
        message = self._message(text_at(body, "id"), by_subagent=by_subagent)
        blocks = _blocks(body)
        message.parts += blocks
        message.stop = text_at(body, "stop_reason") or message.stop
        message.usage = _largest(message.usage, anthropic.usage_of(body))
        for block in blocks:
            if block.get("type") == "tool_use":
                call = Call(text_at(block, "name"), block.get("input"), at=self.last_at)
                message.calls.setdefault(text_at(block, "id"), call)
        return message

    def _read_results(self, body: dict[str, Any]) -> list[Call]:
        """Reads a line of the user's. Returns the calls that it answers."""
        calls = (
            self._saw_result(
                text_at(block, "tool_use_id"),
                text_of(block.get("content")),
                failed=bool(block.get("is_error")),
            )
            for block in _blocks(body)
            if block.get("type") == "tool_result"
        )
        return [call for call in calls if call]

    def _read_own_note(self, text: str) -> bool:
        """True if this text in a user's line is one of the notes by which the program tells of a turn."""
        if text.startswith(INTERRUPTION):
            self._saw_ending(INTERRUPTED)
        elif text.startswith(_REPROMPT):
            self._saw_blank_if_unanswered()
        else:
            return False
        return True

    def _saw_blank_if_unanswered(self) -> None:
        """A message without blocks has no line of its own."""
        if self._last_of_main is None or self._last_of_main.calls:
            self._message(content_id("blank", self.session, self.last_at, self.message_count)).is_whole = True

    def _saw_total(self, by_model: object, cost: object) -> None:
        """Notes the program's own running total, which has subagents, side requests and blank replies."""
        models = by_model if isinstance(by_model, dict) else {}
        if not models and not cost:
            return
        is_guess = any(field(each, "costBasis") == "unknown" for each in models.values())
        shares = sorted(map(_share, models, models.values()), key=lambda share: -share.tokens.total)
        total = Usage(
            tokens=sum((share.tokens for share in shares), Tokens()),
            cost_usd=None if is_guess else dollars(cost),
            shares=tuple(shares[:MAX_SHARES]),
            session=self.session,
            is_total=True,
        )
        self.totals.append((self.last_at, total))


def _share(model: str, used: object) -> Share:
    tokens = Tokens(
        input=count_at(used, "inputTokens"),
        output=count_at(used, "outputTokens"),
        cache_read=count_at(used, "cacheReadInputTokens"),
        cache_write=count_at(used, "cacheCreationInputTokens"),
    )
    name = model.partition("[")[0]  # Its messages name it without the size of the context, as in [1m].
    return Share(tokens=tokens, model=name, cost_usd=dollars(field(used, "costUSD")))


def words_in(body: dict[str, Any]) -> str:
    return "".join(text_at(block, "text") for block in _blocks(body))


def _blocks(body: dict[str, Any]) -> list[dict[str, Any]]:
    if text := text_at(body, "content"):
        return [{"type": "text", "text": text}]
    return [block for block in list_at(body, "content") if isinstance(block, dict)]


def _largest(before: Usage | None, now: Usage | None) -> Usage | None:
    """The larger of each count, since early lines may hold placeholders. The reader sets the id later."""
    if now is None:
        return before
    if before is None:
        return replace(now, message="")
    hour = max(before.cache_write_1h, now.cache_write_1h)
    return replace(before, tokens=before.tokens.joined(now.tokens, max), cache_write_1h=hour)
