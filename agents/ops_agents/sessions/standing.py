"""What a session is doing or waiting for, and how its leg would end if it were closed now."""

from msgspec.structs import replace

from ops_agents.hooks import dialects
from ops_agents.sessions.notes import Note
from ops_agents.transcripts.model import INTERRUPTED, Ending
from ops_bus.events.runs import Outcome, Status
from ops_bus.value import Value


class Standing(Value):
    status: Status
    reason: str = ""
    quote: str = ""  # The session's own words, which are yet to be masked.
    asker: str = ""  # The subagent that waits for an answer.
    outcome: Outcome = "stopped"
    ending: str = "The session was closed in the middle of a turn."


WORKING = Standing(status="running")
UNPROMPTED = Standing(status="running", outcome="done", ending="The session was closed before any prompt.")
AWAITING_FIRST_PROMPT = replace(UNPROMPTED, status="idle")


def after(note: Note, now: Standing) -> Standing:
    match note.moment:
        case dialects.PROMPT:
            return WORKING
        case dialects.BEFORE_TOOL | dialects.AFTER_TOOL:
            return _after_tool(note, now)
        case dialects.PERMISSION if note.tool or now.status != "needs_you":  # A notice repeats the request.
            reason = f"It asks for permission to use {note.tool}" if note.tool else "It asks you"
            return Standing(
                status="needs_you", reason=reason, quote=note.args or note.text, asker=note.subagent
            )
        case dialects.NOTICE if note.idle and now.status == "running":
            return replace(now, status="idle")
        case dialects.STOP if not note.subagent:
            return _after_reply(note)
        case dialects.FAILURE if not note.subagent:
            return _after_error(note.text, rate_limited=note.rate_limited)
    return now


def after_ending(ending: Ending, now: Standing) -> Standing:
    """No hook follows an interrupt, nor an error in Codex: only the transcript tells of them."""
    if ending == INTERRUPTED:
        return Standing(status="idle", reason=ending.reason, ending=ending.reason)
    if ending.outcome == "failed" and now.outcome != "failed":
        return _after_error(ending.reason, rate_limited=ending.rate_limited)
    return now


def _after_tool(note: Note, now: Standing) -> Standing:
    """One subagent's work says nothing of another's question, nor of a main agent that has stopped."""
    concerns_us = note.subagent == now.asker if now.status == "needs_you" else not note.subagent
    return WORKING if concerns_us else now


def _after_reply(note: Note) -> Standing:
    status: Status = "running" if note.goes_on else "idle"
    if note.background:
        ending = "The session was closed with background work pending."
        return Standing(status=status, reason="It waits for its background work.", ending=ending)
    if note.cause:
        return Standing(
            status=status, outcome="silent_stop", ending=f"Its last reply was empty ({note.cause})."
        )
    return Standing(status=status, outcome="done", ending="Its last reply was a whole answer.")


def _after_error(text: str, *, rate_limited: bool) -> Standing:
    reason = "It hit a usage limit" if rate_limited else "It stopped after an API error"
    status: Status = "rate_limited" if rate_limited else "needs_you"
    return Standing(status=status, reason=reason, quote=text, outcome="failed", ending=reason)
