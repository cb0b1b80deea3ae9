"""Any text as Markdown that shows that text, and reads as well in its source.

Nothing is escaped. A word that is not known to be harmless goes into a code span, in which there is no
markup, HTML, link, mention or formula.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from ops_console.text import break_mentions, one_line

_LONGEST = 1000
# A dot before a letter may make a host's name, and GitHub links GH-1 to an issue.
_WORD = r"(?!(?i:gh-\d|www\.))[^\W_]+(?:(?:[-_'’/=+]|(?<=\d)[.,:](?=\d))[^\W_]+)*%?"
_MONEY = r"(?:<?\$\d[\d,]*(?:\.\d+)?\+?)"  # No formula ends before a digit.
_HARMLESS = re.compile(rf"""[("'“]*(?:-{{0,2}}{_WORD}|{_MONEY})[)"'”’.,;:!?…]*|\[{_WORD}\]|[-+=&—–·/…]""")
_OPENS_A_BLOCK = re.compile(r"[-+=]|\d+[.)]|\[.*")
_PARTS = re.compile(r"`ops-console[a-z\d -]*[a-z\d]`(?![^ ])|[^ ]+")  # Our own advice is a code span already.
_PUNCTUATED = re.compile(r"""([("]?)([^()"]+?)([)"]?[,;:.]?)""")


def as_prose(text: str) -> str:
    """One line. It may follow a space, or begin a paragraph, a heading or an item of a list."""
    words = _PARTS.findall(one_line(text, _LONGEST))
    marked = [(word, _is_harmless(word, is_first=number == 0)) for number, word in enumerate(words)]
    return " ".join(_pieces(marked))


def as_cell(text: str) -> str:
    """Even in a code span, a bar would end the cell."""
    return as_prose(text.replace("|", "¦"))


def as_code(text: str) -> str:
    """A code span that nothing in the text can close."""
    if not (line := break_mentions(one_line(text, _LONGEST))):
        return ""
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{line}{padding}{fence}"


def _is_harmless(word: str, *, is_first: bool) -> bool:
    if is_first and _OPENS_A_BLOCK.fullmatch(word):
        return False
    return " " in word or bool(_HARMLESS.fullmatch(word))


def _pieces(marked: list[tuple[str, bool]]) -> Iterator[str]:
    for is_harmless, neighbours in groupby(marked, key=lambda each: each[1]):
        text = " ".join(word for word, _ in neighbours)
        if is_harmless:
            yield text
        elif found := _PUNCTUATED.fullmatch(text):
            yield (
                f"{found[1]}{as_code(found[2])}{found[3]}" if found[2] == found[2].strip() else as_code(text)
            )
        else:
            yield as_code(text)
