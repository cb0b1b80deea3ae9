"""Reads config.toml, with errors that name the key and the nearest valid one, and writes its example."""

import difflib
import inspect
import json
import re
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ops_bus.config.schema import Config, config_from
from ops_bus.config.table import Table, settings_of
from ops_bus.formatting import format_duration
from ops_bus.times import Duration
from ops_bus.warning import warn_once

MAX_CONFIG_BYTES = 1024 * 1024

_PREAMBLE = """\
# ops-console. Every setting is shown with its default: remove the "#" to change one,
# then run `ops-console config apply`. Durations are seconds, or text such as "90s", "5m" or "1h30m".
"""


class BadConfig(ValueError):
    """A config that cannot be read or is not valid. The text names the setting."""


def read_config(path: Path) -> Config:
    """The config at `path`, or the defaults if there is no such file."""
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise BadConfig(f"larger than the limit of {MAX_CONFIG_BYTES:,} bytes")
        return parse_config(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except (OSError, ValueError, RecursionError) as error:
        raise BadConfig(f"{path}: {error}") from None


def config_or_defaults(path: Path) -> Config:
    """For an agent, whose work must go on with a broken config."""
    try:
        return read_config(path)
    except BadConfig as error:
        warn_once(f"config {path}", f"{error}; going on with the defaults")
        return Config()


def parse_config(text: str) -> Config:
    data = tomllib.loads(text)
    _check_names(data, Config, "")
    try:
        return config_from(data)
    except msgspec.ValidationError as error:
        raise BadConfig(_located(error, data)) from None


def with_local_timezone(config: Config) -> Config:
    """Rules read no machine, so the zone is named before a policy is published."""
    import tzlocal

    zone = config.night.timezone or tzlocal.get_localzone_name() or "UTC"
    return msgspec.structs.replace(config, night=msgspec.structs.replace(config.night, timezone=zone))


def _check_names(data: object, table: type[Table], prefix: str) -> None:
    if not isinstance(data, dict):
        return
    settings = {setting.name: setting for setting in settings_of(table)}
    for key, value in data.items():
        if key not in settings:
            (nearest,) = difflib.get_close_matches(key.lower(), settings, n=1, cutoff=0)
            raise BadConfig(f"{prefix}{key}: no such setting; the nearest is {prefix}{nearest}")
        inner = settings[key].table
        if inner and settings[key].named and isinstance(value, dict):
            for name, entry in value.items():
                _check_names(entry, inner, f"{prefix}{key}.{name}.")
        elif inner:
            _check_names(value, inner, f"{prefix}{key}.")


def _located(error: msgspec.ValidationError, data: dict[str, Any]) -> str:
    found = re.fullmatch(r"(.*) - at (?:`key` in )?`\$\.(.*)`", str(error), re.DOTALL)
    if not found:
        return str(error)
    cause, key = found.groups()
    section, named, rest = key.partition("[...]")  # msgspec leaves out the NAME of [agents.NAME].
    if named and section in data:
        key = next((f"{section}.{name}{rest}" for name in data[section] if _is_bad(section, name, data)), key)
    return f"{key}: {cause}"


def _is_bad(section: str, name: str, data: dict[str, Any]) -> bool:
    try:
        config_from({section: {name: data[section][name]}})
    except msgspec.ValidationError:
        return True
    return False


def example_config() -> str:
    """A commented config file, drawn from the tables so that it cannot fall behind them."""
    return _PREAMBLE + "".join(f"{line}\n" for line in _lines(Config, "", is_template=False))


def _lines(table: type[Table], prefix: str, *, is_template: bool) -> Iterator[str]:
    for setting in settings_of(table):
        if setting.table is None:
            assignment = f"# {setting.name} = {_toml(setting.default)}"
            yield f"{assignment:<34} # {setting.description}"
    for setting in settings_of(table):
        if setting.table is not None:
            name = f"{prefix}{setting.name}.NAME" if setting.named else f"{prefix}{setting.name}"
            yield ""
            about = " ".join((inspect.getdoc(setting.table) or "").split())
            yield from textwrap.wrap(about, 108, initial_indent="# ", subsequent_indent="# ")
            yield f"# [{name}]" if setting.named or is_template else f"[{name}]"
            yield from _lines(setting.table, f"{name}.", is_template=setting.named or is_template)


def _toml(value: object) -> str:
    if value is None:
        return "(not set)"
    return json.dumps(format_duration(value) if isinstance(value, Duration) else value)
