"""Sends the one notice that it reads on its standard input. On failure, its last line says why."""

import copy
import logging
import re
import sys
from functools import partial
from urllib.parse import unquote

import apprise
import msgspec
from apprise import NotifyBase

from ops_console.destinations.cutting import cut_to_fit
from ops_console.destinations.markup import as_text_for

_SHORTEST_SECRET = 4


class _MaskingFormatter(logging.Formatter):
    """Masks the address in Apprise's warnings. Any part of it, such as an ntfy topic, may be secret."""

    def __init__(self, url: str) -> None:
        super().__init__()
        parts = re.split("[/:@?&=,#+]", url.partition("://")[2])
        spellings = {each for part in parts for each in (part, unquote(part))}
        self._secrets = sorted((each for each in spellings if len(each) >= _SHORTEST_SECRET), key=len)

    def format(self, record: logging.LogRecord) -> str:
        text = record.getMessage()
        for secret in reversed(self._secrets):
            text = re.sub(re.escape(secret), "***", text, flags=re.IGNORECASE)
        return text


class Notice(msgspec.Struct):
    """What `programs.notify` writes to this process."""

    url: str
    title: str
    body: str
    mood: str
    timeout: float
    own_links: frozenset[str] = frozenset()


def main() -> None:
    notice = msgspec.json.decode(sys.stdin.buffer.read(), type=Notice)
    logging.disable()  # Its complaints about an address quote it, secret and all.
    if not (services := services_at(notice.url)):
        sys.exit("Apprise does not understand this address")
    logging.disable(logging.NOTSET)
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter(notice.url))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    results = [send(service, notice) for service in services]
    sys.exit(0 if all(results) else 1)


def services_at(url: str) -> list[NotifyBase]:
    asset = apprise.AppriseAsset(
        app_id="ops-console", interpret_emojis=False, interpret_escapes=False, async_mode=False
    )
    sender = apprise.Apprise(asset=asset)
    return list(sender) if sender.add(url) else []


def send(service: NotifyBase, notice: Notice) -> bool:
    # Apprise's own cut says nothing, and may fall inside an entity or an escape.
    service.overflow_mode = apprise.OverflowMode.UPSTREAM
    # After Apprise's own four seconds, a slow service would get the notice again with every retry.
    service.socket_read_timeout = max(service.socket_read_timeout, notice.timeout)
    title, body = cut_to_fit(notice.title, notice.body, partial(_fits, service, notice))
    return _hand_over(service, notice, title, body)


def _hand_over(service: NotifyBase, notice: Notice, title: str, body: str) -> bool:
    title = as_text_for(service, title, (), is_title=True)
    body = as_text_for(service, body, notice.own_links, is_title=False)
    sender = apprise.Apprise(service, asset=service.asset)
    # Declared as text, it is escaped for the services that Apprise knows to take HTML or Markdown.
    return bool(sender.notify(body, title, notice.mood, body_format=apprise.NotifyFormat.TEXT))


def _fits(service: NotifyBase, notice: Notice, title: str, body: str) -> bool:
    """In bytes, after all escaping. No service counts more than that, and Apprise marks few that do."""
    lines = body.count("\n") + (1 if service.title_maxlen > 0 else 2)
    if len(body) > service.body_maxlen or 0 < service.body_max_line_count < lines:
        return False
    title, body = _as_sent(service, notice, title, body)
    message = f"{title}\r\n{body}" if service.overflow_amalgamate_title else body
    return _size(title) <= max(service.title_maxlen, 0) and _size(message) <= service.body_maxlen


def _as_sent(service: NotifyBase, notice: Notice, title: str, body: str) -> tuple[str, str]:
    """The title and the body as Apprise would put them into its request. Nothing is sent."""
    rehearsed = (title, body)

    def keep(body: str, title: str = "", **_: object) -> bool:
        nonlocal rehearsed
        rehearsed = (title, body)
        return True

    stand_in = copy.copy(service)
    vars(stand_in)["send"] = keep
    _hand_over(stand_in, notice, title, body)
    return rehearsed


def _size(text: str) -> int:
    return len(text.encode())


if __name__ == "__main__":
    main()
