"""Fingerprints of texts, by which the rules compare texts that they never see, in any language."""

import re
import string
from zlib import crc32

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


def fingerprint(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def word_bits(text: str, size: int) -> bytes:
    """The set of a text's words, as `size` bytes in which each word sets one bit."""
    ends = _ends(text, _WORDS_FROM)
    words = (ends if ends.isascii() else _WIDE_MARK.sub(" ", ends)).encode().translate(_WITHOUT_MARKS).split()
    places = {checksum % (size * 8) for checksum in map(crc32, set(words))}
    return sum(map((1).__lshift__, places)).to_bytes(size) if places else b""


def passages(text: str) -> tuple[int, ...]:
    """Fingerprints of the longest sentences."""
    sentences = _SENTENCE_END.split(_ends(text, _WORDS_FROM))
    longest = [part.strip().encode(errors="replace") for part in sorted(sentences, key=len)[-_PASSAGES:]]
    return tuple(crc32(sentence) for sentence in longest if len(sentence) >= _LEAST_SENTENCE)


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
