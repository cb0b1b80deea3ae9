"""Records as Claude Code, Codex and Gemini CLI write them."""

import json
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

from ops_agents.intake import Intake
from ops_bus.config.schema import Config
from ops_bus.events.turns import Tokens
from ops_console.importing.formats import transcripts
from ops_console.importing.recording import Recording

MODEL = "claude-sonnet-4-5"


def now():
    return datetime.now(UTC).isoformat()


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def imported(path, skips=None):
    """The history events of a file."""
    file = Recording(path, on_skip=([] if skips is None else skips).append)
    assert transcripts.recognises(file)
    return list(transcripts.read(file, Intake(Config())))


def text(words):
    return {"type": "text", "text": words}


def thinking(words="Hmm."):
    return {"type": "thinking", "thinking": words}


def tool_use(id, name="Bash", **args):
    return {"type": "tool_use", "id": id, "name": name, "input": args}


class ClaudeFile:
    _uuids = count()

    def __init__(self, path, session="s1", **envelope):
        self.path = path
        self.envelope = {"sessionId": session, "cwd": "/project", **envelope}
        self.parent = None

    def line(self, type, *, lost=False, **fields):
        uuid = f"u{next(self._uuids)}"
        record = {"type": type, "uuid": uuid, "parentUuid": self.parent, "timestamp": now()}
        self.parent = uuid
        if not lost:
            append(self.path, record | self.envelope | fields)
        return self

    def user(self, content="Fix the build.", **fields):
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def result(self, id, content="ok"):
        return self.user([{"type": "tool_result", "tool_use_id": id, "content": content}])

    def reply(self, id, *blocks, stop=None, output=10, model=MODEL, **fields):
        usage = {"input_tokens": 3, "output_tokens": output, "cache_read_input_tokens": 100}
        message = {"id": id, "model": model, "content": blocks, "stop_reason": stop, "usage": usage}
        return self.line("assistant", message=message, **fields)

    def error(self, words, **fields):
        return self.reply("e", text(words), model="<synthetic>", isApiErrorMessage=True, **fields)

    def turn_end(self):
        return self.line("system", subtype="turn_duration")


def codex_line(type, payload):
    return {"timestamp": now(), "type": type, "payload": payload}


def codex_header(id="t1", **fields):
    return codex_line("session_meta", {"id": id, "cwd": "/project", **fields})


def codex_event(type, **fields):
    return codex_line("event_msg", {"type": type, **fields})


def codex_message(role, words):
    return codex_line("response_item", {"type": "message", "role": role, "content": [{"text": words}]})


def codex_count(total, last):
    info = {"total_token_usage": {"output_tokens": total}, "last_token_usage": {"output_tokens": last}}
    return codex_event("token_count", info=info)


def gemini_header(id="g1", **fields):
    return {"sessionId": id, "projectHash": "abc", "startTime": now(), **fields}


def gemini_message(id, type, content, **fields):
    return {"id": id, "timestamp": now(), "type": type, "content": content, **fields}


class Counts(NamedTuple):
    turns: int
    tool_calls: int
    tokens: Tokens


def expected_counts(shared_data):
    """By file. The recorded `input` of Codex includes the cache, and ours does not."""
    counts = {}
    for name, file in json.loads((shared_data / "transcripts" / "expected.json").read_text())[
        "files"
    ].items():
        tokens, turns = file["tokens"] or {}, file.get("model_responses", file["assistant_messages"])
        if tokens and file["format"] == "codex":
            tokens["input"] -= tokens["cache_read"]
        counts[name] = Counts(turns, file["tool_calls"], Tokens(**tokens))
    return counts
