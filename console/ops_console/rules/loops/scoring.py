"""Runs the detectors over a turn or a call, with a bounded memory of what the run did lately."""

import re
from zlib import crc32

from msgspec.structs import replace

from ops_bus.config.watch import LoopsTable
from ops_bus.events.turns import CallMeasures, Repetition, ToolCall, Turn, TurnMeasures
from ops_bus.value import Value
from ops_console.kernel import Row
from ops_console.rules.loops import detectors
from ops_console.rules.loops.calls import Batches, Novelty, PastCall, read_call
from ops_console.rules.loops.detectors import Detector, Score, overlap

_CALLS_KEPT = 128
_POLLED = 3  # Calls that are made more often than this in one context are a patrol's.
_REPLIES_KEPT = 12
_PERIODS = (1, 2, 3)  # A model may take turns among a few wordings.
_WHOLE = 7  # A repeat that follows a prompt counts 1 of this: a chatty person can draw a dozen in a row.


class ContextWindow(Value):
    """The calls since a run's last compaction, and those that it remembers from before."""

    seen: tuple[int, ...] = ()  # Distinct calls with their results, the latest last.
    distinct: int = 0  # How many of them were made since the last compaction.
    calls: int = 0
    excused: bool = False  # Since then it has made a new call, or waited.
    wasted: int = 0  # Contexts in a row, before this one, that held only repeats.

    def after_call(self, measures: CallMeasures) -> "ContextWindow":
        if measures.only_waits:
            return replace(self, excused=True)
        if measures.result is None:
            return self
        key = measures.call ^ measures.result ^ sum(measures.counts)
        is_polled = self.distinct > 0 and key in self.seen[-self.distinct :]
        return replace(
            self,
            seen=(*filter(key.__ne__, self.seen), key)[-_CALLS_KEPT:],
            distinct=self.distinct + (not is_polled),
            calls=self.calls + 1,
            excused=self.excused or key not in self.seen,
        )


class PastReply(Value, array_like=True):
    """What is remembered of one reply."""

    words: bytes
    passages: tuple[int, ...]
    calls: tuple[int, ...]


class Answers(Value):
    """The latest answers with no call between them, as when a hook will not let the model stop."""

    last: tuple[bytes, ...] = ()  # Their words, the latest first.
    repeats: tuple[int, ...] = (0, 0, 0)  # For each period, the weight of the latest row of repeats.


class RecentActivity(Row):
    """A run's last replies and calls, across its legs. `at` is when the last one arrived."""

    table = "lately"

    # The sender's clock, for replies and for calls: a CLI's are told apart, and either may lag by hours.
    sent_at: float = 0.0
    called_at: float = 0.0
    pauses: int = 0
    replies: tuple[PastReply, ...] = ()
    calls: tuple[PastCall, ...] = ()
    answers: Answers = Answers()
    batches: Batches = Batches()
    context: ContextWindow = ContextWindow()

    def after_pause(self) -> "RecentActivity":
        """What it repeats now may be polling."""
        return replace(self, replies=(), pauses=self.pauses + 1)

    def as_of(self, now: float, loops: LoopsTable) -> "RecentActivity":
        return replace(self.after_pause() if now - self.at >= loops.polling_pause else self, at=now)

    def replying_at(self, at: float | None, loops: LoopsTable) -> "RecentActivity":
        replies = () if _is_pause(self.sent_at, at, loops) else self.replies
        return replace(self, sent_at=at or self.sent_at, replies=replies)

    def calling_at(self, at: float | None, loops: LoopsTable) -> "RecentActivity":
        pauses = self.pauses + _is_pause(self.called_at, at, loops)
        return replace(self, called_at=at or self.called_at, pauses=pauses)


def _is_pause(before: float, at: float | None, loops: LoopsTable) -> bool:
    """Time may go back, when a second witness begins to tell of the same night."""
    return bool(before and at and abs(at - before) >= loops.polling_pause)


def score_reply(
    recent: RecentActivity, turn: Turn, loops: LoopsTable, *, of_cli: bool
) -> tuple[RecentActivity, list[Score]]:
    if turn.after_user:  # A person may well ask for the same again.
        recent = replace(recent, replies=(), calls=(), context=ContextWindow())
    recent, rereads = score_compaction(recent) if turn.after_compaction else (recent, [])
    if (measures := turn.measures) is None:
        return recent, rereads
    waits = any(call.measures and call.measures.only_waits for call in turn.tools)
    replies, across = _read_reply(() if waits else recent.replies, turn, measures, loops)
    answers, again = _read_answer(recent.answers, turn, measures, of_cli=of_cli)
    alone = _alone(measures.text, detectors.TEXT_COPIES) + _alone(measures.reasoning, detectors.TEXT_COPIES)
    return replace(recent, replies=replies, answers=answers), alone + across + again + rereads


