"""The hooks' view of a session: what it is doing or waiting for, and what closing it now would mean."""

from msgspec import field
from msgspec.structs import replace

from ops_agents.clis import dialect
from ops_agents.clis.message import TORN, Observation
from ops_agents.clis.reader import after_error
from ops_agents.replies import Reply
from ops_agents.replies.last_words import last_words
from ops_agents.resets import reset_time
from ops_agents.sessions.notes import Note
from ops_bus.endings import Sign
from ops_bus.events.runs import Status
from ops_bus.value import Value


class SessionState(Value):
    status: Status
    reason: str = ""
    quote: str = ""  # The session's own words, which are yet to be masked.
    until: float | None = None  # When a usage limit resets.
    asker: str = ""  # The subagent that waits for an answer.
    sign: Sign = field(default=TORN.sign, name="outcome")  # The name under which it is stored.
    ending: str = TORN.sentence

    @property
    def observation(self) -> Observation:
        return Observation(self.sign, self.ending, self.quote if self.sign == "failed" else "")


WORKING = SessionState(status="running")
UNPROMPTED = SessionState(status="running", ending="The session was closed before any prompt.")


def after(note: Note, now: SessionState) -> SessionState:
    if note.outcome:  # The hook ended the leg itself.
        return SessionState(status="running", sign=note.outcome, ending=note.reason)
    match note.moment:
        case dialect.PROMPT | dialect.WAIT_OVER:
            return WORKING
        case dialect.BEFORE_TOOL | dialect.AFTER_TOOL:
            return _after_tool(note, now)
        case dialect.PERMISSION if note.tool or now.status != "needs_you":  # A notice repeats the request.
            reason = f"It asks for permission to use {note.tool}" if note.tool else "It asks you"
            return SessionState(
                status="needs_you", reason=reason, quote=note.args or note.text, asker=note.subagent
            )
        case dialect.NOTICE if note.idle and now.status == "running":
            return replace(now, status="idle")
        case dialect.STOP if not note.subagent:
            return _after_reply(note)
        case dialect.FAILURE if not note.subagent:
            until = reset_time(note.text, note.at) if note.rate_limited else None
            return waiting_after(after_error(note.text, is_limit=note.rate_limited), note.rate_limited, until)
    return now


def waiting_after(error: Observation, is_limit: bool, until: float | None) -> SessionState:
    return SessionState(
        status="rate_limited" if is_limit else "needs_you",
        reason=error.sentence,
        quote=error.quote,
        until=until,
        sign=error.sign,
        ending=error.sentence,
    )


def reply_in(note: Note) -> Reply:
    """The reply at a stop, as far as the hook was shown it."""
    return Reply("empty" if note.cause else "text", note.cause, note.text)


def _after_tool(note: Note, now: SessionState) -> SessionState:
    """One subagent's work says nothing of another's question, nor of a main agent that has stopped."""
    concerns_us = note.subagent == now.asker if now.status == "needs_you" else not note.subagent
    return WORKING if concerns_us else now


def _after_reply(note: Note) -> SessionState:
    status: Status = "running" if note.goes_on else "idle"
    if note.background:
        reason, ending = "It waits for its background work.", "It ended with background work still running."
        return SessionState(status=status, reason=reason, sign="abandoned", ending=ending)
    sign, ending = last_words(reply_in(note))
    return SessionState(status=status, sign=sign, ending=ending)
