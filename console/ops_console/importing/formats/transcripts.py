"""The session files of Claude Code, Codex and Gemini CLI. A session is a run, and has the session's id."""

from collections.abc import Iterator

from ops_agents.intake import Intake, excerpt
from ops_agents.transcripts import Reader, reader_of
from ops_agents.transcripts.files import is_document
from ops_agents.transcripts.gemini import GeminiReader
from ops_agents.transcripts.turns import turn_of
from ops_bus.events.base import Event
from ops_bus.events.history import EndImported, RunImported, TurnImported
from ops_console.importing.recording import Recording

NAME = "transcripts"


def recognises(file: Recording) -> bool:
    return _kind(file) is not None


def read(file: Recording, intake: Intake) -> Iterator[Event]:
    kind = _kind(file)
    assert kind
    reader, run = kind(file.path, file.skip), ""
    lines = [b"".join(file.lines())] if is_document(file.head) else file.lines()
    for reply in reader.replies(lines):
        if run != (reply.session or file.path.stem):
            run = reply.session or file.path.stem
            yield _beginning(reader, run, reply.at if run != reader.session else reader.first_at)
        turn = turn_of(reply, intake, with_results=True)
        yield TurnImported(run=run, at=reply.at, id=reply.id, turn=turn)
    if reader.session not in ("", run):
        run = reader.session
        yield _beginning(reader, run, reader.first_at)
    if run:
        yield _end(reader, run, intake)


def _kind(file: Recording) -> type[Reader] | None:
    if is_document(file.head):
        return GeminiReader if b'"sessionId"' in file.head and b'"projectHash"' in file.head else None
    return reader_of(file.first_records)


def _beginning(reader: Reader, run: str, at: float | None) -> RunImported:
    return RunImported(run=run, at=at, agent=reader.cli, scope=reader.folder, via=reader.cli)


def _end(reader: Reader, run: str, intake: Intake) -> EndImported:
    ending = reader.ending
    if ending is None or ending.outcome == "unknown":
        return EndImported(run=run, at=reader.last_at, compactions=reader.compactions)
    reason = excerpt(ending.reason, 300)
    if ending.outcome == "failed":
        reason = intake.quote(ending.reason, 300) or "It stopped after an error."
    return EndImported(
        run=run, at=reader.last_at, outcome=ending.outcome, reason=reason, compactions=reader.compactions
    )
