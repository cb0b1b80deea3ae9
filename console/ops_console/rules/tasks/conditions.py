"""Reads the checks that a closing condition names."""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile

from ops_bus.subjects import NAME

_WORD = rf"[`'\"]?({NAME.pattern})[`'\"]?"
_NAMED = re.compile(rf"(?<![\w-])check(s? *:\s*){_WORD}", re.IGNORECASE)
_HEADING = re.compile(r"(?<![\w-])(checks?\** *:)", re.IGNORECASE)
_BULLET = re.compile(r"\n{1,2}[ \t]*(?:[-*+•]|\d+[.)]) +(?:\[[ xX]\] )?")
_END = re.compile(r"[.!?](?:\s|$)|\n[ \t\r]*\n")  # Of the sentence.
_BETWEEN = re.compile(r"[,;&+|/\n()\[\]]|(?<!\S)(?:and|or|then)(?!\S)", re.IGNORECASE)
_AROUND = "`'\"*:"


def checks_in(done_when: str, defined: Collection[str]) -> tuple[str, ...]:
    """In order, and spelled as they are defined.

    `check:NAME` always counts. Looser forms may be prose, so they count only with a name that is defined.
    """
    mentions = _mentions(done_when, defined)
    names = (_spelled(word, defined) or (is_sure and word) for word, is_sure in mentions)
    return tuple(dict.fromkeys(name for name in names if name))


def doubtful_in(done_when: str, defined: Collection[str]) -> list[str]:
    """Lone words in the list after `check: ` that name no check. They count as prose, but may be slips."""
    named = checks_in(done_when, defined)
    return [word for word, _ in _mentions(done_when, defined) if not _spelled(word, named)]


def with_checks(done_when: str, names: Collection[str], *, instead_of: Collection[str] = ()) -> str:
    """The sentence, naming these checks too."""
    missing = [name for name in names if name not in checks_in(done_when, names)]

    def replaced(named: re.Match[str]) -> str:
        is_old = _spelled(named[2], instead_of) and not _spelled(named[2], names)
        return f"check:{missing.pop(0)}" if is_old and missing else named[0]

    done_when = _NAMED.sub(replaced, done_when)
    added = ", ".join(f"check:{name}" for name in missing)
    if not done_when:
        return f"{added} pass{'' if missing[1:] else 'es'}"
    return f"{done_when} ({added})" if added else done_when


def _mentions(done_when: str, defined: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Each word that names a check or stands where one would, and whether it surely names one."""
    parts = _HEADING.split(done_when)
    for heading, text in zip(parts[1::2], parts[2::2], strict=True):
        if heading.lower() == "check:" and (first := re.match(_WORD, text)):
            yield first[1], True
        is_list = True
        for item in _BETWEEN.split(_END.split(_BULLET.sub("\n", text).strip())[0]):
            words = [word.strip(_AROUND) for word in item.split() if word.strip(_AROUND)]
            names = list(takewhile(lambda word: _spelled(word, defined), words))
            yield from ((name, False) for name in names)
            if words and not names:
                is_list = is_list and not words[1:]  # Prose has begun.
                if is_list and NAME.fullmatch(words[0]):
                    yield words[0], False


def _spelled(word: str, defined: Collection[str]) -> str:
    return word if word in defined else next((each for each in defined if each.lower() == word.lower()), "")
