"""Reduces a title to its gist, by which findings that have no key are merged.

A wrong merge hides a finding, and a missed one costs a slot, so this errs on the side of keeping apart:
similarity scores put "page /a is down" closer to "page /b is down" than most true repeats.
"""

import re
import unicodedata

_FILLER = frozenset({"an", "are", "is", "the", "was", "were"})
_VOLATILE = re.compile(
    r"\d{4}-\d\d-\d\d(?:[t ]\d\d:\d\d[\d:.]*z?)?"  # a date
    r"|\b\d\d?:\d\d(?::\d\d)?\b"  # a time
    r"|(?<![\w/.-])\d[\d.,]*\s?(?:%|(?:[kmgt]i?b|ms|s|sec|seconds|min|minutes|times)\b)"  # a measurement
)
_HYPHEN = re.compile(r"(?<=[a-z])-(?=[a-z])")
_WORD = re.compile(r"[^\s.,:;!?'\"`()\[\]{}*_\-–—“”‘’、。]+")  # noqa: RUF001


def gist(title: str) -> str:
    """The title without case, punctuation, filler words, plurals, times, measurements and swapped letters."""
    text = _VOLATILE.sub(" # ", unicodedata.normalize("NFKC", title).casefold()).strip().removeprefix("a ")
    words = _WORD.findall(_HYPHEN.sub("", text))
    return " ".join(_stem(word) for word in words if word not in _FILLER) or title


def _stem(word: str) -> str:
    if len(word) < 4 or not (word.isascii() and word.isalpha()) or word == "https":
        return word
    word = word.removesuffix("s")
    return word[0] + "".join(sorted(word[1:-1])) + word[-1]
