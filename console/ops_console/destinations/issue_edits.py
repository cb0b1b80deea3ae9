"""Tells the watch's words in an issue from a person's, so that a rewrite replaces only its own."""

import re

from ops_bus.ids import content_id

# No agent's text can hold either comment, since `fenced` breaks their first two characters apart.
_PART = re.compile(r"(<!-- ops-console key: (?:(?!<!-- ops-console ).)*)\n\n<!-- ops-console \S+ -->", re.S)


def sealed(text: str) -> str:
    """With a last line that shows whether anybody has changed it."""
    return f"{text}\n\n<!-- ops-console {content_id('seal', text)} -->"


def body_after(body: str, text: str) -> str:
    """`text` takes the place of the watch's part. If that was edited, it stays, and `text` goes below."""
    body = body.replace("\r\n", "\n")  # GitHub's editor changes every line's end.
    for part in _PART.finditer(body):
        if part[0] == sealed(part[1]):
            return body[: part.start()] + sealed(text) + body[part.end() :]
    return f"{body}\n\n---\n\n{sealed(text)}" if body.strip() else sealed(text)


def is_own_title(title: str, body: str) -> bool:
    """The watch's part repeats the title that it gave, in full."""
    start = title.removesuffix("…") if title.endswith("…") else f"{title}\n"
    return f"\ntitle: {start}" in body.replace("\r\n", "\n")
