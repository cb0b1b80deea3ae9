import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from ops_bus.events.findings import ChallengeRaised, ClaimMade, FindingRaised
from ops_bus.events.labels import HookFired
from ops_bus.events.runs import LegEnded, LegStarted, Nudged, StatusChanged, TurnTaken
from ops_bus.events.tasks import TaskAdded
from ops_bus.events.turns import ToolCall, Turn
from ops_console.rules.findings.rows import Finding
from ops_console.tui.drawing.lines import line_of, toned, wrapped
from ops_console.tui.drawing.painter import Painter
from ops_console.tui.drawing.themes import DARK
from tests.support.busy_night import CONFIG
from tests.support.console import LARGE, SMALL, TimelinePublisher, console_over
from tests.support.timeline import Timeline

MARKUP = "[/bold][@click=app.quit]"
ODD = f"{MARKUP}\x1b[2J\x1b]0;title\x07\x9b1m\u202e漢字👩‍🚀\r\n\t"
HUGE = ODD + "wide 漢字 " * 1500


def has_controls(text):
    return any(unicodedata.category(each) in ("Cc", "Cs") or each == "\u202e" for each in text)


def fill_every_field(timeline):
    call = ToolCall(name=ODD, args=HUGE, result=HUGE)
    for run in (ODD, f"{ODD}2"):
        timeline.agent(
            "odd",
            LegStarted(run=run, scope=ODD, via=ODD, host=ODD, budget=60),
            TurnTaken(run=run, turn=Turn(kind="error", cause=ODD, text=HUGE, tools=(call,))),
            Nudged(run=run, cause=HUGE),
            StatusChanged(run=run, status="needs_you", reason=HUGE),
        )
    timeline.agent(
        "odd",
        LegEnded(run=ODD, outcome="failed", reason=HUGE, output=HUGE, exit_status=1),
        FindingRaised(title=HUGE, key=ODD, evidence=HUGE, scope=ODD, run=ODD, severity="critical"),
        ClaimMade(key=ODD, value=HUGE, method=ODD, counts=HUGE, scope=ODD),
        TaskAdded(subject=HUGE[:2000], key=ODD, detail=HUGE, done_when=HUGE),
        HookFired(id=ODD, hook=ODD, trigger=HUGE[:2000], recommended=(ODD,), session=ODD),
    )
    (raised,) = timeline.rows(Finding)
    assert timeline.agent("other", ChallengeRaised(target=raised.id, question=HUGE)) is None


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_whatever_a_field_holds_is_shown_as_text(home, size, monkeypatch):
    timeline = Timeline(CONFIG, path=home.database)
    monkeypatch.setattr(
        "ops_console.publishing.Publisher", lambda home, sender: TimelinePublisher(timeline, sender)
    )
    fill_every_field(timeline)

    def check(console):
        assert "[/bold]" in console.text
        assert not has_controls("".join(console.lines))
        assert {cell_len(line) for line in console.lines} == {size[0]}

    async with console_over(timeline, home, size) as console:
        for place in ("legs", "runs", "findings", "claims", "challenges", "incidents", "tasks", "fires"):
            await console.go(place)
            check(console)
            await console.press("enter")
            check(console)
        for place, keys in (("report", ()), ("legs", ("enter", "j", "enter")), ("tasks", ("e",))):
            await console.go(place)
            await console.press(*keys)
            check(console)
        await console.press("escape")
        await console.go("findings")
        await console.press("m")
        await console.type(MARKUP, "enter")
        await console.sees("Refused")
        assert MARKUP in console.text.partition("there is no finding")[2]


@example(["♥", "\ufe0f"], 3)
@given(st.lists(st.text(st.characters() | st.sampled_from(ODD)), max_size=4), st.integers(0, 40))
def test_a_fitted_line_is_harmless_and_exactly_as_wide_as_asked(texts, width):
    line = Painter(Console(), DARK).paint(line_of(*(toned(text, "bold") for text in texts)), width)
    assert sum(segment.cell_length for segment in line) == width
    assert not has_controls("".join(segment.text for segment in line))


@given(st.text("ab 漢\n"), st.integers(8, 40))
def test_wrapping_loses_nothing(text, width):
    lines = wrapped(text, width)
    assert all(cell_len(line) <= width for line in lines)
    assert "".join("".join(lines).split()) == "".join(text.split())
