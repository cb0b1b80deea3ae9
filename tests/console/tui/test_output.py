"""The pager, and the output on the pages of a run and an incident."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from ops_agents.output.file import OutputFile
from ops_agents.output.folder import path_of
from ops_bus.events.runs import Changes, ChangesSeen, LegEnded, LegStarted, SessionSeen, TurnTaken
from ops_bus.events.turns import Tokens, Usage
from ops_console.tui.layout.document import Document
from ops_console.tui.pages.output import place_of_cause
from tests.support.busy_night import TRACEBACK, fail
from tests.support.console import SMALL
from tests.support.turns import measure_turn

CAUSE = "KeyError: 'region' (report.py:41)"


def steps(name, count):
    return "".join(f"{name} {number}.\n" for number in range(count))


def file_of(home, run):
    home.subfolder(home.output.name)
    return OutputFile(path_of(home, run), run, 10**7)


async def test_one_key_opens_the_output_at_its_cause_from_any_line_about_the_run(open_console, night, home):
    file_of(home, "sales-1").add(steps("row", 5000) + TRACEBACK + steps("tidied", 100))
    fail(night, "sales", "sales-1", TRACEBACK)
    async with open_console(SMALL) as console:
        for place, words in (
            ("tonight", "sales"),
            ("runs", "sales"),
            ("incidents", "sales"),
            ("report", "KeyError"),
        ):
            await console.go(place)
            await console.filter(words)
            await console.press("o")
            assert console.selected.strip() == "KeyError: 'region'"
            assert "row 4999." in console.text
        await console.press("g")
        assert "row 0." in console.selected
        await console.press("G")
        assert "tidied 99." in console.selected


async def test_text_is_found_across_folds_and_round_the_ends(open_console, night, home):
    file_of(home, "sales-1").add(
        "a needle first\n" + steps("row", 200) + "x" * 72 + "NEEDLE\n" + steps("end", 200)
    )
    night.agent("sales", LegEnded(run="sales-1", outcome="done"))
    async with open_console(SMALL) as console:
        await console.go("sales-1")
        await console.press("o")
        assert "end 199." in console.selected
        await console.filter("needle")
        assert "a needle first" in console.selected
        await console.press("n")
        assert console.selected.strip().endswith("xNEE")
        assert "/needle · 2 of 2" in console.text
        await console.press("N", "N", "escape")
        assert "xNEE" in console.selected
        await console.pilot.resize_terminal(100, 24)
        await console.until(lambda: "xNEEDLE" in console.text)
        await console.filter("haystack")
        assert "not found" in console.text
        assert "xNEEDLE" in console.selected


async def test_a_live_run_is_followed_except_while_the_reader_has_scrolled_back(open_console, night, home):
    (file := file_of(home, "notes-2")).add(steps("early", 100), "50%")
    async with open_console(SMALL) as console:
        await console.go("legs writer")
        await console.press("o")
        assert "50%" in console.selected
        file.add("100%\n" + steps("later", 100))
        await console.refresh()
        assert "later 99." in console.selected
        await console.press("ctrl+b")
        before = console.selected
        file.add(steps("last", 100))
        await console.refresh()
        assert console.selected == before
        await console.press("G")
        file.add("the end\n")
        await console.refresh()
        assert "the end" in console.selected
        await console.press("y")
        assert console.app.clipboard.count("%") == 1


async def test_a_run_on_another_host_says_where_the_rest_is(open_console, night):
    fail(night, "sales", "sales-1", TRACEBACK, host="far-away")
    async with open_console(SMALL) as console:
        await console.go("runs sales")
        await console.press("o")
        assert "kept on far-away" in console.text
        assert "KeyError" in console.selected


async def test_a_failed_command_opens_on_its_cause_and_the_end_of_its_output(open_console, night):
    fail(night, "sales", "sales-1", steps("row", 15) + TRACEBACK)
    async with open_console(SMALL) as console:
        await console.go("sales-1")
        assert CAUSE in console.lines[3]
        assert "command    python sales.py" in console.text
        assert "KeyError" in console.text.partition("Output")[2]
        assert "Turns" not in console.text


async def test_a_run_shows_what_it_was_asked_said_and_changed(open_console, night):
    usage = Usage(tokens=Tokens(input=9), model="small-model")
    night.agent(
        "fixer",
        LegStarted(run="fix-1"),
        SessionSeen(run="fix-1", session="s", cli="codex", prompt="Fix the tests.\nTouch nothing else."),
        TurnTaken(run="fix-1", turn=measure_turn("text", text="I gave up.", usage=usage)),
        ChangesSeen(run="fix-1", changes=Changes.of(["abc1234 Skip the test"], ["tests/cart.py"])),
        LegEnded(run="fix-1", outcome="failed"),
    )
    async with open_console(SMALL) as console:
        await console.go("fix-1")
        for text in (
            "last words I gave up.",
            "small-model",
            "1 commit, 1 file  tests/cart.py",
            "abc1234 Skip",
        ):
            assert text in console.text
        await console.press("j", "enter")
        assert "Touch nothing else." in console.lines[4]


async def test_an_incident_shows_its_output_and_the_other_runs_of_its_line(open_console, night):
    for agent in ("billing", "stock", "tax", "sales"):
        fail(night, agent, f"{agent}-1", TRACEBACK)
        night.wait(1)
    async with open_console(SMALL) as console:
        await console.filter("KeyError")
        assert "4 agents" in console.selected
        await console.press("enter")
        assert CAUSE in console.lines[3]
        assert "KeyError" in console.text.partition("Output")[2].partition("Other runs")[0]
        assert "billing" in console.text.partition("Other runs of its line")[2]


@pytest.mark.parametrize(
    ("cause", "line"),
    [
        (CAUSE, "KeyError: 'region'"),
        ("assert 1 == 2 (test_cart.py:3) in test_cart.py::test_total, and 2 more", "assert 1  ==  2"),
        ("curl: (7) Failed to connect", "curl: (7) Failed to connect"),
        ("exit status 1", None),
        ("", None),
    ],
)
def test_a_cause_is_found_by_its_first_words(cause, line):
    text = "KeyError: 'region'\nE    assert 1  ==  2\ncurl: (7) Failed to connect\ncurl:\nKeyError:\nexit"
    place = place_of_cause(cause, text)
    assert (None if place is None else text[place:].partition("\n")[0]) == line


@given(st.text("ab 漢\n"), st.integers(2, 12))
def test_folding_loses_nothing(text, width):
    rows = [row.line.plain for row in Document(text, width)]
    assert all(cell_len(row) <= width for row in rows)
    assert "".join(rows) == text.rstrip().replace("\n", "")
