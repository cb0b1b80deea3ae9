"""Agents' text as a terminal may show it."""

import re

# C0 and C1 controls, line separators, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def strip_controls(text: str) -> str:
    """Keeps its line breaks."""
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n")).expandtabs(4)


def one_line(text: str, limit: int = 500) -> str:
    line = " ".join(strip_controls(text[: limit * 2]).split())
    return line if len(line) <= limit and len(text) <= limit * 2 else line[: limit - 1] + "…"


_BREAK = "\u200b"  # Has no width, and ends the token that a mention or a link needs whole.
# @name, Slack's <!channel> and <url|label>, and the joint of [label](url).
_TRIGGER = re.compile(r"(?<![A-Za-z0-9])@(?=\S)|@(?=everyone|here|all|channel)|<(?=[!#@]|\w+:)|\](?=\()")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]|^[-+=]|(?<=\d)[.)](?= )")


def break_mentions(text: str) -> str:
    return _TRIGGER.sub(rf"\g<0>{_BREAK}", text)


def escaped(line: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", line)


def fenced(text: str) -> str:
    """A code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{break_mentions(strip_controls(text))}\n{fence}"
