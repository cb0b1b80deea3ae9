"""The dialog that asks for a command's input, and confirms it."""

from collections.abc import Callable, Sequence

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Label, Static
from textual.widgets.button import ButtonVariant

from ops_console.kernel import Row
from ops_console.text import one_line
from ops_console.tui.commands.command import Briefing, Choice, Operation
from ops_console.tui.drawing.signs import state_of
from ops_console.tui.pages.parts import summary

_NAMED = 4
_LINE = 64


def _offered(key: str, choice: Choice) -> str:
    about = "; ".join(filter(None, [state_of(choice.shown).plain, choice.remark]))
    return f"{key}  {one_line(summary(choice.shown), _LINE - 3)}\n   {about}"


class Dialog(ModalScreen[None]):
    """Hands its answers to `go_ahead`. If that raises ValueError, the dialog says why and stays."""

    BINDINGS = [("escape", "dismiss", "cancel")]

    def __init__(
        self,
        command: Operation,
        briefing: Briefing,
        go_ahead: Callable[[Sequence[Row], Sequence[str]], object],
    ) -> None:
        super().__init__(classes="destructive" if command.warning else "")
        self._command = command
        self._briefing = briefing
        self._choices = {str(number): choice for number, choice in enumerate(briefing.choices, 1)}
        self._typed = ""
        self._go_ahead = go_ahead
        self._inputs = [Input(field.default_for(briefing.rows), compact=True) for field in command.asks]

    def compose(self) -> ComposeResult:
        command, rows = self._command, self._briefing.rows
        with VerticalScroll(can_focus=False) as box:
            box.border_title = command.help + (f" ({len(rows):,} rows)" if rows[1:] else "")
            if rows:
                more = [f"and {len(rows) - _NAMED:,} more"] if rows[_NAMED:] else []
                yield Static(
                    "\n".join([one_line(summary(each), _LINE) for each in rows[:_NAMED]] + more), markup=False
                )
            if self._briefing.remark:
                yield Static(self._briefing.remark, classes="remark", markup=False)
            if self._choices:
                lines = (_offered(key, choice) for key, choice in self._choices.items())
                yield Static("\n".join(lines), markup=False)
            if command.warning:
                yield Static(command.warning, classes="warning")
            for field, answer in zip(command.asks, self._inputs, strict=True):
                yield Label(field.label)
                yield answer
            yield Static(id="error", markup=False)
            with Horizontal():
                yield Button("esc cancel", action="screen.dismiss", compact=True)
                variant: ButtonVariant = "error" if command.warning else "primary"
                yield Button(f"enter {command.name}", variant, id="confirm", compact=True)

    def on_mount(self) -> None:
        self.set_focus(self._inputs[0] if self._inputs else self.query_one("#confirm"))

    @on(Input.Changed)
    def _choose(self, event: Input.Changed) -> None:
        """A number chooses only as the first key, so that an id with digits can still be typed."""
        before, self._typed = self._typed, event.value
        if not before and (choice := self._choices.get(event.value)):
            self._try(choice.rows, lambda: [choice.answer])

    @on(Input.Submitted)
    def _next_or_confirm(self, event: Input.Submitted) -> None:
        if event.input is self._inputs[-1]:
            self._confirm()
        else:
            self.focus_next()

    @on(Button.Pressed, "#confirm")
    def _confirm(self) -> None:
        self._try(self._briefing.rows, self._answers)

    def _try(self, rows: Sequence[Row], answers: Callable[[], Sequence[str]]) -> None:
        if not self.is_current:  # A second enter, typed before the dialog had closed.
            return
        try:
            self._go_ahead(rows, answers())
        except ValueError as error:
            shown = self.query_one("#error", Static)
            shown.update(one_line(str(error)))
            shown.display = True
        else:
            self.dismiss()

    def _answers(self) -> list[str]:
        for field, answer in zip(self._command.asks, self._inputs, strict=True):
            if field.required and not answer.value.strip():
                self.set_focus(answer)
                raise ValueError(f"{field.label}: this cannot be empty")
        return [answer.value.strip() for answer in self._inputs]
