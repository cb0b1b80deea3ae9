"""A session's state: what it is doing or waiting for, and what closing it now would mean."""

from collections.abc import Iterable
from typing import TypedDict

from msgspec import Struct, field
from msgspec.structs import replace

from ops_agents.clis import dialect
from ops_agents.clis.message import TORN, Observation
from ops_agents.clis.reader import Reader, after_error
from ops_agents.intake import Intake
from ops_agents.replies.reply import last_words
from ops_agents.replies.resets import reset_time
from ops_agents.sessions.hook_files import HookNote, SessionOrigin
from ops_bus.endings import Evidence, Sign, Witness
from ops_bus.events.runs import Status, StatusChanged
from ops_bus.value import Value

_FIRST_PROMPT_WITHIN = 30.0  # A headless session has its prompt at once. Any other waits for a person.
_QUICK_RETRIES = 10.0  # A CLI that has been told a reset time may still get through so soon.
_QUOTED_CHARACTERS = 300
_QUIT = Observation("quit", "The session was closed with its work unfinished.")


class SessionState(Value):
    """A session's status with its `reason`, and the `sign` and `ending` that closing it now would give."""

    status: Status
    reason: str = ""
    quote: str = ""  # The session's own words, which may be yet to be masked.
    until: float | None = None  # When a usage limit resets.
    asker: str = ""  # The subagent that waits for an answer.
    sign: Sign = field(default=TORN.sign, name="outcome")  # The name under which it is stored.
    ending: str = TORN.sentence

    @property
    def observation(self) -> Observation:
        return Observation(self.sign, self.ending, self.quote if self.sign == "failed" else "")


WORKING = SessionState(status="running")
UNPROMPTED = SessionState(status="running", ending="The session was closed before any prompt.")


class LegAddress(TypedDict):
    """The fields by which an event names its leg."""

    run: str
    leg: int


class PublishedCounts(Struct):
    """What has been published. It is stored, so that a restarted sidecar goes on from here."""

    since: float = 0  # Older messages are the history of a resumed or forked session.
    replies: dict[str, int] = {}  # For each file, how many.
    results: dict[str, int] = {}
    compactions: int = 0
    has_prompt: bool = False
    nudges: list[tuple[float, str]] = []  # When and why. Each waits until the reply before it is out.


class Unwritten(Value):
    """Encoded events that may not all be in the outbox yet, and the id of the first."""

    source: str
    first: int
    bodies: tuple[bytes, ...]


class SessionProgress(Struct):
    """How far a session has been followed. It is stored, and is all that a restarted sidecar needs."""

    origin: SessionOrigin
    counted: PublishedCounts
    began_at: float = 0  # Of the leg, or under the wrapper of the execution.
    heard_at: float = 0  # From a hook.
    judged_from: float = 0  # Earlier records say nothing of how this leg ends.
    attended: bool | None = None
    prompted: bool = False  # Since the last stop.
    compactions: int = 0  # By the hooks' count.
    closing: bool = False  # The hooks have said their last.
    open: bool = False  # The leg has not ended.
    followed: bool = True  # Its process lives, or did a moment ago.
    state: SessionState = field(default=UNPROMPTED, name="standing")  # By the hooks' notes alone.
    told: StatusChanged | None = None  # The status last published.
    last_note: str = ""  # Its name. It has been counted, though it may not have been removed.
    unwritten: Unwritten | None = None

    def __post_init__(self) -> None:
        # Release 0.1.0 kept no count of the results and compactions that it had told, up to the last hook.
        if self.counted.replies and not self.counted.results:
            self.counted.since = max(self.counted.since, self.heard_at)

    @property
    def holds_ending(self) -> bool:
        """Whether the hooks have told what decides the leg's ending, which must survive a power cut."""
        return self.closing or self.state.sign != TORN.sign

    @property
    def address(self) -> LegAddress:
        return LegAddress(run=self.origin.run, leg=self.origin.leg)


def after_note(note: HookNote, state: SessionState, intake: Intake) -> SessionState:
    """The state that follows a hook's note. It is stored for weeks, so its quote is masked already."""
    state = _after_note(note, state)
    return replace(state, quote=intake.quote(state.quote, _QUOTED_CHARACTERS))


