"""The secrets whose values this process knows: commands' `credentials`, and those of the config."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, lru_cache
from typing import Any

from ops_bus.ids import MASK

VARIABLE = "OPS_CREDENTIALS"  # Their names, separated by spaces.

_SHORTEST = 6  # Anything shorter would turn up inside ordinary words and ids.
_SHORTEST_LINE = 20
_SHORTEST_PIECE = 8
_SHORTEST_START = 3
_SPELLINGS = {
    "\n": r"|\r\n|\\{1,4}n",
    "\r": r"|\\{1,4}r",
    "\t": r"|\\{1,4}t",
    " ": r"|\+",
    "'": r"""|'\\''|'"'"'|&#(?:39|x27);""",
    '"': "|&quot;",
    "&": "|&amp;",
    "<": "|&lt;",
    ">": "|&gt;",
}


class _Secret:
    """One value, however JSON, a URL, HTML or a shell spells it."""

    def __init__(self, value: str, shown: str) -> None:
        self.value, self.shown = value, shown
        self.cue = max(re.findall("[A-Za-z0-9]+", value), key=len, default="")  # No spelling changes it.

    @cached_property
    def pattern(self) -> str:
        return "".join(map(_spellings_of, self.value))


class Secrets:
    """Values, each with what is shown in its place."""

    def __init__(self, shown_by_value: Iterable[tuple[str, str]]) -> None:
        forms = {form: shown for value, shown in shown_by_value for form in _forms_of(value)}
        self._secrets = [_Secret(form, forms[form]) for form in sorted(forms, key=len, reverse=True)]

    def removed_from(self, text: str, shortest: int = 0) -> str:
        if not self._secrets:
            return text
        if not (
            found := [each for each in self._secrets if each.cue in text and len(each.value) >= shortest]
        ):
            return text
        # What stands for a secret is passed over, or a password "masked" would be replaced without end.
        kept = "|".join(map(re.escape, sorted({MASK, *(each.shown for each in self._secrets)}, reverse=True)))
        pattern = "".join(f"({each.pattern})|" for each in found) + kept
        return re.sub(pattern, lambda hit: found[hit.lastindex - 1].shown if hit.lastindex else hit[0], text)

    def are_in(self, data: bytes) -> bool:
        """Quick, where the answer is no."""
        if not self._secrets:
            return False
        text = data.decode(errors="replace")
        return any(each.cue in text and re.search(each.pattern, text) for each in self._secrets)

    def start_of_one_at_end(self, text: str) -> int:
        """Where the text ends in the first part of a value; its length if it does not."""
        earliest = len(text)
        for value in (each.value for each in self._secrets):
            start = max(len(text) - len(value), -1)
            while 0 <= (start := text.find(value[:_SHORTEST_START], start + 1)) < earliest:
                earliest = start if value.startswith(text[start:]) else earliest
        return earliest

    def removed_at_ends(self, text: str) -> str:
        """For a text that was cut out of a longer one: without the piece of a value at either end."""
        for each in self._secrets:
            value, bare = each.value, text.rstrip()
            if "://" in value:  # Its ends are ordinary. Its password is a secret of its own.
                continue
            end = text.find(value[-_SHORTEST_PIECE:], 0, len(value)) + _SHORTEST_PIECE
            if end >= _SHORTEST_PIECE and value.endswith(text[:end]):
                text, bare = each.shown + text[end:], each.shown + bare[end:]
            start = bare.rfind(value[:_SHORTEST_PIECE], -len(value))
            if start >= 0 and value.startswith(bare[start:]):
                text = bare[:start] + each.shown
        return text


_learnt: dict[str, str] = {}
_guessed: dict[str, str] = {}


def learn(shown_by_value: Mapping[str, str], guesses: Iterable[str] = ()) -> None:
    """From now on, this process keeps these values out of what it records.

    `guesses` are those that nobody has declared, and that other processes so cannot be expected to know.
    """
    _learnt.update(shown_by_value)
    _guessed.update(dict.fromkeys(guesses, MASK))
    known_secrets.cache_clear()


def learnt() -> dict[str, str]:
    """For another process to `learn`."""
    return _guessed | _learnt


def forget() -> None:
    _learnt.clear()
    _guessed.clear()
    known_secrets.cache_clear()


@cache
def known_secrets(*, with_guesses: bool = True) -> Secrets:
    """What was learnt, and the credentials that the environment named by then."""
    values = learnt() if with_guesses else _learnt
    return _secrets_of(tuple(values.items()), tuple(credentials_in(os.environ).items()))


def credentials_in(environment: Mapping[str, str]) -> dict[str, str]:
    values = {name: environment.get(name, "").strip() for name in environment.get(VARIABLE, "").split()}
    return {name: value for name, value in values.items() if len(value) >= _SHORTEST}


def without(credentials: Mapping[str, str], data: Any) -> Any:
    """Text, or decoded JSON, with `$NAME` in the place of each value."""
    if isinstance(data, dict):
        return {key: without(credentials, item) for key, item in data.items()}
    if isinstance(data, list):
        return [without(credentials, item) for item in data]
    return _secrets_of((), tuple(credentials.items())).removed_from(data) if isinstance(data, str) else data


@lru_cache(8)
def _secrets_of(learnt: tuple[tuple[str, str], ...], named: tuple[tuple[str, str], ...]) -> Secrets:
    return Secrets([*learnt, *((value, f"${name}") for name, value in named)])


def _forms_of(value: str) -> list[str]:
    """The value, and the parts of it that give it away."""
    value = value.strip().encode(errors="replace").decode()
    lines = [line.strip() for line in value.splitlines()]
    passwords = re.findall(r"://[^\s/:@]*:([^\s/]+)@", value)
    forms = [value, *passwords, *(line for line in lines if len(line) >= _SHORTEST_LINE and " " not in line)]
    if len(value) >= _SHORTEST:
        forms.append(b64encode(value.encode()).decode().rstrip("="))
        forms += _inside_base64(value.encode())
    return [form for form in forms if len(form) >= _SHORTEST]


def _inside_base64(value: bytes) -> list[str]:
    """Encoded with other text, as in `user:value`, it has one of three spellings, but for its very ends."""
    spellings = (
        b64encode(bytes(shift) + value)[(shift * 8 + 5) // 6 : (shift + len(value)) * 8 // 6].decode()
        for shift in range(3)
    )
    return [each for each in spellings if len(each) >= _SHORTEST_PIECE]


def _spellings_of(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    in_urls = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode())
    units = character.encode("utf-16-be").hex(" ", 2).split()
    in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
    return rf"(?:(?i:{in_urls}|{in_json}){_SPELLINGS.get(character, '')}|\\{{0,7}}{re.escape(character)})"
