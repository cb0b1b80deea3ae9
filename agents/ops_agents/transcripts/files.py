"""Transcripts on disk: whose they are, and their replies."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from ops_agents.transcripts.claude_code import ClaudeCodeReader
from ops_agents.transcripts.codex import CodexReader
from ops_agents.transcripts.gemini import GeminiReader
from ops_agents.transcripts.model import Call
from ops_agents.transcripts.reader import Reader

READERS: dict[str, type[Reader]] = {each.cli: each for each in (ClaudeCodeReader, CodexReader, GeminiReader)}

MAX_RECORD_BYTES = 64 * 2**20  # Codex writes lines of 16 MB.
_RECORDS_TO_RECOGNISE = 50


def reader_of(first_records: Iterable[dict[str, Any]]) -> type[Reader] | None:
    """The reader for a file that starts so, if it is a transcript."""
    matches = (reader for record in first_records for reader in READERS.values() if reader.recognises(record))
    return next(matches, None)


def is_document(start: bytes) -> bool:
    """Whether a file is one indented object, as older Gemini CLIs wrote, rather than one a line."""
    return start.startswith((b"{\n", b"{\r\n"))


def tool_calls(path: Path) -> Iterator[Call]:
    """The calls in a session's transcript, then those of its subagents. Raises OSError or ValueError."""
    kind = reader_of(_objects(islice(_records(path), _RECORDS_TO_RECOGNISE)))
    if kind is None:
        raise ValueError(f"{path} is not a transcript of {', '.join(READERS)}")
    reader = kind(path)
    yield from _calls(reader)
    for subagent in reader.subagent_files():
        yield from _calls(kind(subagent))


def _calls(reader: Reader) -> Iterator[Call]:
    for reply in reader.replies(_records(reader.path)):
        yield from reply.calls.values()


def _records(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        first = file.readline(MAX_RECORD_BYTES)
        yield first + file.read(MAX_RECORD_BYTES) if is_document(first) else first
        while line := file.readline(MAX_RECORD_BYTES):
            yield line


def _objects(records: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for record in records:
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            yield msgspec.json.decode(record, type=dict)
