"""The kinds of command. A key, its hint, its line of help and its place in the palette are one entry."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from textual.keys import key_to_character

from ops_bus.events.base import Event
from ops_console.kernel import Row
from ops_console.text import strip_controls
from ops_console.tui.layout.cursor import Cursor

if TYPE_CHECKING:
    from ops_console.tui.app import ConsoleApp

_SHOWN = {"escape": "esc", "enter": "enter", "space": "space", "tab": "tab", "slash": "/", "plus": "+"}


class Field(NamedTuple):
    label: str
    default: str = ""
    required: bool = True
    taken_from: str = ""  # The field of the row that gives the default.

    def default_for(self, rows: Sequence[Row]) -> str:
        return editable(str(getattr(rows[0], self.taken_from))) if rows and self.taken_from else self.default


REASON = Field("Reason (optional)", required=False)


def editable(text: str) -> str:
    """As an input line holds it."""
    return " ".join(strip_controls(text).split())


@dataclass(frozen=True)
class Command:
    keys: Sequence[str]  # With none, it is only in the palette.
    name: str
    help: str

    @property
    def shown_key(self) -> str:
        return self.shown_keys[0] if self.keys else ""

    @property
    def shown_keys(self) -> list[str]:
        return [_SHOWN.get(key) or key_to_character(key) or key for key in self.keys]


@dataclass(frozen=True)
class CursorMove(Command):
    """Moves the cursor or the marks, and needs no new reading."""

    take: Callable[[Cursor], None]


@dataclass(frozen=True)
class Navigation(Command):
    """Changes what is shown."""

    make: Callable[["ConsoleApp"], Awaitable[object] | None]
    _: KW_ONLY
    when: Callable[["ConsoleApp"], object] = lambda app: True
    hinted: bool = False


@dataclass(frozen=True)
class Action(Command):
    """Publishes an event for each row in hand, or just one if it is `on` no kind of row.

    `event` takes the row, if any, and then the answers to `asks`. It raises ValueError for a bad answer.
    """

    event: Callable[..., Event]
    _: KW_ONLY
    on: tuple[type[Row], ...] = ()
    when: Callable[[Any], object] = lambda row: True
    asks: Sequence[Field] = ()
    warning: str = ""  # Makes the deed destructive, so that it must be confirmed.
    speaker: Callable[..., str] | None = None  # The agent in whose name it is sent. Takes what `event` takes.
    reach: Literal["one", "marked", "cause"] = "marked"  # `cause`: every row that a line stands for.
    done: str

    def suits(self, row: Row) -> bool:
        return isinstance(row, self.on) and bool(self.when(row))


@dataclass(frozen=True)
class CliAction(Command):
    """Runs `ops-console` with these arguments and the answers, and shows what it printed."""

    arguments: Sequence[str]
    _: KW_ONLY
    asks: Sequence[Field] = ()
    warning: str = ""
    writes: bool = True
    when: Callable[["ConsoleApp"], object] = lambda app: True
