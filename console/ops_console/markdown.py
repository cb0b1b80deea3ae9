"""Agents' text as a tracker or a chat may show it: it mentions nobody, and is never markup."""

import re

from ops_console.text import harmless

_BREAK = "\u200b"  # Has no width, and ends the token that a mention or a link needs whole.
# @name, Slack's <!channel> and <url|label>, and the joint of [label](url).
_TRIGGER = re.compile(r"(?<![A-Za-z0-9])@(?=\S)|@(?=everyone|here|all|channel)|<(?=[!#@]|\w+:)|\](?=\()")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]|^[-+=]|(?<=\d)[.)](?= )")


def defused(text: str) -> str:
    return _TRIGGER.sub(rf"\g<0>{_BREAK}", text)


def escaped(line: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", line)


def fenced(text: str) -> str:
    """A code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{defused(harmless(text))}\n{fence}"
