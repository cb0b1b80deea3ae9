"""The key of a result, made only of what stays the same when lines move or the checkout does.

A tool's own fingerprints are not used. Nothing in the file says what they survive, and semgrep gives every
result the same one unless it is logged in.

Renaming a file or editing the line makes a new key. Fixing the first of two identical lines gives its key to
the second. To measure a change, scan two copies of a large tree, the second at another path and with comment
lines added above each file, and count the keys that agree.
"""

import re
from collections import Counter

from ops_bus.ids import content_id
from ops_console.importing.sarif.results import Problem

_FOLDERS = re.compile(r"(?<=`)[^`\s][^`]*[/\\]|(?<![^\s`'\"(])[^\s`'\"(]*[/\\]")
_POSITION = re.compile(
    r"\b(?:lines?|row|col|column|cell)[ :]+\d+(?:(?:-|:|, | and | to )\d+)*"
    r"|(?<=[a-z]):\d+(?::\d+)?\b"  # pay.py:12:5
    r"|\(\d+ > \d+\)",  # A function that is too long is the same problem with one more line.
    re.IGNORECASE,
)


class Keys:
    """Numbers the results that are otherwise alike, so ask in the order of their lines."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def next(self, problem: Problem, file: str, message: str, source: str) -> str:
        if problem.place.is_file:
            message = _POSITION.sub("#", _FOLDERS.sub("", message))
        parts = (problem.tool, problem.rule, file or problem.symbol, message, "".join(source.split()))
        alike = content_id("sarif", *parts)
        self._seen[alike] += 1
        return f"{alike}-{self._seen[alike]}"
