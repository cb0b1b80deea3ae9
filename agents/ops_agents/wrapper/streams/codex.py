"""`codex exec --json`"""

from collections.abc import Sequence

from ops_agents.legs.reporter import Reporter
from ops_agents.replies import Call
from ops_agents.replies.shapes import count_at, field, text_at, tokens_including_cache
from ops_agents.wrapper.streams.command_line import CommandLine, Grammar
from ops_agents.wrapper.streams.prose import ProseStream
from ops_agents.wrapper.streams.stream import Record
from ops_bus.events.turns import Usage

_GRAMMAR = Grammar(
    programs="codex",
    switches="--json --experimental-json --full-auto --yolo --oss --search --ephemeral --skip-git-repo-check "
    "--dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust --ignore-user-config "
    "--ignore-rules --last --all",
    lists="-i --image",
    dropped="-i --image --last --all",
)
_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")
_COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


class Codex(ProseStream):
    name = "codex"

    def __init__(self, argv: Sequence[str], reporter: Reporter) -> None:
        super().__init__(argv, reporter)
        self._line = CommandLine(argv, _GRAMMAR)
        self._totals: dict[str, list[int]] = {}

    @staticmethod
    def session_opened_by(record: Record) -> str:
        return text_at(record, "thread_id") if record.get("type") == "thread.started" else ""

    def read(self, record: Record) -> None:
        match record:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.said.append(f"{text}\n")
            case {"type": "item.completed", "item": {"type": "reasoning", "text": str(text)}}:
                self.thoughts.append(text)
            case {"type": "item.started" | "item.completed", "item": {"type": kind} as item} if (
                kind in _TOOLS
            ):
                self._tool(item, is_finished=record["type"] == "item.completed")
            case {"type": "turn.completed"}:
                self.conclude()
                self._count(record.get("usage"))
            case {"type": "turn.failed"}:
                self.fail(text_at(record.get("error"), "message"))
            case {"type": "error", "message": str(message)}:  # Also used for retries, so it is no failure.
                self.warned(message)

    def resuming(self, prompt: str) -> list[str]:
        line = self._line
        prints_json = line.value("--json", "--experimental-json") is not None
        if (
            not prints_json
            or line.positional[:1] not in (["exec"], ["e"])
            or line.value("--ephemeral") is not None
        ):
            return []
        before, after = line.kept_around_subcommand()
        return [*line.program, *before, "exec", *after, "resume", self.session, prompt]

    def _tool(self, item: Record, *, is_finished: bool) -> None:
        call_id = text_at(item, "id")
        args = field(item, "command", "arguments", "changes", "query", "prompt")
        self.called(call_id, Call(text_at(item, "tool", "type"), args))
        if is_finished:
            result = field(item, "aggregated_output", "result", "error", "status")
            self.returned(call_id, result, failed=item.get("status") == "failed")

    def _count(self, usage: object) -> None:
        """The figures are the thread's running totals, across resumes. A drop means that they began anew."""
        totals = [count_at(usage, name) for name in _COUNTS]
        before = self._totals.get(self.session, [0] * len(totals))
        added = [now - then for now, then in zip(totals, before, strict=True)]
        self._totals[self.session] = totals
        if any(totals) and any(added):
            tokens = tokens_including_cache(*(totals if min(added) < 0 else added))
            message = f"{self.session}:{totals[0]}:{totals[1]}"
            self.reporter.usage(
                Usage(tokens=tokens, model=self._line.value("-m", "--model") or "", message=message)
            )
