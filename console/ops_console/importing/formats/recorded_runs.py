"""One run to a line: `{"id", "turns": [{"text", "after_user", "tools": [{"name", "args", "result"}]}]}`.

The format has no times and no endings, so these runs are dated at their import and end `unknown`.
"""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from ops_agents.intake import Intake
from ops_agents.replies.empty_replies import empty_cause
from ops_agents.replies.reply import Call, Reply
from ops_bus.events.base import Event
from ops_bus.events.history import EndImported, RunImported, TurnImported, TurnMarks
from ops_bus.events.turns import Turn
from ops_bus.ids import content_id
from ops_bus.subjects import name_from
from ops_console.importing.namesakes import turn_id
from ops_console.importing.recording import Recording

NAME = "recorded runs"

_MARKED_CALLS = 100  # Of one turn.


class _Call(msgspec.Struct):
    name: str
    args: Any = ""
    result: Any = None
    error: Any = False


class _Turn(msgspec.Struct):
    text: str | None = None
    after_user: bool | None = None
    tools: list[_Call] | None = None


class _Run(msgspec.Struct):
    """Other fields, such as a label, are dropped here, so no detector can read them."""

    id: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=200)] | int
    turns: list[_Turn]


def recognises(file: Recording) -> bool:
    return any("id" in record and "turns" in record for record in file.first_records)


def read(file: Recording, intake: Intake) -> Iterator[Event]:
    for record in file.records():
        try:
            run = msgspec.convert(record, _Run)
        except (msgspec.ValidationError, UnicodeError) as error:
            file.skip(f"not a recorded run: {error}")
        else:
            yield from _events_of(run, intake, file)


def _events_of(run: _Run, intake: Intake, file: Recording) -> Iterator[Event]:
    all_marks = list(_marks_of(run.turns))
    run_id = file.namesakes.id_for(str(run.id), all_marks)
    family, slash, _ = str(run.id).partition("/")
    agent = name_from(family) if slash else "recorded"
    yield RunImported(run=run_id, agent=agent, via="recording", transcript=str(file.path.absolute()))
    previous = ""
    for number, (turn, marks) in enumerate(zip(run.turns, all_marks, strict=True), 1):
        id, marks = turn_id(run_id, number), replace(marks, previous=previous)
        yield TurnImported(run=run_id, id=id, turn=_measured(turn, intake), marks=marks)
        previous = id
    yield EndImported(run=run_id)


def _marks_of(turns: list[_Turn]) -> Iterator[TurnMarks]:
    """Of what the file says, so that no change of the settings makes a run another."""
    history = ""
    for turn in turns:
        calls = (turn.tools or [])[:_MARKED_CALLS]
        marks = TurnMarks(
            history=history,
            text=_mark(turn.text or "", bool(turn.after_user)),
            calls=tuple(_mark(call.name, call.args) for call in calls),
            results=tuple(
                "" if call.result is None else _mark(call.result, bool(call.error)) for call in calls
            ),
        )
        history = marks.digest
        yield marks


def _mark(*values: object) -> str:
    return content_id("m", json.dumps(values, sort_keys=True))


def _measured(turn: _Turn, intake: Intake) -> Turn:
    text = turn.text or ""
    calls = tuple(Call(call.name, call.args, call.result, bool(call.error)) for call in turn.tools or ())
    cause = "" if calls else empty_cause(text)
    reply = Reply("tools" if calls else "empty" if cause else "text", cause, text, calls=calls)
    return intake.turn(reply, after_user=bool(turn.after_user))
