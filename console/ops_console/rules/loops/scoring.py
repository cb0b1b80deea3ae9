"""Runs the detectors over a turn or a call."""

import re
from zlib import crc32

from ops_bus.config.watch import LoopsTable
from ops_bus.events.turns import CallMeasures, Repetition, ToolCall, Turn, TurnMeasures
from ops_console.rules.loops import detectors
from ops_console.rules.loops.calls import NEW, read_call
from ops_console.rules.loops.detectors import Detector, Score, overlap
from ops_console.rules.loops.recent import Answers, ContextWindow, PastReply, RecentActivity

_POLLED = 3  # Calls that are made more often than this in one context are a patrol's.
_REPLIES_KEPT = 12
_NO_ANSWERS = Answers()


class Scorer:
    """Takes a run's recent activity through one event, and gathers that event's scores."""

    def __init__(self, recent: RecentActivity, loops: LoopsTable, now: float) -> None:
        self.loops = loops
        self.scores: list[Score] = []
        self._run, self._at = recent.id, now
        self._sent_at, self._called_at, self._pauses = recent.sent_at, recent.called_at, recent.pauses
        self._replies, self._calls, self._answers = recent.replies, recent.calls, recent.answers
        self._batches, self._context = recent.batches, recent.context
        if now - recent.at >= loops.polling_pause:
            self._pause()

    def recent(self) -> RecentActivity:
        return RecentActivity(
            id=self._run,
            at=self._at,
            sent_at=self._sent_at,
            called_at=self._called_at,
            pauses=self._pauses,
            replies=self._replies,
            calls=self._calls,
            answers=self._answers,
            batches=self._batches,
            context=self._context,
        )

    def time_reply(self, at: float | None) -> None:
        if at:
            if self._is_pause(self._sent_at, at):
                self._replies = ()
            self._sent_at = at

    def time_call(self, at: float | None) -> None:
        if at:
            self._pauses += self._is_pause(self._called_at, at)
            self._called_at = at

    def expect_results(self, turn: Turn, reply: int) -> None:
        for call in turn.tools:
            if call.result is None and call.measures:
                self._batches = self._batches.expecting(call.measures.call, reply)

    def take_result(self, measures: CallMeasures) -> int | None:
        """Returns the number of the reply that asked for the call, if that has been told."""
        self._batches, reply = self._batches.answered(measures.call)
        return reply

    def score_reply(self, turn: Turn, *, of_cli: bool) -> None:
        if turn.after_user:  # A person may well ask for the same again.
            self._replies, self._calls, self._context = (), (), ContextWindow()
        if measures := turn.measures:
            self._score_alone(measures.text, detectors.TEXT_COPIES)
            self._score_alone(measures.reasoning, detectors.TEXT_COPIES)
            self._score_across_replies(turn, measures)
            if turn.tools or turn.more_tools:
                self._answers = _NO_ANSWERS
            else:
                self._score_answer(turn, measures, of_cli=of_cli)
        if turn.after_compaction:
            self.score_compaction()

    def score_compaction(self) -> None:
        """Scores contexts in a row that held only what the agent had read before a compaction."""
        context = self._context
        if context.calls:  # Two witnesses may tell of one compaction.
            is_wasted = not context.excused and context.calls <= _POLLED * context.distinct
            self._context = ContextWindow(keys=context.keys, wasted=context.wasted + 1 if is_wasted else 0)
            self.scores.append(Score(detectors.REREADS, self._context.wasted, ""))

    def score_arguments(self, measures: CallMeasures) -> None:
        self._score_alone(measures.args, detectors.ARGS_COPIES)

    def score_call(self, call: ToolCall, measures: CallMeasures, reply: int | None) -> None:
        """`reply` is the number of the turn that asked for the call, if that is known."""
        self._answers, self._context = _NO_ANSWERS, self._context.after_call(measures)
        if measures.only_waits:
            self._pause()
            return
        if measures.failed:
            self._batches, together = self._batches.after_failure(measures, reply)
            if together:
                return
        self._calls, scores = read_call(self._calls, call, measures, self._pauses)
        self.scores += scores
        if self._calls[-1].novelty is NEW:
            self._replies = self._replies[-1:]

    def _pause(self) -> None:
        """What it repeats now may be polling."""
        self._replies, self._pauses = (), self._pauses + 1

    def _is_pause(self, before: float, at: float) -> bool:
        """Time may go back, when a second witness begins to tell of the same night."""
        return before != 0 and abs(at - before) >= self.loops.polling_pause

    def _score_alone(self, repetition: Repetition, copies: Detector) -> None:
        """One text, judged by itself. Nothing that came before can excuse it."""
        if repetition.copies is not None:
            self.scores.append(Score(copies, repetition.copies, repetition.fragment))
        if repetition.ratio is not None:
            self.scores.append(Score(detectors.COMPRESSION, repetition.ratio, repetition.fragment))

    def _score_across_replies(self, turn: Turn, measures: TurnMeasures) -> None:
        """A shared passage makes a repeat only together with high overall similarity."""
        past, calls = self._replies[1 - _REPLIES_KEPT :], []
        for call in turn.tools:
            if call.measures:
                calls.append(call.measures.call)
                past = () if call.measures.only_waits else past
        reply = PastReply(words=measures.words, passages=measures.passages, calls=tuple(calls))
        self._replies = (*past, reply)
        if reply.passages:
            times = 1
            for other in past:
                # A status line may well go with different calls.
                if other.calls == reply.calls and not set(reply.passages).isdisjoint(other.passages):
                    times += overlap(reply.words, other.words) >= self.loops.similarity
            self.scores.append(Score(detectors.SAME_REPLY, times, turn.text))

    def _score_answer(self, turn: Turn, measures: TurnMeasures, *, of_cli: bool) -> None:
        """No pause excuses a repeat. A person may ask for one, so after a prompt it counts for less."""
        # A leg's answers to a list of items may differ only in a number. A CLI's can only be counting.
        words = _without_counter(turn.text) if of_cli else b""
        words = words or measures.words or turn.text[:32].encode(errors="replace")  # An emoji has none.
        if words and turn.kind in ("text", "empty"):
            self._answers, times = self._answers.after(words, after_user=turn.after_user)
            self.scores.append(Score(detectors.SAME_ANSWER, times, turn.text))


def _without_counter(text: str) -> bytes:
    """A fingerprint of the words of a text that has numbers too."""
    words = " ".join(re.findall(r"[^\W\d]+", text))
    return crc32(words.encode()).to_bytes(4) if words and re.search(r"\d", text) else b""
