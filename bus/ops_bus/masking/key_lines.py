"""Finds the lines of a private key whose first line was cut off, whatever a log or a diff put before each."""

import re
import string
from collections.abc import Iterator

_BASE64 = (string.ascii_letters + string.digits + "+/=").encode()
_AS_X = bytes(ord("x" if byte in _BASE64 else " ") for byte in range(256))
_WIDTHS = range(64, 73)  # PEM has 64 and OpenSSH 70. The `+` of a diff and the `n` of `\n` count too.
_FULL_LINE = b"x" * _WIDTHS.start
_LONGEST_PREFIX = 200
_LEAST_LINES = 3  # Unless the key's last line follows.
_LEAST_OF_A_CASE = 12
_END = rb"(?s:.{0,500}?)-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,20}-----"


def key_lines(raw: bytes) -> Iterator[tuple[int, int]]:
    if _FULL_LINE not in (runs := raw.translate(_AS_X)):
        return
    for lines in _blocks(raw, runs):
        start, end = lines[0][0], lines[-1][1]
        closing = re.compile(_END).match(raw, end)
        if closing or len(lines) >= _LEAST_LINES:
            # The lines at either end may be short ones, and stand as far off as the others do.
            gap = lines[1][0] - lines[0][1] if len(lines) > 1 else 0
            if start > gap and runs.startswith(b"x ", start - gap - 1) and start - gap < _WIDTHS.stop:
                start = runs.rfind(b" ", 0, start - gap) + 1
            if short := re.compile(rb"x{8,72}+").match(runs, end + gap):
                end = short.end()
            yield start, closing.end() if closing else end


def _has_both_cases(line: bytes) -> bool:
    """Each in plenty, as neither a hash nor a path has."""
    return min(len(re.findall(case, line)) for case in (b"[A-Z]", b"[a-z]")) >= _LEAST_OF_A_CASE


def _blocks(raw: bytes, runs: bytes) -> Iterator[list[tuple[int, int]]]:
    lines: list[tuple[int, int]] = []
    for run in re.finditer(_FULL_LINE + b"x*", runs):
        line = raw[run.start() : run.end()]
        if len(line) not in _WIDTHS or not _has_both_cases(line):
            continue
        if lines and run.start() - lines[-1][1] > _LONGEST_PREFIX:
            yield lines
            lines = []
        lines.append(run.span())
    if lines:
        yield lines
