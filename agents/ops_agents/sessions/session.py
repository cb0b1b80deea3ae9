"""One session of an agent CLI, and its three witnesses: the hooks, the transcript and the stream."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path

from msgspec.structs import replace

from ops_agents.clis import dialect
from ops_agents.clis.message import Observation
from ops_agents.clis.reader import Reader
from ops_agents.clis.registry import CLIS
from ops_agents.clis.stream import StreamTail
from ops_agents.clis.tail import Tail
from ops_agents.intake import Intake
from ops_agents.replies.reply import Call
from ops_agents.sessions.counting import TurnCounter, remainders, total_since
from ops_agents.sessions.hook_files import HookNote, SessionOrigin
from ops_agents.sessions.state import (
    UNPROMPTED,
    WORKING,
    SessionProgress,
    after_note,
    evidence_of,
    live_state,
    with_quote,
)
from ops_bus.config.schema import Config
from ops_bus.endings import Evidence, Witness
from ops_bus.events import runs
from ops_bus.events.base import Event
from ops_bus.events.turns import Usage

_TRANSCRIPT_LAG = 2.0  # Seconds by which a transcript may follow the stream or a hook.
_UNUSED = Observation("quit", UNPROMPTED.ending)


class WatchedSession:
    """Makes events of a session. Turns come from the transcript; with none, from the stream or the hooks."""

    def __init__(self, progress: SessionProgress, config: Config, run_began_at: float | None = None) -> None:
        self.progress = progress
        self._run_began_at = run_began_at  # Where another process has told its earlier turns.
        self.cli = CLIS[progress.origin.cli]
        self.stream: StreamTail | None = None
        self._config = config
        self._intake = Intake(config)
        self._counter = TurnCounter(progress, self._intake)
        self._transcript = self._tail_of(progress.origin.transcript)
        self._subagents: dict[Path, Tail] = {}
        self._stream_waits_since: float | None = None
        self._counts_the_stream = False
        self._total: Usage | None = None

    @property
    def readers(self) -> dict[Witness, Reader]:
        tails: dict[Witness, Tail | None] = {"stream": self.stream, "transcript": self._transcript}
        return {witness: tail.reader for witness, tail in tails.items() if tail}

    @property
    def has_transcript(self) -> bool:
        return self._transcript is not None and self._transcript.exists

    @property
    def attended(self) -> bool | None:
        recorded = self._transcript.reader.attended if self._transcript else None
        return self.progress.attended if recorded is None else recorded

    def begin(self, origin: SessionOrigin, at: float, *, has_history: bool) -> None:
        """Begins a leg, or under the wrapper an execution."""
        progress = self.progress
        progress.origin = replace(origin, transcript=progress.origin.transcript)
        progress.began_at, progress.judged_from = at, at if has_history else 0
        progress.open, progress.closing, progress.heard_at = True, False, 0
        progress.state, progress.told = UNPROMPTED, None
        self._counter.spent.clear()
        if self.stream:
            self.stream.reader.begin_execution()

    def follow(self, transcript: str) -> bool:
        """Follows this transcript from now on. Returns whether it is a new one."""
        if transcript in ("", self.progress.origin.transcript):
            return False
        self.progress.origin = replace(self.progress.origin, transcript=transcript)
        self._transcript = self._tail_of(transcript)
        return True

    def seen_event(self) -> runs.SessionSeen:
        origin, address = self.progress.origin, self.progress.address
        whole = bool(origin.transcript) and not self.progress.counted.since
        return runs.SessionSeen(
            **address, session=origin.session, cli=origin.cli, transcript=origin.transcript, whole=whole
        )

    def _prompt(self) -> Iterator[Event]:
        """The first that its transcript has of this run."""
        reader, counted = self._transcript and self._transcript.reader, self.progress.counted
        if not reader or counted.has_prompt:
            return
        is_resumed = (reader.first_message_at or inf) < counted.since
        if is_resumed and reader.prompt_at < counted.since:
            return
        if prompt := self._intake.prompt(reader.prompt if is_resumed else reader.task):
            counted.has_prompt = True
            yield replace(self.seen_event(), prompt=prompt, whole=False)

    def read_note(self, note: HookNote) -> Iterator[Event]:
        """Takes in a hook's note, and yields the events that it adds."""
        progress = self.progress
        progress.heard_at = note.at
        progress.attended = progress.attended if note.attended is None else note.attended
        progress.compactions += note.compacted
        if not progress.closing:
            progress.state = after_note(note, progress.state, self._intake)
        progress.closing |= bool(note.outcome) or note.moment == dialect.END
        yield from (runs.MessageReceived(message=message) for message in note.received)
        if note.nudged:
            progress.counted.nudges.append((note.at, note.cause))
        if not (self.has_transcript or self.stream):
            yield from self._turns_and_calls_in(note)
            yield from self._counter.nudges(inf)

    def new_events(self, now: float, *, at_rest: bool, until: float | None = None) -> Iterator[Event]:
        """The events for what the records have gained.

        `at_rest`: the session will add nothing to its last message. Records after `until` are the next leg's.
        """
        counter, compactions = self._counter, self.progress.compactions
        if main := self._counted_tail(now, at_rest):
            for tail in self._with_subagents(main):
                yield from counter.new_events(tail, at_rest=at_rest, until=until)
            compactions = max(compactions, counter.compactions_in(main))
        yield from self._prompt()
        yield from counter.compactions(compactions)
        yield from counter.nudges(inf if at_rest else now - _TRANSCRIPT_LAG)
        if at_rest:
            yield from (runs.UsageReported(**self.progress.address, usage=usage) for usage in self._totals())

    def status(self, now: float) -> Iterator[Event]:
        """An event, if what the session waits for has changed."""
        progress = self.progress
        state = WORKING
        if not progress.closing:
            readers = self.readers.values()
            patience = self._config.legs_of(progress.origin.agent).needs_you_after
            state = live_state(progress, readers, now, attended=self.attended, patience=patience)
        reason = with_quote(state.reason, state.quote, self._intake)
        status = runs.StatusChanged(**progress.address, status=state.status, reason=reason, until=state.until)
        if status != progress.told and (progress.told or state.status != "running"):
            progress.told = status
            yield status

    def evidence(self, *, of_every_prompt: bool = False) -> list[Evidence]:
        """What its witnesses would say, if it were closed now. By default that is of its last prompt."""
        progress = self.progress
        denied_since = progress.counted.since if progress.origin.wrapped else progress.judged_from
        seen = [
            (witness, each)
            for witness, reader in self.readers.items()
            for each in reader.observations(since=progress.judged_from, denied_since=denied_since)
        ]
        for witness, reader in self.readers.items() if of_every_prompt else ():
            if reader.left_unanswered and (reader.left_unanswered.at or 0) >= progress.judged_from:
                seen.append((witness, reader.left_unanswered))
        if progress.heard_at:
            was_never_used = progress.state == UNPROMPTED and self.attended is not False and not seen
            seen.append(("hooks", _UNUSED if was_never_used else progress.state.observation))
        return [evidence_of(witness, each, self._intake, attended=self.attended) for witness, each in seen]

    def error(self) -> tuple[str, float | None]:
        """The error that ended or holds its turn, not masked, and the reset if that is a usage limit."""
        since, state = self.progress.judged_from, self.progress.state
        readers = self.readers.values()
        seen = [each for reader in readers for each in reader.observations(since=since)]
        errors = [each.quote or each.sentence for each in [*seen, state.observation] if each.sign == "failed"]
        limits = [each.limit for each in readers if each.limit and each.limit.since >= since]
        resets = [*(each.resets_at for each in limits), state.until]  # Words may leave out the seconds.
        return "\n".join(errors or [each.message for each in limits]), max(filter(None, resets), default=None)

    def _tail_of(self, transcript: str) -> Tail | None:
        """A CLI's hooks may name a transcript that we have no reader for."""
        return self.cli.follow(Path(transcript)) if transcript and self.cli.transcript else None

    def _turns_and_calls_in(self, note: HookNote) -> Iterator[Event]:
        progress = self.progress
        if note.moment == dialect.AFTER_TOOL:
            call = self._intake.call(Call(note.tool, note.args, note.text, note.failed), at=note.at)
            yield runs.ToolUsed(**progress.address, call=call)
        if note.moment == dialect.STOP:
            turn = self._intake.turn(note.reply, after_user=progress.prompted, at=note.at)
            yield runs.TurnTaken(**progress.address, turn=turn)
        if note.moment in (dialect.PROMPT, dialect.STOP):
            progress.prompted = note.moment == dialect.PROMPT

    def _counted_tail(self, now: float, at_rest: bool) -> Tail | None:
        """The source of turns. The stream becomes it, for good, once a transcript has had time to appear."""
        if self.stream and not self._counts_the_stream:
            if self.has_transcript:
                self.stream.discard()
            elif self.stream.reader.message_count:
                self._stream_waits_since = self._stream_waits_since or now
                self._counts_the_stream = at_rest or now - self._stream_waits_since > _TRANSCRIPT_LAG
        return self.stream if self._counts_the_stream else self._transcript

    def _with_subagents(self, main: Tail) -> Iterator[Tail]:
        """The tail, then its subagents' to any depth. Each names its own only once it has been read."""
        yield main
        paths = main.reader.subagent_files()
        for path in paths:
            if path not in self._subagents:
                self._subagents[path] = self.cli.follow(path)
            yield self._subagents[path]
            paths += [each for each in self._subagents[path].reader.subagent_files() if each not in paths]

    def _totals(self) -> Iterator[Usage]:
        """The CLI's own totals, which must follow the messages that they cover."""
        total = total_since(self.readers.values(), self._run_began_at or self.progress.counted.since)
        if total and total != self._total:
            self._total = total
            yield total
        if self.stream:
            by_model, self.stream.reader.stated = self.stream.reader.stated, {}
            yield from map(self._intake.usage, remainders(by_model, self._counter.spent))


@contextmanager
def contained(warning: str, warn: Callable[[str], None]) -> Iterator[None]:
    """Turns any error into a warning. Formats drift and disks fill up, and the rest must still be watched."""
    try:
        yield
    except Exception as error:
        warn(f"{warning}: {error!r}")
