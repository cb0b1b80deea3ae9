"""A commented config file, drawn from the tables so that it cannot fall behind them."""

import inspect
import json
import textwrap
from collections.abc import Iterator

import msgspec

from ops_bus.config.schema import Config
from ops_bus.config.table import Table, settings_of
from ops_bus.formatting import format_duration
from ops_bus.times import Duration

_PREAMBLE = """\
# ops-console. Every setting is shown with its default: remove the "#" to change one,
# then run `ops-console config apply`. Durations are seconds, or text such as "90s", "5m" or "1h30m".
"""


def example_config() -> str:
    return _PREAMBLE + "".join(f"{line}\n" for line in _lines(Config, "", is_template=False))


def _lines(table: type[Table], prefix: str, *, is_template: bool) -> Iterator[str]:
    defaults = {field.name: field for field in msgspec.structs.fields(table)}
    for setting in settings_of(table):
        if setting.table is None:
            field = defaults[setting.name]
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            assignment = f"# {setting.name} = {_toml(default)}"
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
