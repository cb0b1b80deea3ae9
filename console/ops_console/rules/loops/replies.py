"""Replies across turns: a shared passage counts only together with high overall similarity."""

from ops_bus.config.watch import LoopsTable
from ops_bus.events.turns import Turn, TurnMeasures
from ops_bus.value import Value
from ops_console.rules.loops.detectors import SAME_REPLY, Score, overlap

_REMEMBERED = 12


class PastReply(Value, array_like=True):
    words: bytes
    passages: tuple[int, ...]
    calls: tuple[int, ...]


def read_reply(
    past: tuple[PastReply, ...], turn: Turn, measures: TurnMeasures, loops: LoopsTable
) -> tuple[tuple[PastReply, ...], list[Score]]:
    """The replies to remember, and this one's scores."""
    calls = tuple(call.measures.call for call in turn.tools if call.measures)
    reply = PastReply(words=measures.words, passages=measures.passages, calls=calls)
    remembered = (*past, reply)[-_REMEMBERED:]
    if not reply.passages:
        return remembered, []
    # A status line may well go with different calls, so the calls are part of the reply.
    times = 1 + sum(
        _is_the_same(reply, other, loops.similarity) for other in remembered[:-1] if other.calls == calls
    )
    return remembered, [Score(SAME_REPLY, times, turn.text)]


def _is_the_same(reply: PastReply, other: PastReply, similarity: float) -> bool:
    return (
        not set(reply.passages).isdisjoint(other.passages) and overlap(reply.words, other.words) >= similarity
    )
