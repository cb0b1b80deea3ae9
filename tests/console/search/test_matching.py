"""What people type is text. Each case goes through the real index."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_console.search.matching import Line, as_indexed, queries_for
from ops_console.store.trigrams import Place, Scope, index_of, places_with
from tests.support.commands import cli
from tests.support.search import found, runs_with, say

LINES = {
    "python": "KeyError: 'x' in src/a.py",
    "node": 'Cannot find module "left-pad" (see NEAR(a, b) AND more)',
    "gcc": "error: \N{LEFT SINGLE QUOTATION MARK}limit\N{RIGHT SINGLE QUOTATION MARK} hides [-Wshadow]",
    "french": "Échec de la Straße, Ошибка",
    "japanese": "データベースへの接続に失敗",
    "marks": "*** 100% _ ^ \\ ?!",
    "code": "parseHTTPResponse  failed\twith --force",
}
FINDS = {
    "python": ["KeyError: 'x'", "src/a.py", "KEYERROR", "yerr", "'x'", "keyerr*", '"in src/a.py"'],
    "node": ["left-pad", '"left-pad"', '"', "NEAR(", "AND more", "b) AND", "(see", "left pad", "module find"],
    "gcc": ["'limit'", "-Wshadow", "[-W"],
    "french": ["echec", "ÉCHEC", "E\N{COMBINING ACUTE ACCENT}chec", "strasse", "ошибка"],
    "japanese": ["接続", "敗", "失敗", "データベース", "ﾃﾞｰﾀ"],
    "marks": ["*", "***", "%", "_", "^", "\\", "?!"],
    "code": ["httpresp", "failed with", "--force", "parse*failed"],
}


@pytest.fixture
def said(timeline):
    for run, line in LINES.items():
        say(timeline, run, f"First.\n{line}\nLast.")


@pytest.mark.parametrize("run", FINDS)
def test_a_text_finds_its_line_and_no_other(said, run):
    assert {typed: found(typed) for typed in FINDS[run]} == {each: [(run, LINES[run])] for each in FINDS[run]}


def test_nothing_is_an_operator(said):
    absent = ["keyerror OR echec", "text:keyerror", "NOT keyerror", "^first", "k_yerror", "テー", "x y", "{}"]
    assert [typed for typed in absent if found(typed)] == []
    assert cli("runs", "search", "no", "such").stdout == "No run has the text: no such\n"


def test_a_phrase_may_run_over_lines_and_loose_words_may_not(said):
    assert found("src/a.py last") == [("python", f"{LINES['python']} Last.")]
    assert found("last keyerror") == []


def test_the_words_apart_are_found_only_if_the_phrase_is_not_and_that_is_said(timeline):
    say(timeline, "apart", "refused the connection")
    assert "These lines have its words" in cli("runs", "search", "connection refused").stderr
    say(timeline, "phrase", "Connection refused")
    assert runs_with("connection", "refused") == ["phrase"]
    assert cli("runs", "search", "connection refused").stderr == ""


@pytest.mark.parametrize(
    ("typed", "why"),
    [("", "no text"), (" \n", "no text"), ("x" * 1001, "1,000 at most"), ("caf\udce9", "not UTF-8")],
    ids=["empty", "blank", "long", "invalid"],
)
def test_a_text_that_cannot_be_searched_for_says_why(typed, why):
    assert why in cli("runs", "search", typed, status=2).stderr


def test_a_long_line_is_cut_round_its_match(timeline):
    say(timeline, "r1", "ß" * 600 + " the needle " + "z" * 300)
    ((_, text),) = found("needle")
    assert (len(text), text[0], "the needle" in text) == (500, "…", True)
    assert Line("0123456789" * 3, 15).cut_to(8) == "…456789…"


@given(st.text(st.sampled_from("ab É\n\0\"*ßｶﾞ東'"), min_size=1), st.text(), st.data())
def test_the_index_misses_no_piece_of_a_text(tmp_path, odd, other, data):
    text, file, place = odd + other, tmp_path / "part.db", Place(1, 1, "r1")
    start = data.draw(st.integers(0, len(text) - 1))
    piece = text[start : start + data.draw(st.integers(1, 6))]
    file.write_bytes(index_of([(place, as_indexed(text))]))
    for query in queries_for(piece) if as_indexed(piece) else ():
        assert not query.line_in(text) or list(places_with(file, query.needles, Scope())) == [place]
