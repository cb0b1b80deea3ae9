"""Scores tool calls for repeats, near-repeats and cycles that gain nothing.

Any call that is repeated with no pause can be a loop. Across pauses most repeats are polling, so there only
setbacks count: calls that fail, and edits that undo one another.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise, takewhile

from msgspec.structs import replace

from ops_bus.events.turns import ANY_FILE, CallMeasures, ToolCall
from ops_bus.value import Value
from ops_console.rules.loops.detectors import CYCLE, NEAR_CALLS, SAME_CALL, Detector, Score, overlap

_REMEMBERED = 24
_TELLING_RESULT = 24  # Bytes. Calls of all sorts answer "ok", so a shorter result links no two calls.
_SUMMARY = 64  # Bytes. In a result this short, a count is the point and not a footnote.
_REWORDED = 0.7
_COMPARED = 2  # Against many, one call whose target shares a bit with a common word would match all the rest.
_ASKED = 50
_FAILURES = 8
_AT_ONCE = 1.0  # Seconds: too few for a model to reply in.

Repeats = tuple[tuple[Detector, int], ...]
_PROGRESS: Repeats = ((SAME_CALL, 1), (CYCLE, 0), (NEAR_CALLS, 0))


class Novelty(IntEnum):
    """How much of a call's result was new."""

    NEW = 0
    COUNTDOWN = 1  # The same long result but for a falling count: progress, or just the steps that are left.
    NEAR_REPEAT = 2
    REPEAT = 3


NEW, _NEAR_REPEAT = Novelty.NEW, Novelty.NEAR_REPEAT  # Looking up a member of an enum is slow.


class PastCall(Value, array_like=True, gc=False):
    """What is remembered of one call."""

    call: int
    result: int | None
    words: bytes
    counts: tuple[int, ...]
    novelty: Novelty  # Compared with the calls since the last pause.
    pauses: int = 0  # How many the run had made by then.
    novelty_in_all: Novelty = Novelty.NEW  # Compared with all that are remembered.
    edits: int | None = None
    is_setback: bool = False

    @property
    def is_repeat(self) -> bool:
        return self.novelty >= _NEAR_REPEAT


class FailedCall(Value, array_like=True):
    """A failed call's fingerprints, and the number of the reply that asked for it."""

    reply: int | None
    at: float
    call: int
    result: int | None


class Batches(Value):
    """Which calls came from one reply. Those that fail alike count once: the model saw none fail."""

    asked: tuple[tuple[int, int], ...] = ()  # Calls whose results are to come, with their replies' numbers.
    failures: tuple[FailedCall, ...] = ()

    def expecting(self, call: int, reply: int) -> "Batches":
        return replace(self, asked=(*self.asked[1 - _ASKED :], (call, reply)))

    def answered(self, call: int) -> tuple["Batches", int | None]:
        """Without this call, and the number of the reply that asked for it, if that has been told."""
        for place, (asked, reply) in enumerate(self.asked):
            if asked == call:
                return replace(self, asked=self.asked[:place] + self.asked[place + 1 :]), reply
        return self, None

    def after_failure(self, measures: CallMeasures, reply: int | None) -> tuple["Batches", bool]:
        """With this failure, and whether another call of its reply failed alike.

        Where the reply is not known, different calls that fail at once are taken to share one.
        """
        failure = FailedCall(reply=reply, at=measures.at or 0, call=measures.call, result=measures.result)
        alike = [each for each in self.failures if each.result == failure.result]
        if reply is not None:
            together = any(each.reply == reply for each in alike)
        else:
            at_once = [each.call for each in alike if failure.at and abs(failure.at - each.at) < _AT_ONCE]
            together = bool(at_once) and failure.call not in at_once
        return replace(self, failures=(*self.failures, failure)[-_FAILURES:]), together


