"""Masks one text. Masking it again changes nothing, so a text may pass here any number of times."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from ops_bus.credentials import Secrets, known_secrets
from ops_bus.ids import MARK, MASK, ids_carried_by, mark_of, mark_on
from ops_bus.masking import shapes

_PASSES = 4  # A mask can give the secret next to it the edge that it lacked.
_REMEMBERED = 2000  # Characters. An event's texts come by twice, and its ids again and again.
_LEAST_IN_AN_ID = 12  # A shorter credential may be a word, such as "production", that an id holds by chance.

_MARK = re.compile(MARK)
_ESCAPE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"  # Colours, and moves of the cursor.
    r"|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # Titles and links.
    r"|\x1b[ -/]*+[0-~]"
    r"|\x1b"
)
_ESCAPE_IN_JSON = re.compile(r"\\{1,4}u001[bB](?:\[[0-9:;?]*+[A-Za-z]|\(B)")


def mask(text: str) -> str:
    """The text without escape codes, secrets, and halves of characters."""
    return (_masked_again if len(text) <= _REMEMBERED else _masked)(text, known_secrets())


def plain(text: str) -> str:
    """The part of `mask` that needs the whole text, and is quick: all but the search for shapes."""
    return known_secrets().removed_from(without_escapes(text))


def mask_name(text: str) -> str:
    """A name must come out the same in every process, so it keeps a value that only this one guesses at."""
    return (_masked_again if len(text) <= _REMEMBERED else _masked)(text, known_secrets(with_guesses=False))


def mask_id(text: str, limit: int | None = None) -> str:
    """An id or a path has to work afterwards, so it loses only what can be nothing but a secret."""
    return _masked_id(text, limit, known_secrets(with_guesses=False))


@lru_cache(256)
def _masked_id(text: str, limit: int | None, known: Secrets) -> str:
    bare = without_escapes(text)
    shown = _without(shapes.certain_secrets, known.removed_from(bare, shortest=_LEAST_IN_AN_ID))
    return _whole_characters(text) if shown == bare else distinct(text, shown, limit)


def distinct(original: str, shown: str, limit: int | None = None) -> str:
    """Names that differ only in what was masked or cut must stay different."""
    if shown == original or shown == (original := without_escapes(original)) or ids_carried_by(shown):
        return shown
    mark = mark_on(original) or mark_of(original)  # Masked a second time, it stays what it was.
    shown = shown.removesuffix(f" {mark}")
    return f"{cut(shown, limit - len(mark) - 1) if limit else shown} {mark}"


def cut(shown: str, limit: int) -> str:
    """The start of a masked text. Half a mask could pass for a secret, so it ends before the last name."""
    if len(shown) <= limit:
        return shown
    start = shown[:limit]
    return start if mask(start) == start else start[: max(start.rfind("["), 0)].rstrip("=: \"'")


def without_escapes(text: str) -> str:
    if "\x1b" in text or "\x9b" in text:
        text = _ESCAPE.sub("", text)
    if "\\" in text:
        text = _ESCAPE_IN_JSON.sub("", text)
    return _whole_characters(text)


def _whole_characters(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _masked(text: str, known: Secrets) -> str:
    return _without(shapes.secrets, known.removed_from(without_escapes(text)))


_masked_again = lru_cache(256)(_masked)


def _without(find: Callable[[str], Iterable[shapes.Span]], text: str) -> str:
    for _ in range(_PASSES):
        if not (spans := sorted(find(text))):
            break
        parts: list[str] = []
        done = 0
        for start, end in spans:
            if _MARK.fullmatch(text, start):  # After a name such as `token`, it would pass for a value.
                continue
            if start >= done:
                parts += text[done:start], MASK
            done = max(done, end)
        before, text = text, "".join(parts) + text[done:]
        if text == before:
            break
    return text
