"""Scores how much a text repeats itself. Only windows of it are read, so a longer text costs no more."""

import re
import zlib

from ops_agents.intake.excerpts import ending
from ops_bus.events.turns import Repetition

_WINDOW = 4096
_WINDOWS = 6
_LEAST_TO_COMPRESS = 1000  # Bytes. Less does not compress well, whatever it says.
_WORD = re.compile(r"\w+")
_NEW_WORDS = 3

_ENDING = 8192
_LEAST_FOR_COPIES = 200
_LEAST_PASSAGE = 100
_RAGGED_END = 8  # A token limit cuts a character in half, or a closing fence follows.
_PROBE = 16
_MOST_PROBES = 32
_RULES_AND_FENCES = "-=_+|*`─━═┴┘"  # The foot of a wide table is no loop.
_NUMBER = re.compile(r"[0-9]{1,9}")

_FRAGMENT = 160
_NOTABLE_RATIO = 0.25  # Above it, no fragment is worth sending.


def repetition_of(text: str, *, keep_text: bool) -> Repetition:
    if len(text) < _LEAST_FOR_COPIES:
        return Repetition()
    ratio, densest = _best_compression(text)
    copies = _copies_of_ending(text)
    repeating = text if copies > 1 else densest if ratio is not None and ratio < _NOTABLE_RATIO else ""
    fragment = ending(repeating[-_WINDOW:], _FRAGMENT) if keep_text else ""
    return Repetition(ratio=ratio, copies=copies, fragment=fragment)


def _best_compression(text: str) -> tuple[float | None, str]:
    """A healthy opening would hide a loop in the ratio of the whole, so windows are compressed alone."""
    last = max(len(text) - _WINDOW, 0)
    steps = min(-(-last // _WINDOW), _WINDOWS - 1)
    starts = (last * n // (steps or 1) for n in range(steps + 1))
    windows = [text[start : start + _WINDOW] for start in starts]
    sized = [(window.encode(errors="replace"), window) for window in windows]
    ratios = [(_ratio(raw), window) for raw, window in sized if len(raw) >= _LEAST_TO_COMPRESS]
    return next((each for each in sorted(ratios) if not _fills_a_template(*each)), (None, ""))


def _fills_a_template(ratio: float, window: str) -> bool:
    """JSON, tables and boilerplate code compress as well as a loop does, but they keep bringing new words."""
    if ratio >= _NOTABLE_RATIO:
        return False
    words = _WORD.findall(window)[:-1]  # The window may cut the last one short.
    earlier = len(words) * 2 // 3
    return len(set(words[earlier:]).difference(words[:earlier])) >= _NEW_WORDS


def _ratio(raw: bytes) -> float:
    packer = zlib.compressobj(level=1, wbits=-12, memLevel=4)  # A small state is quick to set up.
    return round(len(packer.compress(raw) + packer.flush()) / len(raw), 4)


def _copies_of_ending(text: str) -> int:
    """How often the closing passage occurs.

    The passage reaches back to where the last words were last said, so a refrain that closes
    otherwise different sections counts once. Probes cover all of it, or a template filled with
    different names would count as copies.
    """
    text = "".join(_without_numbering(text[-_ENDING:]).split()).rstrip(_RULES_AND_FENCES)
    last = len(text) - _RAGGED_END - _PROBE
    if len(text) < _LEAST_FOR_COPIES:
        return 1
    before = text.rfind(text[last : last + _PROBE], 0, last + _PROBE - 1)
    if before < 0:
        return 1
    reach = max(last - before, _LEAST_PASSAGE) - _PROBE
    steps = min(-(-reach // _PROBE), _MOST_PROBES)
    starts = (last - reach * n // steps for n in range(steps + 1))
    found = [text.count(text[start : start + _PROBE]) for start in starts]
    least, usual = min(found), sorted(found)[len(found) // 2]
    return usual if usual == least + 1 else least  # A probe across the seam of two copies is found once less.


def _without_numbering(text: str) -> str:
    """Numbers that only count on, as in a list, say nothing new. All others stay."""
    expected = -1

    def keep_unless_next(match: re.Match[str]) -> str:
        nonlocal expected
        is_next, expected = int(match[0]) == expected, int(match[0]) + 1
        return "#" if is_next else match[0]

    return _NUMBER.sub(keep_unless_next, text)
