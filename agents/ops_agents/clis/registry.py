"""Every agent CLI that has a folder here, and which of them runs a command or wrote a file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from ops_agents.bounded import MAX_RECORD_BYTES, checked_json, numbered_lines
from ops_agents.clis.contract import Cli
from ops_agents.clis.message import ModelMessage
from ops_agents.clis.reader import Reader
from ops_agents.clis.tail import Tail, is_document
from ops_agents.replies.reply import Call

_FOLDERS = sorted(file.parent.name for file in Path(__file__).parent.glob("*/cli.py"))

CLIS: dict[str, Cli] = {
    cli.name: cli for cli in (import_module(f"ops_agents.clis.{folder}.cli").CLI for folder in _FOLDERS)
}
WITH_HOOKS = {name: cli for name, cli in CLIS.items() if cli.dialect}
REVIEWERS = [name for name, cli in CLIS.items() if type(cli).confined_start is not Cli.confined_start]
_READERS = [cli.transcript for cli in CLIS.values() if cli.transcript]
_RECORDS_TO_RECOGNISE = 50


def cli_run_by(argv: Sequence[str]) -> Cli | None:
    return next((cli for cli in CLIS.values() if argv and cli.parse(argv).runs_the_cli), None)


def reader_of(first_records: Iterable[dict[str, Any]]) -> type[Reader] | None:
    """The reader for a file that starts so, if it is a transcript."""
    matches = (reader for record in first_records for reader in _READERS if reader.recognises(record))
    return next(matches, None)


def sessions_in(file: Path, on_skip: Callable[[str], None] = lambda _cause: None) -> Iterator[Tail]:
    """The sessions of a file in which a CLI keeps many. Any other file has none."""
    return (session for cli in CLIS.values() for session in cli.sessions_in(file, on_skip))


def tool_calls(path: Path) -> Iterator[Call]:
    """The calls in a session's transcript, then those of its subagents. Raises OSError or ValueError."""
    kind = reader_of(_objects(islice(_records(path), _RECORDS_TO_RECOGNISE)))
    if kind is None:
        raise ValueError(f"{path} is not a transcript of {', '.join(CLIS)}")
    reader = kind(path)
    for message in reader.messages(_records(path)):
        yield from message.calls.values()
    for _, message in subagents_messages(reader):
        yield from message.calls.values()


def subagents_messages(main: Reader) -> Iterator[tuple[Reader, ModelMessage]]:
    """The messages of a session's subagents, once its own transcript has been read."""
    for path in main.subagent_files():
        reader = type(main)(path)
        yield from ((reader, message) for message in reader.messages(_records(path)))


def _records(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        first = file.readline(MAX_RECORD_BYTES)
        yield first + file.read(MAX_RECORD_BYTES) if is_document(first) else first
        yield from (line for _, line in numbered_lines(file, MAX_RECORD_BYTES))


def _objects(records: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for record in records:
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            yield msgspec.json.decode(checked_json(record), type=dict)
