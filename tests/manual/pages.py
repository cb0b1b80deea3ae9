"""A page of Markdown, read as its fenced blocks, inline code, links and headings."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.support.paths import DOCS, ROOT

MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]  # The pages whose examples are run.
REFERENCE = sorted(DOCS.glob("reference/*.md"))
ALL_PAGES = sorted({*MANUAL, *REFERENCE, *ROOT.glob("*.md"), *ROOT.glob("tests/*/README.md")})

_NOT_RUN = re.compile(r"<!-- not run: (.+?) -->\s*")


class Block(NamedTuple):
    line: int  # Of the opening fence.
    language: str
    title: str  # The file that the block is the content of, if any.
    text: str
    not_run: str  # The reason, if it is marked so.

    @property
    def is_config(self):
        return self.language == "toml" and not self.title

    @property
    def is_program(self):
        return self.language in ("sh", "python") and not self.title


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    found = []
    for before, token in pairwise([None, *_tokens(page)]):
        if token.type == "fence":
            title = re.search(r'title="([^"]+)"', token.info)
            mark = before and before.type == "html_block" and _NOT_RUN.fullmatch(before.content.strip())
            language = token.info.partition(" ")[0]
            line = token.map[0] + 1
            found.append(
                Block(line, language, title[1] if title else "", token.content, mark[1] if mark else "")
            )
    return found


def inline_code(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    """The targets of links and images."""
    return [target for token in _inline(page) if (target := token.attrGet("href") or token.attrGet("src"))]


def anchors(page):
    """The fragments that GitHub gives to the page's headings."""
    seen, found = Counter(), set()
    for opening, heading in pairwise(_tokens(page)):
        if opening.type == "heading_open":
            words = "".join(each.content for each in heading.children if each.type in ("text", "code_inline"))
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())
