"""One attached session, as the events of its run."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec
import psutil
from msgspec.structs import replace

from ops_agents.hooks import dialects
from ops_agents.intake import Intake
from ops_agents.replies import Call
from ops_agents.sessions import standing
from ops_agents.sessions.counting import Counted, Counter
from ops_agents.sessions.notes import Note, Origin
from ops_agents.sessions.standing import Standing
from ops_agents.transcripts import READERS
from ops_bus.events import runs
from ops_bus.events.base import Event
from ops_bus.events.sessions import SessionSeen
from ops_bus.events.turns import Turn

_CLOCK_SLACK = 2.0  # The system tells a process's start only roughly.
_FIRST_PROMPT_WITHIN = 30.0  # A headless session has its prompt at once. Any other waits for a person.
_QUOTED = 300


class Progress(msgspec.Struct):
    """All that a restarted sidecar needs."""

    origin: Origin
    counted: Counted
    began_at: float = 0  # Of the leg.
    heard_at: float = 0
    open: bool = False  # The leg has not ended.
    followed: bool = True  # Its process lives, or did a moment ago.
    standing: Standing = standing.UNPROMPTED
    told: runs.StatusChanged | None = None


class Session:
    def __init__(self, progress: Progress, host: str, intake: Intake) -> None:
        self.progress = progress
        self.claimed = False  # By the wrapper, which then does the counting.
        self._host = host
        self._intake = intake
        self._counter = Counter(READERS[progress.origin.cli], progress.counted, intake)
        self._counter.follow(progress.origin.transcript, main=True)

    def events_of(self, note: Note) -> Iterator[Event]:
        yield from self._introduce(note)
        self.progress.heard_at = note.at
        self._counter.follow(note.subagent_transcript)
        if not self.claimed and note.moment != dialects.BEFORE_TOOL:
            at_rest = note.moment in (dialects.STOP, dialects.FAILURE, dialects.END)
            yield from self._counts(at_rest=at_rest)
            yield from self._work_in(note)
        yield from (runs.MessageReceived(message=message) for message in note.received)
        self.progress.standing = standing.after(note, self.progress.standing)
        if note.outcome:
            yield from self._end(note.outcome, note.reason)
        elif note.moment == dialects.END:
            yield from self._close()
        yield from self._status()

    def news(self, now: float) -> Iterator[Event]:
        """What the transcripts have gained since the last look."""
        progress = self.progress
        if self.claimed:
            return
        yield from self._counts(at_rest=not progress.open or progress.standing.status == "idle")
        if progress.standing == standing.UNPROMPTED and now - progress.began_at > _FIRST_PROMPT_WITHIN:
            progress.standing = standing.AWAITING_FIRST_PROMPT
        main = self._counter.main
        if main and main.ending and main.ending_at > progress.heard_at:
            progress.standing = standing.after_ending(main.ending, progress.standing)
        yield from self._status()

    def is_alive(self) -> bool:
        """A process that began after the last hook is another, which has been given the same id."""
        with suppress(psutil.Error, ValueError, OverflowError):
            process = psutil.Process(self.progress.origin.pid)
            is_ours = process.create_time() <= self.progress.heard_at + _CLOCK_SLACK
            return self.progress.open and is_ours and process.status() != psutil.STATUS_ZOMBIE
        return False

    def heartbeat(self, now: float) -> runs.Heartbeat:
        origin, elapsed = self.progress.origin, max(0, now - self.progress.began_at)
        return runs.Heartbeat(
            run=origin.run, leg=origin.leg, elapsed=elapsed, scope=origin.folder, sidecar=self._host
        )

    def _introduce(self, note: Note) -> Iterator[Event]:
        progress, before, origin = self.progress, self.progress.origin, note.origin
        is_new = note.opens or not progress.began_at
        # The scope stays where the leg began, wherever the agent goes.
        folder, transcript = (origin if is_new else before).folder, origin.transcript or before.transcript
        progress.origin = origin = replace(origin, folder=folder, transcript=transcript)
        self._counter.follow(transcript, main=True)
        run, leg, cli = origin.run, origin.leg, origin.cli
        if is_new:
            progress.began_at, progress.open = note.at, True
            progress.standing, progress.told = standing.UNPROMPTED, None
        if is_new and not origin.wrapped:
            yield runs.LegStarted(run=run, leg=leg, scope=folder, via=cli, host=self._host, pid=origin.pid)
        if is_new or transcript != before.transcript:
            whole = bool(transcript) and not progress.counted.since
            yield SessionSeen(
                run=run, leg=leg, session=origin.session, cli=cli, transcript=transcript, whole=whole
            )

    def _counts(self, *, at_rest: bool) -> Iterator[Event]:
        run, leg = self.progress.origin.run, self.progress.origin.leg
        for each in self._counter.news(at_rest=at_rest):
            if isinstance(each, Turn):
                yield runs.TurnTaken(run=run, leg=leg, turn=each)
            else:
                yield runs.UsageReported(run=run, leg=leg, usage=each)

    def _work_in(self, note: Note) -> Iterator[Event]:
        run, leg = note.origin.run, note.origin.leg
        if note.moment == dialects.AFTER_TOOL:
            call = self._intake.call(Call(note.tool, note.args, note.text, note.failed), at=note.at)
            yield runs.ToolUsed(run=run, leg=leg, call=call)
        if note.moment == dialects.STOP and (turn := self._counter.answer(note)):
            yield runs.TurnTaken(run=run, leg=leg, turn=turn)
        if note.nudged:
            yield runs.Nudged(run=run, leg=leg, cause=note.cause)
        if note.compacted:
            yield runs.Compacted(run=run, leg=leg)

    def _status(self) -> Iterator[Event]:
        progress, now, main = self.progress, self.progress.standing, self._counter.main
        status = runs.StatusChanged(
            run=progress.origin.run,
            leg=progress.origin.leg,
            status=now.status,
            reason=self._quoting(now.reason),
            until=main.limit_resets_at if main and now.status == "rate_limited" else None,
        )
        if progress.open and status != progress.told and (progress.told or now.status != "running"):
            progress.told = status
            yield status

    def _close(self) -> Iterator[Event]:
        now, main = self.progress.standing, self._counter.main
        ending = main.ending if main else None
        if self.progress.origin.wrapped:  # The command around it goes on.
            self.progress.standing = standing.WORKING
            yield from self._status()
            self.progress.open = False
        elif now.outcome == "done" and ending and ending.outcome == "silent_stop":
            yield from self._end(ending.outcome, ending.reason)  # A stop hook may be shown earlier text.
        else:
            yield from self._end(
                now.outcome, self._quoting(now.ending) if now.outcome == "failed" else now.ending
            )

    def _end(self, outcome: runs.Outcome, reason: str) -> Iterator[Event]:
        progress = self.progress
        if progress.open:
            progress.open, elapsed = False, max(0, progress.heard_at - progress.began_at)
            run, leg = progress.origin.run, progress.origin.leg
            yield runs.LegEnded(run=run, leg=leg, outcome=outcome, reason=reason, elapsed=elapsed)

    def _quoting(self, sentence: str) -> str:
        quote = self._intake.quote(self.progress.standing.quote, _QUOTED)
        return f"{sentence}: {quote}" if quote else sentence
