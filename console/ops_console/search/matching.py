"""What a person typed, and the line of a text that has it. No character of it is syntax."""

import re
import unicodedata
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

MAX_TEXT = 1000

_NOT_ASCII = re.compile(r"[^\0-\x7f]{1,200}")
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_PLAINER = _ACCENTS | str.maketrans("‘’“”øłđı", "''\"\"oldi")  # noqa: RUF001
_WRAPPING = "\"'`*"  # People put these round a text out of habit.
_SHORT_WORD = re.compile(r"[a-z0-9]{1,3}")


def folded(text: str) -> str:
    """Without letter case, accents and variant forms. It keeps its lines."""
    text = text.lower().replace("\0", " ")
    return text if text.isascii() else _NOT_ASCII.sub(lambda found: _plainer(found[0]), text)


def as_indexed(text: str) -> str:
    return " ".join(folded(text).split())


@lru_cache(maxsize=4096)
def _plainer(letters: str) -> str:
    """Composed again, so that a Japanese or Korean syllable does not match the start of another."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", letters).casefold().translate(_PLAINER))


class Line(NamedTuple):
    """A line that matches, and where in it the match begins."""

    text: str
    start: int

    def cut_to(self, width: int) -> str:
        """A long line loses its ends, and not the match."""
        begin = max(min(self.start - width // 4, len(self.text) - width), 0)
        text = self.text if not begin else "…" + self.text[begin + 1 : begin + width + 1]
        return text if len(text) <= width else text[: width - 1] + "…"


class Query:
    """Needles that must all be in one line, though one that has spaces may run over several."""

    def __init__(self, *needles: str, is_loose: bool = False) -> None:
        self.needles, self.is_loose = needles, is_loose
        self._longest, *self._others = map(self._pattern, sorted(needles, key=len, reverse=True))

    def _pattern(self, needle: str) -> re.Pattern[str]:
        if self.is_loose and _SHORT_WORD.fullmatch(needle):  # Or it would be in nearly every line.
            return re.compile(rf"(?<![a-z0-9]){needle}(?![a-z0-9])")
        return re.compile(r"\s+".join(map(re.escape, needle.split())))

    def line_in(self, text: str) -> Line | None:
        """The first that matches."""
        plain, end = folded(text), 0
        while found := self._longest.search(plain, end):
            begin = plain.rfind("\n", 0, found.start()) + 1
            end = newline if (newline := plain.find("\n", found.end())) >= 0 else len(plain)
            if all(other.search(plain, begin, end) for other in self._others):
                first, last = plain.count("\n", 0, begin), plain.count("\n", 0, end)
                line = " ".join(text.split("\n", last + 1)[first : last + 1])
                return _located(line, found.start() - begin)
        return None


def _located(line: str, folded_start: int) -> Line:
    """Folding changes the length of some letters."""
    start = folded_start
    if not line.isascii():
        start = bisect_left(range(len(line)), folded_start, key=lambda end: len(folded(line[:end])))
    return Line(line.strip(), start - len(line) + len(line.lstrip()))


def queries_for(typed: str) -> list[Query]:
    """To try in turn: the text itself, then without quotes round it, then its words. Raises ValueError."""
    if len(typed) > MAX_TEXT:
        raise ValueError(f"the text has {len(typed):,} characters, and a search takes {MAX_TEXT:,} at most")
    if not (text := as_indexed(typed)):
        raise ValueError("there is no text to search for")
    if any("\ud800" <= letter <= "\udfff" for letter in text):
        raise ValueError("the text has bytes that are not UTF-8")
    phrases = list(filter(None, dict.fromkeys([text, text.strip(f"{_WRAPPING} ")])))
    words = (word.strip(f"{_WRAPPING}()").rstrip(":,.?") for word in text.replace("*", " ").split())
    queries = [Query(phrase) for phrase in phrases]
    if (needles := list(filter(None, dict.fromkeys(words)))) and needles != phrases[-1:]:
        queries.append(Query(*needles, is_loose=True))
    return queries
