"""`gemini --output-format stream-json`"""

from ops_agents.replies import Call
from ops_agents.replies.shapes import count_at, field, text_at, tokens_including_cache
from ops_agents.wrapper.streams.command_line import CommandLine, Grammar
from ops_agents.wrapper.streams.prose import ProseStream
from ops_agents.wrapper.streams.stream import Record
from ops_bus.events.turns import Usage

_GRAMMAR = Grammar(
    programs="gemini gemini-cli",
    switches="-y --yolo -d --debug -s --sandbox --skip-trust --screen-reader --raw-output",
    lists="",
    dropped="-p --prompt -r --resume --session-id",
)


class Gemini(ProseStream):
    name = "gemini"
    _model = ""

    @staticmethod
    def session_opened_by(record: Record) -> str:
        is_init = record.get("type") == "init" and "model" in record
        return text_at(record, "session_id") if is_init else ""

    def read(self, record: Record) -> None:
        match record:
            case {"type": "init"}:
                self._model = text_at(record, "model")
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self.said.append(text)
            case {"type": "tool_use"}:
                self.called(
                    text_at(record, "tool_id"), Call(text_at(record, "tool_name"), record.get("parameters"))
                )
            case {"type": "tool_result"}:
                result = field(record, "output", "error", "status")
                self.returned(text_at(record, "tool_id"), result, failed=record.get("status") == "error")
            case {"type": "error", "message": str(message)}:
                self.warned(message)
            case {"type": "result"}:
                self._result(record)

    def resuming(self, prompt: str) -> list[str]:
        line = CommandLine(self.argv, _GRAMMAR)
        if line.value("-o", "--output-format") != "stream-json":
            return []
        return [*line.program, *line.kept_options(), "--resume", self.session, "--prompt", prompt]

    def _result(self, record: Record) -> None:
        if record.get("status") == "error":
            self.fail(text_at(record.get("error"), "message"))
        else:
            self.conclude()
        stats = record.get("stats")
        models = field(stats, "models")
        for model, counts in (
            models if isinstance(models, dict) and models else {self._model: stats}
        ).items():
            prompt = count_at(counts, "input_tokens")
            # Thoughts are billed as output, but show only in the total.
            output = max(count_at(counts, "output_tokens"), count_at(counts, "total_tokens") - prompt)
            if prompt or output:
                tokens = tokens_including_cache(prompt, output, count_at(counts, "cached"))
                self.reporter.usage(Usage(tokens=tokens, model=model))
