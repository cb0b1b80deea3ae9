"""Scores contexts that fill up with nothing but what the agent had read before its last compaction."""

from msgspec.structs import replace

from ops_bus.events.turns import CallMeasures
from ops_bus.value import Value
from ops_console.rules.loops.detectors import REREADS, Score

_REMEMBERED = 128
_POLLED = 3  # Calls that are made more often than this in one context are a patrol's.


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
            seen=(*filter(key.__ne__, self.seen), key)[-_REMEMBERED:],
            distinct=self.distinct + (not is_polled),
            calls=self.calls + 1,
            excused=self.excused or key not in self.seen,
        )


def score_rereads(context: ContextWindow) -> tuple[ContextWindow, list[Score]]:
    if not context.calls:  # Two witnesses may tell of one compaction.
        return context, []
    is_wasted = not context.excused and context.calls <= _POLLED * context.distinct
    wasted = context.wasted + 1 if is_wasted else 0
    return ContextWindow(seen=context.seen, wasted=wasted), [Score(REREADS, wasted, "")]