def score_compaction(recent: RecentActivity) -> tuple[RecentActivity, list[Score]]:
    """Scores contexts in a row that held only what the agent had read before a compaction."""
    context = recent.context
    if not context.calls:  # Two witnesses may tell of one compaction.
        return recent, []
    is_wasted = not context.excused and context.calls <= _POLLED * context.distinct
    context = ContextWindow(seen=context.seen, wasted=context.wasted + 1 if is_wasted else 0)
    return replace(recent, context=context), [Score(detectors.REREADS, context.wasted, "")]


def score_arguments(call: ToolCall) -> list[Score]:
    return _alone(call.measures.args, detectors.ARGS_COPIES) if call.measures else []


def score_call(
    recent: RecentActivity, call: ToolCall, reply: int | None
) -> tuple[RecentActivity, list[Score]]:
    """`reply` is the number of the turn that asked for the call, if that is known."""
    measures = call.measures
    if measures is None:
        return recent, []
    recent = replace(recent, answers=Answers(), context=recent.context.after_call(measures))
    if measures.only_waits:
        return recent.after_pause(), []
    if measures.failed:
        batches, together = recent.batches.after_failure(measures, reply)
        recent = replace(recent, batches=batches)
        if together:
            return recent, []
    calls, scores = read_call(recent.calls, call, measures, recent.pauses)
    replies = recent.replies[-1:] if calls[-1].novelty is Novelty.NEW else recent.replies
    return replace(recent, calls=calls, replies=replies), scores


def _alone(repetition: Repetition, copies: Detector) -> list[Score]:
    """One text, judged by itself. Nothing that came before can excuse it."""
    scores = ((copies, repetition.copies), (detectors.COMPRESSION, repetition.ratio))
    return [Score(detector, score, repetition.fragment) for detector, score in scores if score is not None]


def _read_reply(
    past: tuple[PastReply, ...], turn: Turn, measures: TurnMeasures, loops: LoopsTable
) -> tuple[tuple[PastReply, ...], list[Score]]:
    """A shared passage makes a repeat only together with high overall similarity."""
    calls = tuple(call.measures.call for call in turn.tools if call.measures)
    reply = PastReply(words=measures.words, passages=measures.passages, calls=calls)
    remembered = (*past, reply)[-_REPLIES_KEPT:]
    if not (passages := set(reply.passages)):
        return remembered, []
    times = 1 + sum(
        not passages.isdisjoint(other.passages) and overlap(reply.words, other.words) >= loops.similarity
        for other in remembered[:-1]
        if other.calls == calls  # A status line may well go with different calls.
    )
    return remembered, [Score(detectors.SAME_REPLY, times, turn.text)]


def _read_answer(
    past: Answers, turn: Turn, measures: TurnMeasures, *, of_cli: bool
) -> tuple[Answers, list[Score]]:
    """No pause excuses a repeat. A person may ask for one, so after a prompt it counts for less."""
    if turn.call_count:
        return Answers(), []
    # A leg's answers to a list of items may differ only in a number. A CLI works by calls, so it only counts.
    words = _without_counter(turn.text) if of_cli else b""
    words = words or measures.words or turn.text[:32].encode(errors="replace")  # An emoji has none.
    if not words or turn.kind not in ("text", "empty"):
        return past, []
    weight = 1 if turn.after_user else _WHOLE
    repeats = tuple(
        count + weight if past.last[period - 1 : period] == (words,) else 0
        for period, count in zip(_PERIODS, past.repeats, strict=True)
    )
    times = 1 + max(count // (period * _WHOLE) for period, count in zip(_PERIODS, repeats, strict=True))
    answers = Answers(last=(words, *past.last)[: len(_PERIODS)], repeats=repeats)
    return answers, [Score(detectors.SAME_ANSWER, times, turn.text)]


def _without_counter(text: str) -> bytes:
    """A fingerprint of the words of a text that has numbers too."""
    words = " ".join(re.findall(r"[^\W\d]+", text))
    return crc32(words.encode()).to_bytes(4) if words and re.search(r"\d", text) else b""
