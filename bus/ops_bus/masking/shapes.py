"""Finds secrets by their shape, or by what stands before them.

A rule is tried only if the text has its cue, which is far quicker than one large pattern.
"""

import re
from collections.abc import Iterator
from functools import cache

from ops_bus.masking import tokens, values
from ops_bus.masking.key_lines import key_lines
from ops_bus.masking.rules import AN_OPTION, OPTIONS, RULES, URL_PASSWORDS, Rule

Span = tuple[int, int]


def secrets(text: str) -> Iterator[Span]:
    raw = _bytes_of(text)
    if words := tokens.long_words(raw):
        yield from tokens.found_in(raw, words, tokens.ALL)
        yield from key_lines(raw)
    lowered = raw.lower()
    has = lowered.decode().__contains__  # Quicker than that of bytes.
    cues = [*filter(has, RULES), *([AN_OPTION] if _compiled(AN_OPTION).search(raw) else ())]
    for rules in map(_by_need, cues):
        for need in filter(has, rules):
            for rule in rules[need]:
                yield from _found(rule, raw, lowered)


def certain_secrets(text: str) -> Iterator[Span]:
    raw = _bytes_of(text)
    yield from tokens.found_in(raw, tokens.long_words(raw), tokens.CERTAIN)
    for rule in URL_PASSWORDS if "@" in text else ():
        yield from _found(rule, raw, raw)


def _bytes_of(text: str) -> bytes:
    """One for each character, so that places agree with the text's."""
    return text.encode("ascii", errors="replace")


def _found(rule: Rule, raw: bytes, lowered: bytes) -> Iterator[Span]:
    for found in _compiled(rule.pattern).finditer(raw if rule.is_cased else lowered):
        start, end = found.span(1)
        if rule.is_named and values.is_prose(raw, found.start(), start, end):
            continue
        if rule.accepts(raw[start:end]) and (not rule.is_setting or values.begins_line(raw, found.start())):
            yield start, end


@cache
def _by_need(cue: str) -> dict[str, list[Rule]]:
    rules = OPTIONS if cue == AN_OPTION else RULES[cue]
    return {rule.needs: [each for each in rules if each.needs == rule.needs] for rule in rules}


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    """On first use, since a short-lived program needs few of them."""
    return re.compile(pattern.encode())
