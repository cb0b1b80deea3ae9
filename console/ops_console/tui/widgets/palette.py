"""Fills Textual's command palette."""

from collections.abc import Awaitable, Callable
from functools import partial

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from ops_console.tui.commands.command import CursorMove
from ops_console.tui.commands.registry import Offer

_KEY_COLUMN = 62


def palette_of(offers: list[Offer], run: Callable[[Offer], Awaitable[None]]) -> CommandPalette:
    """A palette of these offers, so an action applies to the row that was selected when it opened."""
    listed = [offer for offer in offers if not isinstance(offer.command, CursorMove)]

    class OfferProvider(Provider):
        async def discover(self) -> Hits:
            for offer in listed:
                yield DiscoveryHit(_entry(Content(offer.command.help), offer), partial(run, offer))

        async def search(self, query: str) -> Hits:
            matcher = self.matcher(query)
            for offer in listed:
                if score := max(matcher.match(offer.command.help), matcher.match(offer.command.name)):
                    yield Hit(
                        score, _entry(matcher.highlight(offer.command.help), offer), partial(run, offer)
                    )

    return CommandPalette([OfferProvider], id="--command-palette")


def _entry(text: Content, offer: Offer) -> Content:
    key = Content.styled(next(iter(offer.command.shown_keys), ""), "$accent bold")
    return text + " " * (_KEY_COLUMN - len(text)) + key
