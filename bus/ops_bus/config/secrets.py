"""The secrets that a config holds or names, and those that the names of variables give away."""

import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from ops_bus.config.schema import Config
from ops_bus.config.table import Table
from ops_bus.credentials import learn
from ops_bus.ids import MASK
from ops_bus.masking.values import ABOUT_A_SECRET

_STANDING_IN = ("NATS_TOKEN", "NATS_PASSWORD", "GITHUB_TOKEN")  # For settings of the same meaning.
_RANDOM = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])(?![/~.])\S{12,}")
# A part of a variable's name, and what its value must be like. A wrong guess would mask ordinary words.
_GUESSES = (
    (r"PASS(?:WORD|WD|PHRASE)|_PASS|_PWD", r"(?![/~.]|[A-Za-z][a-z]{0,10}$).{8,}"),
    (r"TOKEN|SECRET|API_?KEY", rf"{_RANDOM.pattern}|[A-Za-z]{{20,}}"),
    (r"_KEY|_PAT", rf"(?=.*(?:\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z])){_RANDOM.pattern}"),
)


def learn_secrets_of(config: Config) -> None:
    learn(_secrets_of(config), guesses=_guessed_in(os.environ))


def _secrets_of(config: Config) -> dict[str, str]:
    """What is shown in place of each value."""
    bus, notify, filing = config.bus, config.notify, config.filing
    own = [bus.token, bus.password, config.otlp.token, filing.github_token]
    own += (os.environ.get(name, "") for name in _STANDING_IN)
    for sign_in in re.findall(
        r"(?:://|^)(?:[^\s:@/]*:(?!//))?((?:(?!://)\S)+)@", _bus_urls(config), re.MULTILINE
    ):
        own += sign_in, unquote(sign_in)
    for url in (*notify.urls, notify.deadman_url, filing.webhook):
        own += _secrets_in_address(url)
    named = {}
    for table in _tables_in(config):
        own += _guessed_in(added := getattr(table, "env", {}))
        for name in getattr(table, "credentials", ()):
            named[added.get(name) or os.environ.get(name, "")] = f"${name}"
    return dict.fromkeys(own, MASK) | named


def _guessed_in(environment: Mapping[str, str]) -> list[str]:
    return [
        value
        for name, value in environment.items()
        for part, shape in _GUESSES
        if re.search(rf"(?:{part})(?:$|_(?!(?i:\w*_)?(?i:{ABOUT_A_SECRET})$))", name)
        and re.fullmatch(shape, value)
    ]


def _bus_urls(config: Config) -> str:
    return f"{config.bus.url}\n{os.environ.get('NATS_URL', '')}"


def _secrets_in_address(url: str) -> list[str]:
    """An error may quote all of it, or only its path or its token."""
    rest = url.partition("://")[2]
    parts = [part for part in re.split(r"[/:@?&=#,]", rest) if "." not in part and _RANDOM.fullmatch(part)]
    return [url, *parts, *map(unquote, parts)]


def _tables_in(value: object) -> Iterator[Table]:
    if isinstance(value, Table):
        yield value
        value = {name: getattr(value, name) for name in value.__struct_fields__}
    if isinstance(value, dict):
        for item in value.values():
            yield from _tables_in(item)