def _after_note(note: HookNote, state: SessionState) -> SessionState:
    if note.outcome:  # The hook ended the leg itself.
        return SessionState(status="running", sign=note.outcome, ending=note.reason)
    match note.moment:
        case dialect.PROMPT | dialect.WAIT_OVER:
            return WORKING
        case dialect.BEFORE_TOOL | dialect.AFTER_TOOL:
            return _after_tool(note, state)
        case dialect.PERMISSION if note.tool or state.status != "needs_you":  # A notice repeats the request.
            reason = f"It asks for permission to use {note.tool}" if note.tool else "It asks you"
            return SessionState(
                status="needs_you", reason=reason, quote=note.args or note.text, asker=note.subagent
            )
        case dialect.NOTICE if note.idle and state.status == "running":
            return replace(state, status="idle")
        case dialect.STOP if not note.subagent:
            return _after_reply(note)
        case dialect.FAILURE if not note.subagent:
            until = reset_time(note.text, note.at) if note.rate_limited else None
            error = after_error(note.text, is_limit=note.rate_limited)
            return _waiting_after(error, note.rate_limited, until)
    return state


def _waiting_after(error: Observation, is_limit: bool, until: float | None) -> SessionState:
    return SessionState(
        status="rate_limited" if is_limit else "needs_you",
        reason=error.sentence,
        quote=error.quote,
        until=until,
        sign=error.sign,
        ending=error.sentence,
    )


def _after_tool(note: HookNote, state: SessionState) -> SessionState:
    """One subagent's work says nothing of another's question, nor of a main agent that has stopped."""
    concerns_us = note.subagent == state.asker if state.status == "needs_you" else not note.subagent
    return WORKING if concerns_us else state


def _after_reply(note: HookNote) -> SessionState:
    status: Status = "running" if note.goes_on else "idle"
    if note.background:
        reason, ending = "It waits for its background work.", "It ended with background work still running."
        return SessionState(status=status, reason=reason, sign="abandoned", ending=ending)
    sign, ending = last_words(note.reply)
    return SessionState(status=status, sign=sign, ending=ending)


def live_state(
    progress: SessionProgress,
    readers: Iterable[Reader],
    now: float,
    *,
    attended: bool | None,
    patience: float,
) -> SessionState:
    """The state of a live session, by its hooks and its records together.

    `patience` is how long the CLI may go on retrying, with no reset time, before that counts as a wait.
    """
    state = progress.state
    is_retrying = bool(state.until) and now - progress.heard_at >= _QUICK_RETRIES  # By a hook's word.
    for reader in readers:
        ending, limit = reader.ending, reader.limit
        # No hook follows an interrupt, nor an error in some CLIs.
        is_news = ending is not None and (ending.at or now) > max(progress.heard_at, progress.judged_from)
        if ending and ending.sign == "failed" and (is_news or state.sign == "failed"):
            is_retrying = False
            is_limit = bool(limit) or state.status == "rate_limited"
            state = _waiting_after(ending, is_limit, (limit and limit.resets_at) or state.until)
        elif ending and ending.sign == "interrupted" and is_news:
            state = SessionState(status="idle", reason=ending.sentence)
        elif limit:
            may_retry_for = _QUICK_RETRIES if limit.resets_at else patience
            if progress.judged_from < limit.since <= now - may_retry_for:
                return _waiting_after(after_error(limit.message, is_limit=True), True, limit.resets_at)
    if state.sign == "failed" and attended is False and not is_retrying:
        return WORKING  # It is about to exit, and its ending tells the rest.
    if state == UNPROMPTED and progress.heard_at and now - progress.began_at > _FIRST_PROMPT_WITHIN:
        return replace(state, status="idle")
    return state


def evidence_of(witness: Witness, seen: Observation, intake: Intake, *, attended: bool | None) -> Evidence:
    """An observation as evidence that may leave this host, with its quote masked."""
    if attended and seen.sign in ("torn", "denied", "abandoned"):
        seen = _QUIT  # A person sees what is left undone, and may leave at any time.
    error = intake.quote(seen.quote, _QUOTED_CHARACTERS) if seen.sign == "failed" else ""
    reason = with_quote(seen.sentence, seen.quote, intake)
    return Evidence(witness=witness, sign=seen.sign, reason=reason, cause=error)


def with_quote(sentence: str, quote: str, intake: Intake) -> str:
    quoted = intake.quote(quote, _QUOTED_CHARACTERS)
    return f"{sentence}: {quoted}" if quoted else sentence
