"""Tells which calls came from one reply. Those that fail alike count once: the model saw none fail."""

from msgspec.structs import replace

from ops_bus.events.turns import CallMeasures, Turn
from ops_bus.value import Value

_ASKED = 50
_FAILURES = 8
_AT_ONCE = 1.0  # Seconds: too few for a model to reply in.


class FailedCall(Value, array_like=True):
    """A failed call's fingerprints, and the number of the reply that asked for it."""

    reply: int | None
    at: float
    call: int
    result: int | None


class Batches(Value):
    """A run's calls that await their results, and its latest failures."""

    asked: tuple[tuple[int, int], ...] = ()  # Calls whose results are to come, with their replies' numbers.
    failures: tuple[FailedCall, ...] = ()

    def after_turn(self, turn: Turn, reply: int) -> "Batches":
        asked = [(call.measures.call, reply) for call in turn.tools if call.measures and call.result is None]
        return replace(self, asked=(*self.asked, *asked)[-_ASKED:]) if asked else self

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