def read_call(
    past: tuple[PastCall, ...], call: ToolCall, measures: CallMeasures, pauses: int
) -> tuple[tuple[PastCall, ...], list[Score]]:
    """The calls to remember, and this one's scores."""
    novelty = novelty_in_all = NEW
    if same_result := [each for each in past if each.result == measures.result]:
        novelty = _novelty(measures, [each for each in same_result if each.pauses == pauses])
        novelty_in_all = _novelty(measures, same_result)
    latest = PastCall(
        call=measures.call,
        result=measures.result,
        words=measures.words,
        counts=measures.counts,
        novelty=novelty,
        pauses=pauses,
        novelty_in_all=novelty_in_all,
        edits=measures.edits,
        is_setback=measures.failed or _reverts(measures, past),
    )
    calls, repeats = (*past[1 - _REMEMBERED :], latest), _PROGRESS
    if latest.is_repeat:
        repeats = _repeats([each for each in calls if each.pauses == pauses])
    if latest.is_setback and (setbacks := _setbacks_since_a_gain(calls)):
        repeats += _repeats(setbacks)
    # An unseen result may have been new, so such calls must repeat twice as often.
    weight = 1 if measures.result is not None else 0.5
    fragment = f"{call.name} {call.args}".strip() + (f" → {call.result}" if call.result else "")
    return calls, [Score(detector, count * weight, fragment) for detector, count in repeats]


def _setbacks_since_a_gain(calls: Sequence[PastCall]) -> list[PastCall]:
    streak = takewhile(lambda each: each.novelty_in_all >= Novelty.NEAR_REPEAT, reversed(calls))
    return [replace(each, novelty=each.novelty_in_all) for each in streak if each.is_setback][::-1]


def _reverts(measures: CallMeasures, past: Sequence[PastCall]) -> bool:
    """Whether an edit is made again, after another edit of its file."""
    if measures.edits is None:
        return False
    since = list(takewhile(lambda each: each.call != measures.call, reversed(past)))
    files = {each.edits for each in since} - {None}
    overlaps = bool(files) if measures.edits == ANY_FILE else not files.isdisjoint((measures.edits, ANY_FILE))
    return overlaps and len(since) < len(past)


def _repeats(calls: Sequence[PastCall]) -> Repeats:
    latest, streak = calls[-1], list(takewhile(lambda each: each.is_repeat, reversed(calls)))
    times = 1 + sum(each.novelty is Novelty.REPEAT and each.call == latest.call for each in streak)
    again = [each for each in streak if each.result == latest.result]
    return (
        (SAME_CALL, times),
        # Running a set of checks once more is no circle; that takes a second round, and more than one call.
        (CYCLE, len(streak) if times > 2 and _differ(streak) else 0),
        (NEAR_CALLS, len(again) if _differ(again) else 0),
    )


def _differ(calls: Sequence[PastCall]) -> bool:
    return len({each.call for each in calls}) > 1


def _novelty(measures: CallMeasures, same_result: Sequence[PastCall]) -> Novelty:
    if counts := [each.counts for each in same_result if each.call == measures.call]:
        if not _a_count_falls([*counts, measures.counts]):
            return Novelty.REPEAT
        return Novelty.NEW if measures.result_size < _SUMMARY else Novelty.COUNTDOWN
    if measures.result_size >= _TELLING_RESULT and _rewords(measures, same_result[-_COMPARED:]):
        return Novelty.NEAR_REPEAT
    return Novelty.NEW


def _a_count_falls(counts: Sequence[tuple[int, ...]]) -> bool:
    """A number that has just fallen, and never rose, cannot go on for ever. Noise rises too."""
    return any(
        series[-1] < series[-2] and all(later <= earlier for earlier, later in pairwise(series))
        for series in zip(*counts, strict=False)
    )


def _rewords(measures: CallMeasures, earlier: Sequence[PastCall]) -> bool:
    """Whether a call fails like a similar one, or only adds, drops or reorders words.

    Work through a list or a grid does none of these: each call drops one target and names another.
    """
    return any(
        overlap(measures.words, other.words) >= _REWORDED
        and (measures.failed or _one_holds_the_other(measures.words, other.words))
        for other in earlier
    )


def _one_holds_the_other(words: bytes, other: bytes) -> bool:
    these, those = int.from_bytes(words), int.from_bytes(other)
    return these | those in (these, those)
