"""Pages, tables and paragraphs. Whatever is described passes `described`, so no entry can be blank."""

import inspect
import re

NOTICE = "<!-- Generated from the code by `make generated`. Do not edit. -->"


class Undescribed(Exception):
    """Something in the reference has no help text, description, docstring or comment."""


def page(title, *blocks):
    return "\n\n".join([f"# {title}", NOTICE, *filter(None, blocks)]) + "\n"


def described(name, text):
    if not (text or "").strip():
        raise Undescribed(f"{name} needs a description in the code")
    return prose(text)


def prose(text):
    """Each paragraph and each item of a list on one line. Fenced blocks stay as they are."""
    blocks = inspect.cleandoc(text or "").replace("\b\n", "").split("\n\n")
    return "\n\n".join(
        each if each.startswith("```") else re.sub(r"\n(?!- ) *", " ", each) for each in blocks
    )


def about(thing):
    """The thing's own docstring, not an inherited one."""
    return described(getattr(thing, "__qualname__", thing), thing.__doc__)


def details(module):
    """A module's docstring without its first paragraph, which is for those who read the code."""
    return described(module.__name__, module.__doc__.partition("\n\n")[2])


def sentence(text):
    return text if text.endswith(".") else f"{text}."


def codes(names):
    return ", ".join(f"`{name}`" for name in names)


def bullets(entries):
    return "\n".join(f"- {term}: {text}".replace("\n\n", " ") for term, text in entries)


def table(header, rows):
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (header, *rows)]
    return "\n".join([lines[0], "|".join(["---"] * len(header)), *lines[1:]])
