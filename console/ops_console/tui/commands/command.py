"""The kinds of command. One entry gives a command its key, its hint, its help and its line in the palette."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

from ops_bus.events.base import Event
from ops_console.kernel import Row
from ops_console.text import strip_controls
from ops_console.tui.layout.cursor import Cursor
from ops_console.tui.reading.context import PageContext
from ops_console.tui.state import ConsoleState


class Field(NamedTuple):
    """One input of a command's dialog."""

    label: str
    default: str = ""
    required: bool = True
    taken_from: str = ""  # The field of the row that gives the default.

    def default_for(self, rows: Sequence[Row]) -> str:
        return editable(str(getattr(rows[0], self.taken_from))) if rows and self.taken_from else self.default


REASON = Field("Reason (optional)", required=False)
AGENT = Field("In the name of agent")


class Choice(NamedTuple):
    """A row that a dialog offers by its number. Choosing it acts on `rows`, with `answer`."""

    shown: Row
    rows: Sequence[Row]
    answer: str
    remark: str = ""


class Briefing(NamedTuple):
    """What a dialog names, says and offers."""

    rows: Sequence[Row]  # All that is acted on.
    remark: str = ""
    choices: Sequence[Choice] = ()
    refusal: str = ""  # Told in place of the dialog.


def editable(text: str) -> str:
    """The text as one input line can hold it."""
    return " ".join(strip_controls(text).split())


@dataclass(frozen=True, eq=False)
class Command:
    """Something that the operator can do by a key or from the palette."""

    keys: Sequence[str]  # With none, it is only in the palette.
    name: str
    help: str
    _: KW_ONLY
    when: Callable[[ConsoleState], object] = lambda state: True
    hinted: bool = False  # It is in the bottom line even if it acts on no row.
    writes: bool = False  # A read-only console refuses it.

    @property
    def shown_keys(self) -> list[str]:
        return ["esc" if key == "escape" else key for key in self.keys]


@dataclass(frozen=True, eq=False)
class CursorMove(Command):
    """Moves the cursor or the marks, which needs no new reading of the record."""

    move: Callable[[Cursor], None]
    _: KW_ONLY
    when: Callable[[ConsoleState], object] = lambda state: state.cursor


@dataclass(frozen=True, eq=False)
class Navigation(Command):
    """Changes what is shown: by a function of the state, or by the Textual action that a string names."""

    change: Callable[[ConsoleState], None] | str


@dataclass(frozen=True, eq=False, kw_only=True)
class Operation(Command):
    """A command that acts outside the console, and may first ask for input or confirmation."""

    asks: Sequence[Field] = ()
    warning: str = ""  # Makes it destructive, so that it must be confirmed.
    writes: bool = True


@dataclass(frozen=True, eq=False)
class Action(Operation):
    """Publishes an event for each selected row, or just one if it is `on` no kind of row.

    `event` takes the row, if any, and then the answers to `asks`. It raises ValueError for a bad answer.
    """

    event: Callable[..., Event]
    _: KW_ONLY
    on: tuple[type[Row], ...] = ()
    suits: Callable[[Any], object] = lambda row: True
    speaker: Callable[..., str] | None = None  # The agent in whose name it is sent. Takes what `event` takes.
    # `cause`: every row that a line stands for. `last`: those of the last action that can be undone.
    # `run`: the run that a line is, or whose failure it tells of.
    reach: Literal["one", "marked", "cause", "last", "run"] = "marked"
    undo: "Action | None" = None  # What takes it back.
    brief: Callable[[PageContext, list[Any]], Briefing] | None = None  # Reads what its dialog needs.
    done: str


@dataclass(frozen=True, eq=False)
class CliAction(Operation):
    """Runs `ops-console` with these arguments and the answers, and shows what it printed."""

    arguments: Sequence[str]
