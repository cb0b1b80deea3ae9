"""Options and argument types that several commands share."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

from ops_bus.subjects import checked_name
from ops_bus.times import Duration

F = TypeVar("F", bound=Callable[..., Any])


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
