"""Masks a text that comes in pieces, so that no secret gets through for being in two of them."""

# The texts here are no paths.
# ruff: noqa: RUF071

import re
from os.path import commonprefix

from ops_bus.credentials import known_secrets
from ops_bus.masking.text import mask

CONTEXT = 4096  # Characters. A secret is recognised by no more than this before it.
_PIECE = 64 * 1024
_PIECE_WITH_A_KEY = 2048  # A key's first line with no last one hides the rest of its piece.
_STEP = 500

# Lines that only the next can show to be secret: two of a key, or what `set -x` prints before a pipe.
_UNDECIDED = re.compile(r"(?:.{0,200}?(?<![\w+/=])[A-Za-z0-9+/=]{64,72}(?![\w+/=]).{0,200}|\++ echo .*)\n")
_MOST_UNDECIDED = 2
_ANY_SEQUEL = "A1B2" * 16 + "@host"  # It completes a token, a password or an address.
_LONG_LAST_WORD = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{24,}+\Z")


class FlowingText:
    """Takes text without escape codes, which ends at a line's end or at a `safe_cut`."""

    def __init__(self) -> None:
        self._before = ""  # The end of what has been given back, as it came.
        self._held = ""

    def add(self, text: str, *, is_last: bool = False) -> str:
        """The masked text, but for lines that have to wait for what follows them."""
        text = self._held + text
        end = len(text) if is_last else self._outside_secrets(text, _decided(text))
        text, self._held = text[:end], text[end:]
        size = _PIECE_WITH_A_KEY if "PRIVATE KEY" in self._before + text else _PIECE
        shown, start = [], 0
        while start < len(text):
            piece = text[start : text.find("\n", start + size) + 1 or None]
            shown.append(self._masked(piece))
            self._before, start = (self._before + piece)[-CONTEXT:], start + len(piece)
        return "".join(shown)

    def preview(self, unfinished: str) -> str:
        """As much of an unfinished line as is no secret, however it may go on."""
        if self._held or not unfinished:
            return ""
        sure = commonprefix([self._masked(unfinished), self._masked(unfinished + _ANY_SEQUEL)])
        return _LONG_LAST_WORD.sub("", sure[: known_secrets().start_of_one_at_end(sure)])

    def _outside_secrets(self, text: str, end: int) -> int:
        """`end`, or a later line's, if what follows shows the lines before it to be part of a secret."""
        before = self._before + text[:end]
        while end < len(text):
            context, rest = before[-CONTEXT:], text[end:]
            if mask(context + rest).startswith(mask(context)):
                break
            line = rest[: rest.find("\n") + 1 or None]
            before, end = before + line, end + len(line)
        return end

    def _masked(self, text: str) -> str:
        before, whole = mask(self._before), mask(self._before + text)
        return whole[len(before if whole.startswith(before) else commonprefix([before, whole])) :]


def safe_cut(line: str, latest: int) -> int:
    """A place in a long line, at `latest` or a little before, that is in no secret nor after its name."""
    for cut in range(latest, max(latest - 4 * CONTEXT, 0), -_STEP):
        left, right = line[max(cut - CONTEXT, 0) : cut], line[cut : cut + CONTEXT]
        if mask(left) + mask(right) == mask(left + right):
            return cut
    return latest


def _decided(text: str) -> int:
    end = len(text)
    for _ in range(_MOST_UNDECIDED):
        start = text.rfind("\n", 0, max(end - 1, 0)) + 1
        end = start if end - start < CONTEXT and _UNDECIDED.fullmatch(text, start, end) else end
    if text.endswith("\n") and (known := known_secrets().start_of_one_at_end(text)) < end:
        return text.rfind("\n", 0, known) + 1
    return end
