"""Tells whether two reports are one finding, by taking out what changes while the problem stays.

A wrong merge hides a finding, and a missed one only makes a group. So a number is a name unless it is
plainly something else, and no similarity score has a say: "test fails" is very like "test passes".
"""

import re
import unicodedata
from http import HTTPStatus


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STATUS = "|".join(str(status.value) for status in HTTPStatus if status >= 300)
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
# A list, since the port of `db.internal:5432` is no line number.
SOURCE_FILE = (
    r"(?:\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|php|java|kts?|scala|swift|cs|[ch](?:pp|c)?|mm?|exs?|erl|hs"
    r"|lua|pl|r|dart|zig|(?:ba|z)?sh|ps1|sql|tf|proto|html?|s?css|xml|jsonl?|ya?ml|toml|ini|cfg|conf|env|md|rst"
    r"|txt|csv|log|lock|ipynb)|\b(?:docker|make)file)\b"
)
LINES = r"\d+(?:[:–-]l?\d+){0,3}"

_START = r"(?<![\w/.:#-])"
_LEAD_INS = word_set("after all and are by for found got has have in of only with")
_BEFORE_COUNT = "|".join(rf"(?<=\b{word} )" for word in sorted(_LEAD_INS))
_PASSING = re.compile(
    r"\b\d{4}[-/]\d\d[-/]\d\d(?:[t ]\d\d:\d\d[\d:.,]*(?:z|[+-]\d\d:?\d\d)?)?"  # a date
    rf"|\b(?:{_MONTH} +\d\d?|\d\d? {_MONTH})\b(?:,? \d{{4}}\b)?"
    rf"|{_START}\d\d?:\d\d:\d\d(?:[.,]\d+)?\b"  # a time with seconds
    r"|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b"  # a hash or an id
    r"|(?<![a-z]-)\b(?=\d*+[a-f])(?=[a-f]*+\d)[\da-f]{7,128}\b"  # but `i-0a1b2c3d` is a machine
    r"|\b0x[\da-f]{9,}\b"
    rf"|{_START}(?!(?:{_STATUS})s\b)\d[\d.,]{{0,20}}+ ?"  # a measurement
    r"(?:%|(?:[kmgt]i?b|bytes|ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|days?|times?)\b)"
    rf"|{_START}\d{{1,6}}\.\d\d?[kmgt]\b|(?<=count[:=]) ?\d+"
    rf"|{_START}\d++ of \d++"  # a count, which no noun comes before: "shard 3 fails" has none
    rf"|(?:^|(?<=[,;:=(] )|(?<=\()|{_BEFORE_COUNT})(?!(?:{_STATUS})\b)"
    r"(?:1(?= [a-z])|\d[\d,]{0,20}+(?= (?:[a-z]+ )?(?:[a-z]{3,}s|failed|passed|skipped)\b))"
)
_LINE_NUMBER = re.compile(
    rf"({SOURCE_FILE})(?::|#l|\(){LINES}(?:,\d+\))?|(\blines? ){LINES}|(\bat )\d\d?:\d\d\b"
)
_AMBIGUOUS = re.compile(rf"{_START}(?:\d+:\d+|\d+s)\b")

_FILLER = word_set("an are is the was were")
_HYPHEN = re.compile(r"(?<=[a-z])-(?=[a-z])")
_WORD = re.compile(r"`[^`]*`|\B'[^']*'\B|[^\s.,:;!?'\"`()\[\]{}*\-–—“”‘’、。]+")  # noqa: RUF001


def gist(title: str, evidence: str) -> tuple[str, str]:
    """Equal for two reports of one finding.

    `404s`, `12:34` and a line number may be all that tells two problems apart. They count for nothing only
    where there is evidence, which must then agree.
    """
    title, evidence = without_passing(title), without_lines(without_passing(evidence))
    if evidence:
        title = _AMBIGUOUS.sub("#", without_lines(title))
    return " ".join(words_of(title)) or title, evidence


def without_passing(text: str) -> str:
    """In lower case and one line, with `#` for each date, hash, measurement and count."""
    return _PASSING.sub("#", " ".join(unicodedata.normalize("NFKC", text).casefold().split()))


def without_lines(text: str) -> str:
    """Without line numbers, or the minute at which something happened."""
    return _LINE_NUMBER.sub(r"\1\2\3#", text)


def words_of(title: str) -> list[str]:
    """Without punctuation, filler words and plurals. What stands in quotes is a name, and stays as it is."""
    words = _WORD.findall(_HYPHEN.sub("", title.removeprefix("a ")))
    return [_singular(word) for word in words if word not in _FILLER]


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 and word.isalpha() and word != "https" else word
