"""The session files of the agent CLIs. A session is a run, and has the session's id."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ops_agents.clis.message import ModelMessage
from ops_agents.clis.reader import Reader
from ops_agents.clis.registry import reader_of, sessions_in, subagents_messages
from ops_agents.clis.tail import is_document
from ops_agents.intake import Intake
from ops_agents.sessions.counting import total_since
from ops_agents.sessions.state import evidence_of
from ops_bus.endings import decide
from ops_bus.events.base import Event
from ops_bus.events.history import EndImported, RunImported, TurnImported, UsageImported
from ops_console.importing.recording import Recording

NAME = "transcripts"

_KEY = re.compile(rb'^\s+"(\w+)":', re.MULTILINE)


def recognises(file: Recording) -> bool:
    return _kind(file) is not None or any(sessions_in(file.path))


def read(file: Recording, intake: Intake) -> Iterator[Event]:
    if kind := _kind(file):
        reader = kind(file.path, file.skip)
        lines = [file.document()] if is_document(file.head) else file.lines()
        yield from _events(reader, reader.messages(lines), intake, file)
    else:
        for session in sessions_in(file.path, file.skip):
            yield from _events(session.reader, session.messages(), intake, file)


def _events(
    reader: Reader, messages: Iterator[ModelMessage], intake: Intake, file: Recording
) -> Iterator[Event]:
    def beginning(run: str, at: float | None) -> RunImported:
        event = RunImported(run=run, at=at, agent=reader.cli, scope=reader.folder, via=reader.cli)
        if run != (reader.session or run) or not reader.prompt:  # A fork's copy, or a subagent's file.
            return event
        return replace(event, prompt=intake.prompt(reader.task), transcript=str(file.path.absolute()))

    run = ""
    for message in messages:
        if run != (message.session or reader.path.stem):
            run = message.session or reader.path.stem
            yield beginning(run, message.at if run != reader.session else reader.first_at)
        reply, at = reader.reply(message), message.at
        if message.is_turn:
            turn = intake.turn(
                reply, at=at, after_user=message.after_user, after_compaction=message.after_compaction
            )
            yield TurnImported(run=run, at=at, id=message.id, turn=turn)
        elif reply.usage:
            yield UsageImported(run=run, at=at, usage=intake.usage(reply.usage, at=at))
    if reader.session not in ("", run):
        run = reader.session
        yield beginning(run, reader.first_at)
    if run:
        yield from _total(reader, run, intake)
        yield _end(reader, run, intake)


def _kind(file: Recording) -> type[Reader] | None:
    if is_document(file.head):  # Too long to decode just to recognise it.
        return reader_of([{key.decode(): None for key in _KEY.findall(file.head)}])
    return reader_of(file.first_records)


def _total(reader: Reader, run: str, intake: Intake) -> Iterator[UsageImported]:
    """It must follow all that it covers, in whatever order the subagents' own files are imported."""
    if total := total_since([reader], 0):
        for subagent, message in subagents_messages(reader):
            if usage := subagent.usage(message):
                yield UsageImported(run=run, at=message.at, usage=intake.usage(usage, at=message.at))
        yield UsageImported(run=run, at=reader.last_at, usage=total)


def _end(reader: Reader, run: str, intake: Intake) -> EndImported:
    """A file that stops in mid-turn may belong to a session that is still at work."""
    at, compactions = reader.last_at, len(reader.compactions)
    if reader.ending is None or reader.ending.sign == "torn":
        return EndImported(run=run, at=at, compactions=compactions)
    seen = reader.observations()
    ending = decide(evidence_of("transcript", each, intake, attended=reader.attended) for each in seen)
    return EndImported(
        run=run,
        at=at,
        outcome=ending.outcome,
        reason=ending.reason,
        cause=ending.cause,
        compactions=compactions,
    )
