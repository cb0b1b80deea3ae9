"""Runs the detectors over a turn or a call, with a bounded memory of what the run did lately."""

from msgspec.structs import replace

from ops_bus.config.loops import LoopsTable
from ops_bus.events.turns import MEASURES_VERSION, Repetition, ToolCall, Turn
from ops_console.rules.kernel import Row
from ops_console.rules.loops.calls import Brought, PastCall, read_call
from ops_console.rules.loops.detectors import ARGS_COPIES, COMPRESSION, TEXT_COPIES, Detector, Reading
from ops_console.rules.loops.replies import PastReply, read_reply


class Lately(Row):
    """A run's last replies and calls, across its legs. `at` is when the last one arrived."""

    table = "lately"

    sent_at: float = 0.0  # The same on the sender's clock.
    replies: tuple[PastReply, ...] = ()
    calls: tuple[PastCall, ...] = ()

    def afresh(self) -> "Lately":
        return replace(self, replies=(), calls=())

    def as_of(self, now: float, sent_at: float | None, loops: LoopsTable) -> "Lately":
        """An agent that paused is polling, so what it did before is forgotten."""
        sent_at = max(sent_at or 0, self.sent_at)
        paused = max(now - self.at, sent_at - self.sent_at) >= loops.polling_pause
        return replace(self.afresh() if paused else self, at=now, sent_at=sent_at)


def score_reply(lately: Lately, turn: Turn, loops: LoopsTable) -> tuple[Lately, list[Reading]]:
    if turn.after_user:  # A person may well ask for the same again.
        lately = lately.afresh()
    measures = turn.measures
    if measures is None or measures.version != MEASURES_VERSION:
        return lately, []
    replies, readings = read_reply(lately.replies, turn, measures, loops)
    alone = _alone(measures.text, TEXT_COPIES) + _alone(measures.reasoning, TEXT_COPIES)
    return replace(lately, replies=replies), alone + readings


def score_arguments(call: ToolCall) -> list[Reading]:
    measures = call.measures
    return _alone(measures.args, ARGS_COPIES) if measures and measures.version == MEASURES_VERSION else []


def score_call(lately: Lately, call: ToolCall) -> tuple[Lately, list[Reading]]:
    measures = call.measures
    if measures is None or measures.version != MEASURES_VERSION or measures.only_waits:
        return lately, []
    calls, readings = read_call(lately.calls, call, measures)
    replies = lately.replies[-1:] if calls[-1].brought is Brought.NEWS else lately.replies
    return replace(lately, calls=calls, replies=replies), readings


def _alone(repetition: Repetition, copies: Detector) -> list[Reading]:
    """One text, judged by itself. Nothing that came before can excuse it."""
    scores = ((copies, repetition.copies), (COMPRESSION, repetition.ratio))
    return [Reading(detector, score, repetition.fragment) for detector, score in scores if score is not None]
