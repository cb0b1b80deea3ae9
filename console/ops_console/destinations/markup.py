"""Keeps a notice's text from being read as markup by its service, where Apprise does not see to that.

A service may still make a link of a bare name such as `example.com`.
"""

import re
from collections.abc import Callable, Collection
from functools import partial

from apprise import NotifyBase, NotifyFormat

from ops_console.text import break_mentions, escaped

# By the names of Apprise's classes. It sends text to these as it is, and they format it all the same.
_WITH_ESCAPES = {"Discord", "Fluxer", "HomeAssistant", "HumHub", "Mattermost", "NextcloudTalk", "ServerChan"}
_WITHOUT_ESCAPES = {
    *("AWSWhatsApp", "Bale", "CallMeBot", "Gupshup", "Misskey", "Notifiarr", "Ryver", "Slack"),
    *("Stackfield", "Threema", "Viber", "WhatsApp", "Zoom", "Zulip"),
}
_MARK = re.compile(r"[*`~]|(?<![^\W_])_")  # An underscore inside a word opens nothing.
_FULL_WIDTH = 0xFEE0  # From a sign in ASCII to its twin, which looks like it and means nothing.
_SITE = re.compile(r"(?:://|\bwww\.)[\w.-]*", re.IGNORECASE)
_BREAK = "\u200b"


def as_text_for(service: NotifyBase, text: str, own_links: Collection[str], *, is_title: bool) -> str:
    """The service shows the result as text, in which only `own_links` are links."""
    text = break_mentions(text)
    if (disarm := _disarming(service)) is None:
        return text
    if is_title and service.title_maxlen > 0 and not service.overflow_amalgamate_title:
        return text  # A field of its own is not formatted.
    return re.sub(
        r"\S+", lambda word: word[0] if word[0].rstrip(";") in own_links else _unlinked(disarm(word[0])), text
    )


def _disarming(service: NotifyBase) -> Callable[[str], str] | None:
    """None if the service takes plain text."""
    names = {each.__name__.removeprefix("Notify") for each in type(service).__mro__}
    sent_as = service.resolve_format(NotifyFormat.TEXT)
    if names & _WITH_ESCAPES:
        return escaped if sent_as == NotifyFormat.TEXT else str
    # Apprise's escapes are lost, or of no effect, when it goes on to translate Markdown into a dialect.
    is_dialect = type(service).dialect_convert is not NotifyBase.dialect_convert
    if names & _WITHOUT_ESCAPES or (sent_as == NotifyFormat.MARKDOWN and is_dialect):
        return partial(_MARK.sub, lambda mark: chr(ord(mark[0]) + _FULL_WIDTH))
    return None if sent_as == NotifyFormat.TEXT else str


def _unlinked(word: str) -> str:
    """A service may fetch what it takes for a link, with whatever an agent put into it."""
    return _SITE.sub(lambda site: re.sub("[:.]", rf"\g<0>{_BREAK}", site[0]), word)
