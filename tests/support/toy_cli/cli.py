from datetime import datetime
from glob import escape
from typing import Any

import msgspec

from ops_agents.clis.command_line import CommandLine, Grammar
from ops_agents.clis.contract import Cli
from ops_agents.clis.message import ModelMessage
from ops_agents.clis.reader import Reader, UnknownRecord
from ops_agents.clis.stream import StreamReader
from ops_agents.replies.fields import text_at
from ops_agents.replies.reply import Reply, judged
from ops_bus.events.turns import Tokens, Usage

from .hooks import DIALECT


class ToyTranscript(Reader):
    cli = "toy"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return "toy" in record

    def _read(self, line: bytes) -> None:
        record = msgspec.json.decode(line)
        self._saw_time(datetime.fromisoformat(text_at(record, "at")))
        match record:
            case {"toy": str(session), "prompt": str(prompt)}:
                self.session = session
                self._saw_prompt(prompt)
            case {"id": str(id), "text": str(text), "tokens": int(count)}:
                message = self._message(id)
                message.parts, message.usage = [text], Usage(tokens=Tokens(output=count))
                self._saw_turn_end()
            case _:
                raise UnknownRecord(" ".join(record))

    def _parse(self, message: ModelMessage) -> Reply:
        return judged(text="".join(message.parts))


class ToyStream(ToyTranscript, StreamReader):
    @staticmethod
    def session_in(record: dict[str, Any]) -> str:
        return text_at(record, "toy")


class Toy(Cli):
    name, title = "toy", "Toy"
    grammar = Grammar(programs="toy", dropped="-p --resume", resumes="--resume")
    home = "TOY_HOME", ".toy"
    dialect, stream, transcript = DIALECT, ToyStream, ToyTranscript

    def prompt_of(self, line: CommandLine) -> str | None:
        return line.value("-p")

    def resume_command(self, line: CommandLine, session: str, prompt: str) -> list[str]:
        return [*line.program, *line.kept_options(), "--resume", session, "-p", prompt]

    def transcript_glob(self, session: str) -> str:
        return f"sessions/{escape(session) or '*'}.jsonl"


CLI = Toy()
