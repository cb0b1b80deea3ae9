"""Scores replies that repeat across turns.

A shared passage counts only together with high overall similarity. Answers with no call between them are
scored apart: they come when a hook or a loop of prompts will not let the model stop.
"""

import re
from zlib import crc32

from ops_bus.config.watch import LoopsTable
from ops_bus.events.turns import Turn, TurnMeasures
from ops_bus.value import Value
from ops_console.rules.loops.detectors import SAME_ANSWER, SAME_REPLY, Score, overlap

_REMEMBERED = 12
_PERIODS = (1, 2, 3)  # A model may take turns among a few wordings.
_WHOLE = 7  # A repeat that follows a prompt counts 1 of this: a chatty person can draw a dozen in a row.


class PastReply(Value, array_like=True):
    """What is remembered of one reply."""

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


class Answers(Value):
    """The latest answers that had no call between them."""

    last: tuple[bytes, ...] = ()  # Their words, the latest first.
    repeats: tuple[int, ...] = (0, 0, 0)  # For each period, the weight of the latest row of repeats.


def read_answer(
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
    return answers, [Score(SAME_ANSWER, times, turn.text)]


def _without_counter(text: str) -> bytes:
    """A fingerprint of the words of a text that has numbers too."""
    words = " ".join(re.findall(r"[^\W\d]+", text))
    return crc32(words.encode()).to_bytes(4) if words and re.search(r"\d", text) else b""
