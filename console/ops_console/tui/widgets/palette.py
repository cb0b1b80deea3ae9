"""The command palette offers what applies now."""

from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from ops_console.tui.commands.command import CursorMove
from ops_console.tui.commands.registry import Offer, allowed_offers

if TYPE_CHECKING:
    from ops_console.tui.app import ConsoleApp

_KEY_COLUMN = 62


class CommandProvider(Provider):
    async def startup(self) -> None:
        # Taken now, so that a deed applies to the row that was selected when the palette opened.
        self.console = cast("ConsoleApp", self.app)
        self.offers = [
            offer for offer in allowed_offers(self.console) if not isinstance(offer.command, CursorMove)
        ]

    async def discover(self) -> Hits:
        for offer in self.offers:
            yield DiscoveryHit(_entry(Content(offer.command.help), offer), partial(self.console.obey, offer))

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for offer in self.offers:
            if score := max(matcher.match(offer.command.help), matcher.match(offer.command.name)):
                shown = _entry(matcher.highlight(offer.command.help), offer)
                yield Hit(score, shown, partial(self.console.obey, offer))


def _entry(text: Content, offer: Offer) -> Content:
    key = Content.styled(offer.command.shown_key, "$accent bold")
    return text + " " * (_KEY_COLUMN - len(text)) + key
