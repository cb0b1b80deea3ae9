"""How a command is declared: its examples, `--json`, and the options and types that several share."""

import re
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ops_bus.home import Home
from ops_bus.subjects import checked_name
from ops_bus.times import Duration
from ops_console.store.errors import BadRecord

if TYPE_CHECKING:
    from ops_bus.config.watch import NightTable
    from ops_console.store.record import Record

F = TypeVar("F", bound=Callable[..., Any])
Declaration = Callable[[Callable[..., None]], click.Command]

_NEWEST = 200  # Rows of each kind whose ids are completed.
_PLAIN = re.compile(r"[\w.-]+", re.ASCII)  # An agent chooses its run ids, and a shell is to read them.


class Parsed(click.ParamType[Any]):
    """A value checked by a function that raises ValueError."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


class Group(click.Group):
    """A command that has subcommands."""

    def subcommand(self, name: str, *examples: str, **settings: Any) -> Declaration:
        return command(name, *examples, parent=self, **settings)

    def list_command(self, *examples: str) -> Declaration:
        """The subcommand `list`, which also takes `--limit`."""
        declare = self.subcommand("list", *examples, json=False)
        return lambda function: json_option(_limit_option(declare(function)))

    def row_command(self, name: str, *examples: str, metavar: str = "", **settings: Any) -> Declaration:
        """A subcommand whose first argument, `typed`, is the id of one of the group's rows, or its start."""
        return self.subcommand(name, *examples, params=[self._ids(metavar, 1)], **settings)

    def rows_command(self, name: str, *examples: str, metavar: str = "", **settings: Any) -> Declaration:
        """`row_command`, for one id or more."""
        return self.subcommand(name, *examples, params=[self._ids(metavar, -1)], **settings)

    def _ids(self, metavar: str, count: int) -> click.Argument:
        table = str(self.name).removesuffix("s")
        metavar = metavar or table.upper() + "..." * (count != 1)
        return click.Argument(["typed"], True, nargs=count, metavar=metavar, shell_complete=ids_of(table))


def command(
    name: str, *examples: str, json: bool = True, parent: Group | None = None, **settings: Any
) -> Declaration:
    """Declares a command, with `--json` as its last option."""
    declare = (parent or click).command(name, epilog=epilog(*examples), **settings)
    return lambda function: json_option(declare(function)) if json else declare(function)


def group(name: str, *examples: str, **settings: Any) -> Callable[[Callable[..., None]], Group]:
    return click.group(name, cls=Group, epilog=epilog(*examples), **settings)


def epilog(*examples: str) -> str:
    """Each example is what follows `ops-console`."""
    return "\b\nExamples:\n" + "\n".join(f"  ops-console {line}" for line in examples)


def wants_json() -> bool:
    """Whether the running command was given `--json`."""
    return bool(click.get_current_context().meta.get("json"))


def _note_json(context: click.Context, parameter: click.Parameter, is_given: bool) -> None:
    context.meta["json"] = is_given


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def night_table(record: "Record") -> "NightTable":
    """The one in force, or else the one that a service would put in force."""
    from ops_bus.config.file import config_or_defaults, with_local_timezone

    night = record.policy().night
    return night if night.timezone else with_local_timezone(config_or_defaults(Home.find().config)).night


def _since(typed: str) -> float:
    from ops_console.cli.since import moment_since
    from ops_console.store.record import Record

    with Record.at(Home.find().database) as record:
        return moment_since(typed, max(time.time(), record.clock().now), night_table(record).zone)


WORDS = Parsed("text", _not_blank)
DURATION = Parsed("duration", Duration.parse)
NAME = Parsed("name", checked_name)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_note_json,
    help="Print JSON. A list is one array, and an unknown cost is null.",
)
_limit_option = click.option(
    "--limit", type=click.IntRange(0, 10**9), metavar="N", help="Only the newest rows, this many."
)
since_option = click.option(  # Gives `since`, in seconds since 1970, or None.
    "--since",
    type=Parsed("time", _since),
    metavar="7d|DATE",
    help="Only from then on: 7d, 36h, yesterday, 22:00, 2026-12-24 or '2026-12-24 22:00', in the "
    "night's time zone.",
)
scope_option = click.option(
    "--scope",
    default="",
    envvar="OPS_SCOPE",
    help="What the agent works on. The same key in another scope is another thing.",
)
agent_option = click.option(
    "--agent",
    type=NAME,
    required=True,
    envvar="OPS_AGENT",
    help="The agent to act as. Inside a run, its agent.",
)


def state_option(states: Collection[str]) -> Callable[[F], F]:
    return click.option(
        "--state", "states", type=one_of(states), multiple=True, help="Only rows in this state."
    )


def one_of(values: Collection[str]) -> click.Choice[str]:
    return click.Choice(list(values), case_sensitive=False)


def ids_of(*tables: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Shell completion with the ids of these kinds of row."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        from ops_console.rules.book import BOOK
        from ops_console.store.record import Record

        try:
            with Record.at(Home.find().database) as record:
                lists = (record.rows(BOOK.rows[table], newest_first=True, limit=_NEWEST) for table in tables)
                ids = [row.id for rows in lists for row in rows]
        except BadRecord:
            return []
        return [each for each in ids if each.startswith(typed) and _PLAIN.fullmatch(each)]

    return complete
