"""What is remembered of a run's last replies and calls. Each part is bounded."""

from msgspec.structs import replace

from ops_bus.events.turns import CallMeasures
from ops_bus.value import Value
from ops_console.kernel import Row
from ops_console.rules.loops.calls import Batches, PastCall

_CALLS_KEPT = 128
_KEY = 4  # Bytes.
_PERIODS = (1, 2, 3)  # A model may take turns among a few wordings.
_WHOLE = 7  # A repeat that follows a prompt counts 1 of this: a chatty person can draw a dozen in a row.


class ContextWindow(Value, gc=False):
    """The calls since a run's last compaction, and those that it remembers from before."""

    keys: bytes = b""  # Of distinct calls with their results, the latest last. Bytes are quick to search.
    distinct: int = 0  # How many of them were made since the last compaction.
    calls: int = 0
    excused: bool = False  # Since then it has made a new call, or waited.
    wasted: int = 0  # Contexts in a row, before this one, that held only repeats.

    def after_call(self, measures: CallMeasures) -> "ContextWindow":
        if measures.only_waits:
            return replace(self, excused=True)
        if measures.result is None:
            return self
        key = ((measures.call ^ measures.result ^ sum(measures.counts)) % 2**32).to_bytes(_KEY)
        place, keys = self.keys.find(key), self.keys
        if place % _KEY:  # Not found, or only astride two keys.
            keys = keys[_KEY - _KEY * _CALLS_KEPT :] + key
            return replace(self, keys=keys, distinct=self.distinct + 1, calls=self.calls + 1, excused=True)
        is_polled = place >= len(keys) - _KEY * self.distinct
        keys = keys[:place] + keys[place + _KEY :] + key
        return replace(self, keys=keys, distinct=self.distinct + (not is_polled), calls=self.calls + 1)


class PastReply(Value, array_like=True, gc=False):
    """What is remembered of one reply."""

    words: bytes
    passages: tuple[int, ...]
    calls: tuple[int, ...]


class Answers(Value, gc=False):
    """The latest answers with no call between them, as when a hook will not let the model stop."""

    last: tuple[bytes, ...] = ()  # Their words, the latest first.
    repeats: tuple[int, ...] = (0, 0, 0)  # For each period, the weight of the latest row of repeats.

    def after(self, words: bytes, *, after_user: bool) -> tuple["Answers", int]:
        """With one more answer, and how many times that has now come."""
        last = (words, *self.last)[: len(_PERIODS)]
        if words not in self.last:
            return Answers(last=last), 1
        weight = 1 if after_user else _WHOLE
        repeats = tuple(
            count + weight if self.last[period - 1 : period] == (words,) else 0
            for period, count in zip(_PERIODS, self.repeats, strict=True)
        )
        times = 1 + max(count // (period * _WHOLE) for period, count in zip(_PERIODS, repeats, strict=True))
        return Answers(last=last, repeats=repeats), times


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
