"""The secrets that a config holds or names."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from ops_bus.config.schema import Config
from ops_bus.config.table import Table
from ops_bus.credentials import MASK

_STANDING_IN = ("NATS_TOKEN", "NATS_PASSWORD", "GITHUB_TOKEN")  # For settings of the same meaning.
_SECRET_NAME = re.compile(r"(?:TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_KEY|APIKEY)$")
_RANDOM = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])(?![/~.])\S{12,}")


def secrets_of(config: Config) -> dict[str, str]:
    """What is shown in place of each value."""
    bus, notify, filing = config.bus, config.notify, config.filing
    own = [bus.token, bus.password, filing.github_token, *(os.environ.get(name, "") for name in _STANDING_IN)]
    for sign_in in re.findall(
        r"(?:://|^)(?:[^\s:@/]*:(?!//))?((?:(?!://)\S)+)@", _bus_urls(config), re.MULTILINE
    ):
        own += sign_in, unquote(sign_in)
    for url in (*notify.urls, notify.deadman_url, filing.webhook):
        own += _secrets_in_address(url)
    named, environments = {}, [dict(os.environ)]
    for table in _tables_in(config):
        environments.append(added := getattr(table, "env", {}))
        for name in getattr(table, "credentials", ()):
            named[added.get(name) or os.environ.get(name, "")] = f"${name}"
    for environment in environments:
        own += [
            value
            for name, value in environment.items()
            if _SECRET_NAME.search(name) and _RANDOM.fullmatch(value)
        ]
    return dict.fromkeys(own, MASK) | named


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
