"""Reads config.toml, with errors that name the key and the nearest valid one, and writes its example."""

import difflib
import inspect
import json
import re
import textwrap
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ops_bus.config.last_good import keep_as_last_good, last_good_text
from ops_bus.config.overrides import Overrides
from ops_bus.config.schema import Config, config_from
from ops_bus.config.secrets import learn_secrets_of
from ops_bus.config.table import Table, settings_of
from ops_bus.config.zone import local_zone_name
from ops_bus.formatting import format_duration
from ops_bus.times import Duration
from ops_bus.warning import warn_once

MAX_CONFIG_BYTES = 1024 * 1024
MAX_KEY_PARTS = 32

_MOST_TABLES = 1000  # That are read from a broken file.
_SECTION = re.compile(r"^(?=[ \t]*\[[\w \t.\"'-]+\][ \t\r]*(?:#|$))", re.MULTILINE)
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}"""
)
_DECLARED_TWICE = re.compile(r"Cannot declare \((.+?),?\) twice( \(at .*\))")

_PREAMBLE = """\
# ops-console. Every setting is shown with its default: remove the "#" to change one,
# then run `ops-console config apply`. Durations are seconds, or text such as "90s", "5m" or "1h30m".
# A table such as [notify] may appear only once, so set its keys under the header that is already here.
"""


class BadConfig(ValueError):
    """A config that cannot be read or is not valid. The text names the setting."""


def read_config(path: Path) -> Config:
    """The config at `path`, or the defaults if there is no such file. Its secrets are masked from now on."""
    try:
        config = parse_config(text := _text_at(path))
    except (OSError, ValueError) as error:
        raise BadConfig(f"{path}: {error}") from None
    if config == Config() and not _tables_of(text):
        return _in_place_of_empty(path)
    keep_as_last_good(path, text)
    learn_secrets_of(config)
    return config


def _in_place_of_empty(path: Path) -> Config:
    """The defaults, but as private as before: an editor empties or renames the file while it saves."""
    before = _valid_part(last_good_text(path) or "")
    learn_secrets_of(before)
    if not before.record.text:
        advice = "to record it again, write `record.text = true` there"
        warn_once(f"empty config {path}", f"{path} is missing or empty, so text stays off; {advice}")
    return Config(record=replace(Config().record, text=before.record.text))


def config_or_defaults(path: Path) -> Config:
    """For an agent, whose work must go on with a broken config.

    It then sends no text, since the edit that broke the file may be the one that turned text off.
    """
    try:
        return read_config(path)
    except BadConfig as error:
        trouble = str(error)
    now, before = Config(), last_good_text(path)
    with suppress(OSError, ValueError):
        now = _valid_part(_text_at(path))
    config = _valid_part(before) if before else now
    learn_secrets_of(now)
    learn_secrets_of(config)
    kept = "the last good settings" if before else "the settings that are valid"
    warn_once(f"config {path}", f"{trouble}; going on with {kept}, and recording no text")
    return replace(config, record=replace(config.record, text=False))


def _text_at(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        if path.is_symlink():
            raise BadConfig("it is a link to a file that is not there") from None
        return ""
    if len(data) > MAX_CONFIG_BYTES:
        raise BadConfig(f"larger than the limit of {MAX_CONFIG_BYTES:,} bytes")
    return data.decode("utf-8-sig")


def _valid_part(text: str) -> Config:
    """Each table that is valid by itself, without the keys that are unknown."""
    with suppress(ValueError):
        return parse_config(text)
    sections = []
    for section in _SECTION.split(text)[:_MOST_TABLES]:
        with suppress(ValueError):
            sections.append(_known_part(_tables_of(section), Config))
    kept: dict[str, Any] = {}
    for data in sorted(sections, key=lambda each: "legs" not in each):  # Agents' own are checked against it.
        with suppress(ValueError):
            config_from(_merged({"legs": kept.get("legs", {})} | _touched_by(data, kept), data))
            kept = _merged(kept, data)
    with suppress(ValueError):
        return config_from(kept)
    return Config()


def _touched_by(data: dict[str, Any], kept: dict[str, Any]) -> dict[str, Any]:
    """The tables of `kept` that `data` adds to, as [agents.NAME.legs] does to [agents.NAME]."""
    named = {setting.name for setting in settings_of(Config) if setting.named}
    return {
        key: {name: each for name, each in kept[key].items() if key not in named or name in table}
        for key, table in data.items()
        if key in kept and isinstance(table, dict)
    }


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _known_part(data: Any, table: type[Table]) -> Any:
    if not isinstance(data, dict):
        return data
    known = [setting for setting in settings_of(table) if setting.name in data]
    return {
        each.name: _known_part(data[each.name], each.table)
        if each.table and not each.named
        else data[each.name]
        for each in known
    }


def _tables_of(text: str) -> dict[str, Any]:
    if _LONG_KEY.search(text):  # tomllib needs memory by the square of a key's parts.
        raise BadConfig(f"a key has more than the limit of {MAX_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise BadConfig("its lists or tables are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        if not (twice := _DECLARED_TWICE.fullmatch(str(error))):
            raise
        table = ".".join(part.strip("'") for part in twice[1].split(", "))
        advice = "move these keys into the existing table above, and delete this header"
        raise BadConfig(f"[{table}] appears a second time{twice[2]}: {advice}") from None


def parse_config(text: str) -> Config:
    data = _tables_of(text)
    _check_names(data, Config, "")
    try:
        return config_from(data)
    except msgspec.ValidationError as error:
        raise BadConfig(_located(error, data)) from None


def with_local_timezone(config: Config) -> Config:
    """Rules read no machine, so the zone is named before a policy is published."""
    zone = config.night.timezone or local_zone_name()
    return replace(config, night=replace(config.night, timezone=zone))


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
    except msgspec.ValidationError as error:
        return " - at `" in str(error)  # With no place, it only does not fit the default [legs].
    return False


def example_config() -> str:
    """A commented config file, drawn from the tables so that it cannot fall behind them.

    The headers are not commented out, or a key that is uncommented alone would land in another table.
    """
    return _PREAMBLE + "".join(f"{line}\n" for line in _lines(Config, "", is_template=False))


def _lines(table: type[Table], prefix: str, *, is_template: bool) -> Iterator[str]:
    for setting in () if issubclass(table, Overrides) else settings_of(table):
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
