"""The line on which `/` and `:` are typed."""

import asyncio
from collections.abc import Iterable

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label


class PromptBar(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self.sign = ""  # Empty while it is closed.
        self.input = Input(compact=True, select_on_focus=False, max_length=200)

    def compose(self) -> ComposeResult:
        yield Label()
        yield self.input

    def open(self, sign: str, text: str, placeholder: str, suggestions: Iterable[str] = ()) -> None:
        self.sign, self.display = sign, True
        self.query_one(Label).update(sign)
        with self.input.prevent(Input.Changed):
            self.input.value = text
        self.input.placeholder, self.input.cursor_position = placeholder, len(text)
        self.input.suggester = SuggestFromList(suggestions, case_sensitive=False)
        self.screen.set_focus(self.input)

    def close(self) -> None:
        self.sign, self.display = "", False
        self.screen.set_focus(None)

    async def typed(self) -> str:
        """The text, once the keys that are still on their way to the input have arrived."""
        arrived = asyncio.Event()
        self.input.call_later(arrived.set)
        await arrived.wait()
        return self.input.value.strip()
