import json

import pytest

from ops_bus.events.runs import UsageReported
from ops_bus.events.turns import Tokens, Usage
from ops_bus.events.watch import AgentMuted, NightAcknowledged
from ops_bus.formatting import DAY, HOUR
from ops_console.rules.watch.nights import Night
from tests.support.busy_night import CONFIG
from tests.support.console import SMALL, console_over
from tests.support.reports import fail, imported
from tests.support.timeline import Timeline


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A user's folder, with `bin` as the whole PATH."""
    (folder := tmp_path / "user").joinpath("bin").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    return folder


@pytest.fixture
def timeline(home, user):
    return Timeline(CONFIG, path=home.database)


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)


def offered(console):
    return [
        item.id for data in console.app.state.page.panels if "Found" in data.panel.name for item in data.items
    ]


async def test_an_empty_console_offers_what_this_user_has_and_enter_does_it(
    home, user, timeline, monkeypatch
):
    touch(user / "elsewhere/sessions/2026/12/24/rollout-1.jsonl")
    monkeypatch.setenv("CODEX_HOME", str(user / "elsewhere"))
    touch(user / "bin/claude")
    (user / ".claude/projects").mkdir(parents=True)
    touch(user / ".gemini/tmp/project/logs.json")
    async with console_over(timeline, home, SMALL) as console:
        assert offered(console) == ["import ~/elsewhere/sessions", "attach claude-code", "attach codex"]
        await console.press("j", "enter")
        await console.sees("Claude Code is now attached")
        assert json.loads((user / ".claude/settings.json").read_text())["hooks"]
        await console.press("escape")
        imported(timeline, "r1", timeline.now - HOUR, outcome="done")
        timeline.commit()
        await console.refresh()
        assert offered(console) == ["attach codex"]
        fail(timeline, "sync", "live", "The key was revoked")
        timeline.commit()
        await console.refresh()
        assert offered(console) == []


@pytest.mark.parametrize("age", [HOUR, DAY, 7 * DAY])
async def test_an_imported_failure_is_on_the_first_screen_and_enter_opens_its_run(home, timeline, age):
    imported(timeline, "r1", timeline.now - age, "The key was revoked")
    async with console_over(timeline, home, SMALL) as console:
        assert "The key was revoked" in console.selected
        await console.press("enter")
        assert console.app.state.page.data.subject.id == "r1"
        timeline.end_night()
        timeline.operator(NightAcknowledged(night=timeline.rows(Night)[0].id))
        timeline.commit()
        await console.press("escape")
        await console.refresh()
        assert "Outcome" not in console.text


async def test_the_outcome_has_the_ended_nights_spend_and_stays_short(home, timeline):
    timeline.agent("writer", UsageReported(run="w", usage=Usage(tokens=Tokens(input=9), cost_usd=4.25)))
    timeline.operator(AgentMuted(agent="sync", seconds=DAY))
    for name in ("one", "two", "three", "four", "five", "six", "seven"):
        fail(timeline, "sync", name, f"No such table {name}")
    timeline.end_night()
    async with console_over(timeline, home, SMALL) as console:
        assert "$4.25" in console.text and "7 silenced failures" in console.text
        assert console.text.count("No such table") == 3 and "and 4 more in the report" in console.text
