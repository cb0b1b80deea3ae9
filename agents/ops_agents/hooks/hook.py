"""One call of the hook: a payload in, a note left, and perhaps an answer out."""

import faulthandler
import os
import sys
import time

from ops_agents.bounded import MAX_RECORD_BYTES, check_limits
from ops_agents.clis.dialect import (
    AFTER_TOOL,
    BEFORE_TOOL,
    END,
    FAILURE,
    STOP,
    TAKEN_OVER,
    TIMEOUT_SECONDS,
    Dialect,
    dialect_of,
)
from ops_agents.hooks.inbox import MirroredInbox
from ops_agents.hooks.payload import HookPayload
from ops_agents.hooks.process import agent_pid, interrupt_if_headless, is_attended
from ops_agents.hooks.quick_json import dumps, loads
from ops_agents.hooks.spool import SESSIONS, Spool
from ops_agents.hooks.steering import HookDecision, HookState
from ops_agents.legs import joining


def main(cli: str, agent: str, home: str, parent: str = "") -> None:
    """Prints a whole answer or nothing. The command line around it hides any error and exits 0."""
    # It exits before the CLI would report a time-out, and costs less to import than `signal`.
    faulthandler.dump_traceback_later(TIMEOUT_SECONDS - 0.5, exit=True)
    spool = Spool(os.path.expanduser(os.environ.get("OPS_CONSOLE_HOME") or home))  # noqa: PTH111
    if output := answer(dialect_of(cli), _payload(), spool, agent, agent_pid(parent)):
        sys.stdout.buffer.write(dumps(output) + b"\n")
        sys.stdout.flush()
    os._exit(0)  # All files are closed, and tidying up the interpreter takes a tenth of the time.


def _payload() -> dict[str, object]:
    try:
        check_limits(data := sys.stdin.buffer.read(MAX_RECORD_BYTES + 1))
        if not isinstance(fields := loads(data), dict):
            raise ValueError("not a JSON object")
    except ValueError as error:
        sys.exit(f"ops-console: the hook's payload is refused: {error}")
    return fields


def answer(
    dialect: Dialect, fields: dict[str, object], spool: Spool, agent: str, pid: int
) -> dict[str, object] | None:
    """Leaves the note, and returns the answer for the CLI, if there is one.

    Raises OSError if the files cannot be written: a nudge that is not remembered would be sent for ever.
    """
    payload, wrapper = HookPayload(dialect, fields), joining.joined()
    if not payload.moment or not payload.session:
        return None
    notes = os.environ.get(joining.NOTES) or os.devnull  # The wrapper reads its own sessions' notes.
    with spool.locked(payload.session):
        state = HookState(spool.read(SESSIONS, payload.session))
        if state.is_echo(payload.fingerprint(), f"{agent} {__file__}"):
            spool.write(SESSIONS, payload.session, vars(state))
            return None
        was_attached = state.run == payload.session and not (wrapper and wrapper.run == state.run)
        if wrapper or state.run != payload.session:  # A run keeps its agent, whatever is attached later.
            state.agent = wrapper.agent if wrapper else agent
        decision = HookDecision(payload, state, MirroredInbox(spool, state.agent))
        decision.decide(pid, wrapper, wrapper_nudges=os.path.exists(f"{notes}/{joining.RESUMES}"))  # noqa: PTH110
        spool.write(SESSIONS, payload.session, vars(state))
        origin = _origin(dialect, payload, state, wrapped=bool(wrapper))
        attended = is_attended(pid, dialect) if decision.facts.get("opens") else None
        note = {
            "origin": origin,
            "at": time.time(),
            "attended": attended,
            **payload.facts(),
            **decision.facts,
        }
        if os.path.isdir(notes):  # noqa: PTH112
            Spool(notes).leave_note(note)
            if was_attached:
                spool.leave_note({"origin": origin, "at": note["at"], "moment": TAKEN_OVER})
        else:
            spool.leave_note(note, durable=_tells_ending(payload, decision))
    if decision.halt:
        if payload.moment in (BEFORE_TOOL, AFTER_TOOL) and not dialect.halts_at_a_tool:
            interrupt_if_headless(pid, dialect)
        return dialect.halt(payload.event, decision.halt)
    return dialect.inform(payload.event, "\n\n".join(decision.say)) if decision.say else None


def _tells_ending(payload: HookPayload, decision: HookDecision) -> bool:
    """A last reply or error counts too: it decides the ending, and some CLIs exit with no further hook."""
    is_last_word = payload.moment in (STOP, FAILURE) and not (payload.subagent or decision.say)
    return is_last_word or payload.moment == END or "outcome" in decision.facts


def _origin(dialect: Dialect, payload: HookPayload, state: HookState, *, wrapped: bool) -> dict[str, object]:
    return {
        "cli": dialect.name,
        "session": payload.session,
        "agent": state.agent,
        "run": state.run,
        "leg": state.leg,
        "pid": state.pid,
        "wrapped": wrapped,
        "folder": payload.text("cwd"),
        "transcript": dialect.transcript(payload.session, payload.text("transcript_path")),
    }
