"""`claude -p --output-format stream-json --verbose`"""

from ops_agents.legs.reporter import Reporter, Verdict
from ops_agents.replies import Call, anthropic, classify
from ops_agents.replies.shapes import count_at, field, list_at, text_at
from ops_agents.wrapper.streams.command_line import CommandLine, Grammar
from ops_agents.wrapper.streams.stream import Record, Stream, cli_error
from ops_bus.events.runs import Compacted, Outcome
from ops_bus.events.turns import Tokens, Usage

_GRAMMAR = Grammar(
    programs="claude claude-code",
    switches="-p --print -c --continue --verbose --bare --safe-mode --fork-session --ide --chrome "
    "--no-chrome --dangerously-skip-permissions --allow-dangerously-skip-permissions "
    "--include-partial-messages --include-hook-events --replay-user-messages --strict-mcp-config "
    "--no-session-persistence --disable-slash-commands --init",
    lists="--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools "
    "--mcp-config --betas --file",
    dropped="-c --continue -r --resume --session-id --fork-session --from-pr",
)
_OWN_LIMITS: dict[str, Outcome] = {"error_max_turns": "out_of_time", "error_max_budget_usd": "over_spend"}
_HALTED = ("hook_stopped", "stop_hook_prevented", "aborted_streaming", "aborted_tools")
_MAIN = ""


class ClaudeCode(Stream):
    """A message comes as one line for each block. It is a turn at its first tool call, or when it is over."""

    name = "claude-code"

    def begin(self, reporter: Reporter) -> None:
        super().begin(reporter)
        self._message: Record | None = None  # The main thread's latest, while it is not yet a turn.
        self._latest: dict[str, str] = {}  # For each thread, the id of its latest message.
        self._used: dict[str, Usage] = {}  # For each message of the main thread, since the last result.

    @staticmethod
    def session_opened_by(record: Record) -> str:
        is_init = (record.get("type"), record.get("subtype")) == ("system", "init")
        return text_at(record, "session_id") if is_init else ""

    def read(self, record: Record) -> None:
        match record:
            case {"type": "assistant", "message": dict(message)}:
                self._assistant(record, message)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self.returned(
                        text_at(block, "tool_use_id"),
                        field(block, "content"),
                        failed=bool(field(block, "is_error")),
                    )
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as info}:
                self.limited("The usage limit is reached.", count_at(info, "resetsAt") or None)
            case {"subtype": "api_retry", "error": "rate_limit"} | {
                "subtype": "api_retry",
                "error_status": 429,
            }:
                self.limited("The API is limiting its rate; the CLI is retrying.")
            case {"type": "system", "subtype": "compact_boundary"}:
                self.reporter.say(Compacted)
            case {"type": "result"}:
                self._result(record)

    def end(self) -> None:
        self._finish_message(is_over=False)

    def resuming(self, prompt: str) -> list[str]:
        line = CommandLine(self.argv, _GRAMMAR)
        forgets = line.value("--no-session-persistence") is not None
        if (
            forgets
            or line.value("--output-format") != "stream-json"
            or line.value("--input-format") == "stream-json"
        ):
            return []
        return [*line.program, "--resume", self.session, prompt, *line.kept_options()]

    def _assistant(self, record: Record, message: Record) -> None:
        if record.get("error") or message.get("model") == "<synthetic>":  # The CLI's words, not a reply.
            if record.get("error") == "rate_limit":
                self.limited("The usage limit is reached.")
            return
        thread, blocks = text_at(record, "parent_tool_use_id"), list_at(message, "content")
        calls = {
            text_at(block, "id"): Call(text_at(block, "name"), field(block, "input"))
            for block in blocks
            if field(block, "type") == "tool_use"
        }
        self.calls |= calls
        message_id = text_at(message, "id")
        is_new = not message_id or self._latest.get(thread) != message_id
        self._latest[thread] = message_id
        if thread != _MAIN:
            self.reporter.usage(anthropic.usage_of(message) if is_new else None)
            return
        if is_new:
            self._finish_message(is_over=True)
            self._message, self.concluded = message, False
        elif self._message:
            self._message = message | {"content": list_at(self._message, "content") + blocks}
        if calls:
            self._finish_message(is_over=True)

    def _finish_message(self, *, is_over: bool, stop_reason: str = "") -> None:
        message, self._message = self._message, None
        if message is None:
            return
        stop_reason = text_at(message, "stop_reason") or stop_reason or "end_turn"
        calls_tools = any(field(block, "type") == "tool_use" for block in list_at(message, "content"))
        whole = calls_tools or stop_reason == "tool_use"  # The CLI is running them, so they are not partial.
        reply = anthropic.read(message | {"stop_reason": "end_turn" if whole else stop_reason})
        if reply.usage:
            self._used[reply.usage.message] = reply.usage
        if is_over or reply.shows_life:
            self.turn(reply)
        else:
            self.reporter.usage(reply.usage)

    def _result(self, record: Record) -> None:
        self.failure = _failure(record)
        self._finish_message(is_over=not self.failure, stop_reason=text_at(record, "stop_reason"))
        self.concluded = True
        self._settle_output_tokens(count_at(record.get("usage"), "output_tokens"))
        if self.failure:
            return
        if record.get("structured_output") is not None:
            self.last = classify("structured output")
        elif self.last is None or self.last.kind == "tools":  # A reply without blocks has no line of its own.
            self.turn(classify(text_at(record, "result")))

    def _settle_output_tokens(self, total: int) -> None:
        """A message's line holds only a placeholder for its output; the result has the true sum."""
        used, self._used = list(self._used.values()), {}
        missing = total - sum(usage.tokens.output for usage in used)
        if used and missing > 0:
            last = used[-1]
            self.reporter.usage(
                Usage(tokens=Tokens(output=missing), model=last.model, message=f"{last.message}:rest")
            )


def _failure(result: Record) -> Verdict | None:
    subtype, ending = text_at(result, "subtype"), text_at(result, "terminal_reason")
    if subtype in _OWN_LIMITS:
        return Verdict(_OWN_LIMITS[subtype], f"Claude Code stopped at a limit of its own ({subtype}).")
    if ending in _HALTED:
        return Verdict("stopped", f"Claude Code was halted ({ending}).")
    if result.get("is_error") or subtype.startswith("error"):
        return cli_error(
            text_at(result, "result") or "; ".join(map(str, list_at(result, "errors"))) or subtype
        )
    return None
