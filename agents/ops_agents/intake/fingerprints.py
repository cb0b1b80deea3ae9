"""Scores and fingerprints of texts, by which the rules judge texts that they never see, in any language.

Only windows of a text are read, so a longer one costs no more.
"""

import re
import string
import zlib

from ops_agents.intake.excerpts import ending
from ops_bus.events.turns import Repetition

_WIDE_MARK = re.compile(r"[^\x00-\x7f\w]")
_MARKS = string.punctuation.replace("_", "").encode()
_WITHOUT_MARKS = bytes.maketrans(_MARKS, b" " * len(_MARKS))
_SENTENCE_END = re.compile(r"[.!?]\s|[\n。．！？؟।]")  # noqa: RUF001
_WORDS_FROM = 3000  # Characters: half from each end.
_LEAST_SENTENCE = 50  # Bytes, which suits dense scripts and sparse ones alike.
_PASSAGES = 4

_RESULT_FROM = 32_768
_LEAST_SHAPE = 8
_ASCII = bytes(range(128))
_JOINED = {ord(mark): ord("x") for mark in "-_"}  # An id such as 3f2a-bcde is one word.
_KEPT = {ord(character): ord(character) for character in string.ascii_letters + string.digits}
_INTO_WORDS = bytes((_KEPT | _JOINED).get(byte, ord(" ")) for byte in range(256))

_FIGURES_FROM = 2000
_LEAST_FIGURES = 7
_MOST_HEADINGS = 32
_FIGURE = re.compile(rb"(?<![\w./-])(?<!\d:)\d++(?:\.\d++)?+(?![\w:./-]| (?:[mnu]?s|sec\w*)\b)")  # No times.

_COUNTS_FROM = 400
_COUNTS = 8
_COUNT = re.compile(
    r"(?<![\w.:/-])(\d{1,6})(?:(%)|/(\d{1,6})\b|(?![\w:/]|[.-]\d| (?:[mnu]?s|sec\w*)\b))", re.ASCII
)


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


def fingerprint(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def word_bits(text: str, size: int) -> bytes:
    """The set of a text's words, as `size` bytes in which each word sets one bit."""
    words = _WIDE_MARK.sub(" ", _ends(text, _WORDS_FROM)).encode().translate(_WITHOUT_MARKS).split()
    places = {checksum % (size * 8) for checksum in map(zlib.crc32, set(words))}
    return sum(map((1).__lshift__, places)).to_bytes(size) if places else b""


def passages(text: str) -> tuple[int, ...]:
    """Fingerprints of the longest sentences."""
    sentences = _SENTENCE_END.split(_ends(text, _WORDS_FROM))
    longest = [part.strip().encode(errors="replace") for part in sorted(sentences, key=len)[-_PASSAGES:]]
    return tuple(zlib.crc32(sentence) for sentence in longest if len(sentence) >= _LEAST_SENTENCE)


def without_noise(result: str) -> bytes:
    """A result without the words that hold a digit: timings, dates, ids and counters.

    If next to nothing else is there, or the result is rows of figures, the numbers are the answer.
    """
    raw = _ends(result, _RESULT_FROM).encode(errors="replace")
    words = list(filter(bytes.isalpha, raw.translate(_INTO_WORDS).split()))
    shape = b" ".join(words) + raw.translate(None, _ASCII)
    return shape + _figures(raw, words) if len(shape) >= _LEAST_SHAPE else raw.strip()


def _figures(raw: bytes, words: list[bytes]) -> bytes:
    """The bare numbers of a result that has many, and more of them than different words."""
    vocabulary = len(set(words))
    if vocabulary > _MOST_HEADINGS:
        return b""
    figures = _FIGURE.findall(raw, 0, _FIGURES_FROM)
    return b" ".join(figures) if len(set(figures)) > max(vocabulary, _LEAST_FIGURES) else b""


def counts(result: str) -> tuple[int, ...]:
    """The whole numbers near a result's ends. For `30%` and `3/10` they are what is left: 70 and 7."""
    found = [
        max(int(total or 100) - int(number), 0) if percent or total else int(number)
        for number, percent, total in _COUNT.findall(_ends(result, _COUNTS_FROM))
    ]
    return tuple(found if len(found) <= _COUNTS else found[: _COUNTS // 2] + found[-_COUNTS // 2 :])


def _ends(text: str, size: int) -> str:
    """The two ends of a long text, cut at lines: noise of another length would shift any other cut."""
    if len(text) <= size:
        return text
    start, end = text[: size // 2], text[-size // 2 :]
    return "\n".join((start.rpartition("\n")[0] or start, end.partition("\n")[2] or end))


def repetition_of(text: str, *, keep_text: bool) -> Repetition:
    if len(text) < _LEAST_FOR_COPIES:
        return Repetition()
    ratio, densest = _best_compression(text)
    copies = _copies_of_ending(text)
    repeating = text if copies > 1 else densest if ratio is not None and ratio < _NOTABLE_RATIO else ""
    return Repetition(ratio=ratio, copies=copies, fragment=ending(repeating, _FRAGMENT) if keep_text else "")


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
