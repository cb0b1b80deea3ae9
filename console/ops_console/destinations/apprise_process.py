"""Sends the one notice that it reads on its standard input. On failure, its last line says why."""

import json
import logging
import re
import sys
from urllib.parse import unquote

import apprise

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


def main() -> None:
    notice = json.load(sys.stdin.buffer)
    asset = apprise.AppriseAsset(app_id="ops-console", interpret_emojis=False, interpret_escapes=False)
    sender = apprise.Apprise(asset=asset)
    logging.disable()  # Its complaints about an address quote it, secret and all.
    if not sender.add(notice["url"]):
        sys.exit("Apprise does not understand this address")
    logging.disable(logging.NOTSET)
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter(notice["url"]))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for service in sender:
        service.overflow_mode = apprise.OverflowMode.TRUNCATE  # Some refuse what is too long, for ever.
        # After Apprise's own four seconds, a slow service would get the notice again with every retry.
        service.socket_read_timeout = max(service.socket_read_timeout, notice["timeout"])
    # Declared as text, it is escaped for the services that take HTML or Markdown.
    sent = sender.notify(
        notice["body"], notice["title"], notice["mood"], body_format=apprise.NotifyFormat.TEXT
    )
    sys.exit(0 if sent else 1)


if __name__ == "__main__":
    main()
