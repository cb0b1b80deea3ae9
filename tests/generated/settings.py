"""docs/reference/settings.md, from the tables of the config."""

import json

import msgspec

from ops_bus.config.overrides import Overrides
from ops_bus.config.schema import Config
from ops_bus.config.table import settings_of
from ops_bus.config.work import CommandTable
from ops_bus.formatting import format_duration
from ops_bus.times import Duration
from tests.generated.markdown import about, codes, described, page, sentence, table


def default_of(setting):
    if setting.default in (None, "", (), {}):
        return ""
    value = format_duration(setting.default) if isinstance(setting.default, Duration) else setting.default
    return f"`{json.dumps(value)}`"


def limit_of(kind, name):
    (hint,) = (field.type for field in msgspec.structs.fields(kind) if field.name == name)
    found = msgspec.inspect.type_info(hint)
    found = getattr(found, "type", found)
    return f" At most {found.le:,}." if isinstance(found, msgspec.inspect.IntType) and found.le else ""


def keys_of(kind, left_out=()):
    rows = [
        (
            f"`{each.name}`" + "†" * each.host_only,
            default_of(each),
            sentence(described(f"{kind.__name__}.{each.name}", each.description)) + limit_of(kind, each.name),
        )
        for each in settings_of(kind)
        if each.table is None and each.name not in left_out
    ]
    return table(("Key", "Default", "Meaning"), rows)


def sections(parent, prefix=""):
    for setting in (each for each in settings_of(parent) if each.table):
        name, kind = prefix + setting.name + ".NAME" * setting.named, setting.table
        common = CommandTable.__struct_fields__ if issubclass(kind, CommandTable) else ()
        yield f"## `[{name}]`"
        yield about(kind) + f" It also takes [{codes(common)}](#keys-for-running-a-command)." * bool(common)
        if not issubclass(kind, Overrides):
            yield keys_of(kind, left_out=common)
            yield from sections(kind, f"{name}.")


def reference():
    return page(
        "Settings",
        about(Config),
        "† marks a setting that stays in its host's file and is never published on the bus.",
        *sections(Config),
        "## Keys for running a command",
        about(CommandTable),
        keys_of(CommandTable),
    )
