"""Options, arguments and their types that several commands share."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

from ops_bus.home import Home
from ops_bus.subjects import checked_name
from ops_bus.times import Duration
from ops_console.store.errors import BadRecord

F = TypeVar("F", bound=Callable[..., Any])

_NEWEST = 200  # Rows of each kind whose ids are completed.
_PLAIN = re.compile(r"[\w.-]+", re.ASCII)  # An agent chooses its run ids, and a shell is to read them.


class Parsed(click.ParamType[Any]):
    """A value checked by a function that raises ValueError."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


WORDS = Parsed("text", _not_blank)
DURATION = Parsed("duration", Duration.parse)
NAME = Parsed("name", checked_name)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
limit_option = click.option(
    "--limit", type=click.IntRange(0, 10**9), metavar="N", help="Only the newest rows, this many."
)
agent_option = click.option(
    "--agent", type=NAME, required=True, envvar="OPS_AGENT", help="Who speaks. Inside a run, its agent."
)


def state_option(states: Collection[str]) -> Callable[[F], F]:
    choice = click.Choice(list(states), case_sensitive=False)
    return click.option("--state", "states", type=choice, multiple=True, help="Only rows in this state.")


def examples(*lines: str) -> str:
    """An epilog. Each line is what follows `ops-console`."""
    return "\b\nExamples:\n" + "\n".join(f"  ops-console {line}" for line in lines)


def id_argument(table: str, metavar: str = "") -> Callable[[F], F]:
    """The argument `typed`: the id of a row, or the start of one."""
    return click.argument("typed", metavar=metavar or table.upper(), shell_complete=ids_of(table))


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
