"""Checked against a real renderer, with GitHub's tables, bare links, task lists and formulas."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.tasklists import tasklists_plugin

from ops_console.report.markdown import as_cell, as_code, as_prose
from ops_console.text import one_line

RENDERER = MarkdownIt("gfm-like").use(tasklists_plugin).use(dollarmath_plugin, allow_digits=False)
PIECES = [
    *"\\`*_[]()<>&|~#$@!:-+=.,\"'/ \n\t\x1b",
    *[
        "   ",
        " ",
        " ",
        "``",
        "```",
        "**",
        "---",
        "1.",
        "1)",
        "a",
        "é",
        "5",
        "$5",
        "<$5",
        "[x]",
        "[ ]",
        "[a]:",
    ],
    *["](", "<b>", "<!--", "&amp;", "http://a.test", "www.a.org", "a.com", "me@a.com", "@all", "#12", "GH-1"],
    *[":tada:", "`ops-console up`", "mailto:", "//"],
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(one_line)
PLACES = {
    "paragraph": ("{}", as_prose),
    "heading": ("## {}", as_prose),
    "item": ("- {}\n- [a] next", as_prose),
    "cause": ("- {} next", as_code),
    "cell": ("| A | B |\n| --- | --- |\n| {} | next |", as_cell),
}


def shown(text):
    return text.replace("\u200b", "").replace("¦", "|").replace("`ops-console up`", "ops-console up")


@pytest.mark.parametrize(("template", "write"), PLACES.values(), ids=PLACES)
@settings(max_examples=200)
@given(text=TEXTS)
def test_any_text_is_shown_as_it_is_and_changes_nothing_around_it(template, write, text):
    tokens, plain = (RENDERER.parse(template.format(each)) for each in (write(text), "PLACE"))
    assert [token.type for token in tokens] == [token.type for token in plain]
    for token, usual in zip(tokens, plain, strict=True):
        parts = token.children or []
        assert {part.type for part in parts} <= {"text", "code_inline"}
        assert shown("".join(part.content for part in parts)) == shown(
            usual.content.replace("PLACE", one_line(text))
        )
        outside_code = " ".join(part.content for part in parts if part.type == "text")
        assert not re.search(r"@|#\d|\bGH-\d|:\w*[a-z]\w*:", outside_code)


@pytest.mark.parametrize(
    "text",
    [
        "site_check cost $0.42, then <$0.01 and $1,200.00+",
        "Version 5.0 (scout, seen 2 times) [i-4wg]",
        "KeyError: 'x'",
        "99.5% watched — claude-opus-4.5 at 07:05; start it with `ops-console up`",
    ],
)
def test_ordinary_text_is_its_own_source(text):
    assert as_prose(text) == text


def test_only_the_risky_words_are_set_as_code():
    assert as_prose("See (job.py:3), then *all* of it") == "See (`job.py:3`), then `*all*` of it"
