"""The loop detectors: what each measures, and on which side of its threshold a loop lies."""

from typing import Literal

from msgspec import Struct

from ops_bus.config.watch import LoopsTable


class Detector(Struct, frozen=True):
    """One measure of repetition, with a threshold in `[loops]`."""

    name: str  # Also the key of its threshold in [loops].
    path: Literal["one reply", "across replies", "tool calls"]
    says: str  # What a score means, with a place for it.
    direction: Literal["at least", "at most"] = "at least"

    @property
    def setting(self) -> str:
        return f"loops.{self.name}"

    def threshold(self, loops: LoopsTable) -> float:
        """0 means that the detector is off."""
        return float(getattr(loops, self.name))

    def reaches(self, score: float, level: float) -> bool:
        return score >= level if self.direction == "at least" else score <= level

    def fires(self, score: float, loops: LoopsTable) -> bool:
        threshold: float = getattr(loops, self.name)
        return threshold > 0 and self.reaches(score, threshold)


class Score(Struct, frozen=True, gc=False):
    """What one detector measured in one turn or call."""

    detector: Detector
    score: float
    fragment: str  # What repeats. Empty if text is not recorded.

    @property
    def finding(self) -> str:
        return self.detector.says.format(self.score)


COMPRESSION = Detector(
    "compression", "one reply", "part of a reply compresses to {:g} of its size", "at most"
)
TEXT_COPIES = Detector("text_copies", "one reply", "a reply ends in {:g} copies of one passage")
ARGS_COPIES = Detector("args_copies", "one reply", "a tool argument ends in {:g} copies of one passage")
SAME_REPLY = Detector("same_reply", "across replies", "the same reply came {:g} times")
SAME_ANSWER = Detector("same_answer", "across replies", "one answer came {:g} times, with no call between")
SAME_CALL = Detector("same_call", "tool calls", "one call gave the same result {:g} times")
CYCLE = Detector("cycle", "tool calls", "{:g} calls in a row went round in a circle")
NEAR_CALLS = Detector("near_calls", "tool calls", "a call was reworded {:g} times, to the same result")
REREADS = Detector("rereads", "tool calls", "it only repeated earlier calls after {:g} compactions in a row")

DETECTORS = (
    *(TEXT_COPIES, ARGS_COPIES, COMPRESSION),
    *(SAME_CALL, CYCLE, NEAR_CALLS, REREADS),
    *(SAME_REPLY, SAME_ANSWER),
)


def overlap(words: bytes, other: bytes) -> float:
    """The share of two texts' words that both have."""
    these, those = int.from_bytes(words), int.from_bytes(other)
    return (these & those).bit_count() / ((these | those).bit_count() or 1)
