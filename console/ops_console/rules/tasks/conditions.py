"""Reads the checks that a closing condition names."""

import re
from collections.abc import Collection, Iterator

from ops_bus.subjects import NAME

_WORD = rf"[`'\"]?({NAME.pattern})[`'\"]?"
_NAMED = re.compile(rf"(?<![\w-])check(s? *:\s*){_WORD}", re.IGNORECASE)
_ANOTHER = re.compile(rf"(?:,? and |\s*[,&+]\s*)(?!checks? *:){_WORD}", re.IGNORECASE)


def checks_in(done_when: str, defined: Collection[str]) -> tuple[str, ...]:
    """In order, and spelled as they are defined.

    `check:NAME` always counts. Looser forms may be prose, so they count only with a name that is defined.
    """
    names = (_spelled(word, defined) or (is_sure and word) for word, is_sure, _ in _mentions(done_when))
    return tuple(dict.fromkeys(name for name in names if name))


def doubtful_in(done_when: str, defined: Collection[str]) -> list[str]:
    """Lone words after `check: ` that name no check. They are taken as prose, but may be slips."""
    return [
        word
        for word, is_sure, rest in _mentions(done_when)
        if not (is_sure or _spelled(word, defined)) and re.match(r"\s*(?:[).,;]|$)", rest)
    ]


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


def _mentions(done_when: str) -> Iterator[tuple[str, bool, str]]:
    """Each word that may name a check, whether it surely does, and how the text goes on."""
    for named in _NAMED.finditer(done_when):
        yield named[2], named[1] == ":", done_when[named.end() : named.end() + 10]
        end = named.end()
        while another := _ANOTHER.match(done_when, end):
            yield another[1], False, "…"
            end = another.end()


def _spelled(word: str, defined: Collection[str]) -> str:
    return word if word in defined else next((each for each in defined if each.lower() == word.lower()), "")
