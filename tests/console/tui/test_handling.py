import json
import random

from ops_bus.events.runs import LegEnded
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from ops_console.tui.commands.registry import COMMANDS, KEYS
from ops_console.tui.layout.panel import WINDOW
from tests.support.busy_night import finding
from tests.support.console import SMALL, console_on
from tests.support.paths import DOCS


async def test_a_filter_narrows_as_it_is_typed_and_escape_undoes_one_thing_at_a_time(open_console):
    async with open_console() as console:
        await console.press("2", "/")
        await console.type("WRITER")
        await console.sees("Runs (2)")
        await console.type(" !done", "enter")
        assert "Runs (1)" in console.text
        await console.press("space")
        assert "/WRITER !done · 1 marked" in console.text
        await console.press("escape")
        assert "marked" not in console.text
        await console.press("escape")
        assert "Runs (10)" in console.text
        await console.press("escape")
        assert "Needs you" in console.text


async def test_a_filter_that_matches_nothing_and_a_jump_to_nowhere_say_so(open_console):
    async with open_console() as console:
        await console.go("runs [/bold]")
        assert "Nothing matches the filter" in console.text
        await console.go("index")
        await console.is_told("'index' is not a view")
        await console.go("0001-01-01")
        await console.is_told("not a view")


async def test_a_toast_is_shown_to_its_end(home):
    async with console_on(home, SMALL) as console:
        console.app.tell("Queued: it is applied once the service runs.")
        await console.sees("runs.")


async def test_sorting_by_key_and_by_mouse(open_console):
    async with open_console() as console:
        await console.press("2", "s", "s")
        assert "AGENT▲" in console.text
        assert "indexer" in console.selected
        await console.press("S")
        assert "writer" in console.selected
        await console.click("TURNS")
        await console.sees("TURNS▼")
        assert "checked 18 pages" in console.selected


async def test_the_mouse_chooses_a_view_a_row_and_a_hint(open_console):
    async with open_console() as console:
        await console.click("3 Findings")
        await console.click("Hero image")
        await console.until(lambda: "Hero image" in console.selected)
        await console.click("Sitemap lists", times=2)
        await console.sees("in the queue")
        await console.click("esc back")
        await console.sees("Findings (7)")


async def test_the_mouse_cancels_a_dialog(open_console, night):
    async with open_console() as console:
        await console.go("findings footer")
        await console.press("d")
        await console.click("esc cancel")
        await console.until(lambda: "esc cancel" not in console.text)
        assert night.get(Finding, finding("footer")).state == "waiting"


async def test_a_key_acts_on_every_marked_row(open_console, night):
    async with open_console() as console:
        await console.go("findings low")
        await console.press("ctrl+a", "r")
        assert "Resolve the finding (2 rows)" in console.text
        await console.press("enter")
        await console.is_told("Resolved: 2 rows")
        assert {each.key for each in night.rows(Finding, state="resolved")} == {"alt", "footer"}


async def test_copying_ids_and_rows(open_console):
    async with open_console() as console:
        await console.press("3", "space", "space", "y")
        assert console.app.clipboard.split() == [finding("checkout"), finding("sign-up")]
        await console.press("escape", "Y")
        assert json.loads(console.app.clipboard)["title"] == "Hero image is 9 MB"


async def test_history_loads_as_it_is_reached_and_filters_and_sorts_see_all_of_it(open_console, night):
    for number in range(WINDOW + 50):
        night.agent("bulk", LegEnded(run=f"bulk-{number}", outcome="done"))
    async with open_console(SMALL) as console:
        await console.press("2")
        assert "Runs (1,000+)" in console.text
        await console.filter("release notes")
        assert "writer" in console.selected
        await console.press("escape")
        await console.click("AGE ")
        await console.until(lambda: "release notes" in console.selected)
        await console.press("G")
        assert "Runs (1,060)" in console.text
        await console.press("g", "ctrl+f", "ctrl+d", "k")
        assert "27/1,060" in console.text


async def test_read_only_offers_no_deed_and_does_none(open_console, night):
    async with open_console(read_only=True) as console:
        position = night.world.position
        await console.go("legs")
        assert "read-only" in console.lines[0]
        assert "nudge" not in console.lines[-1]
        await console.press("x")
        await console.is_told("read-only: cannot stop")
        await console.press("ctrl+p")
        await console.sees("Open the row")
        assert "Stop the" not in console.text
        assert night.world.position == position


async def test_help_begins_with_the_keys_for_the_selection(open_console):
    async with open_console(SMALL) as console:
        await console.go("legs")
        await console.press("?")
        assert "For the selection" in console.lines[3]
        assert "Nudge the run" in console.lines[4]
        await console.press("j", "j")
        assert "Nudge the run" not in console.text
        await console.filter("◐")
        assert "Held up" in console.text
        await console.press("?")
        assert "infra" in console.selected


async def test_the_palette_acts_on_the_selection(open_console, night):
    async with open_console() as console:
        await console.go("legs writer")
        await console.choose("stop the run")
        await console.press("enter")
        await console.is_told("Stop sent")
        assert night.get(Run, "notes-2").order == "stop"


async def test_the_theme_is_remembered(home):
    async with console_on(home, SMALL) as console:
        dark = console.app.screen.get_style_at(40, 10).bgcolor
        await console.press("T")
    async with console_on(home, SMALL) as console:
        assert sum(console.app.screen.get_style_at(40, 10).bgcolor.triplet) > 600 > sum(dark.triplet)


async def test_the_page_follows_the_size_of_the_terminal(open_console):
    async with open_console() as console:
        for size in ((20, 6), (1, 1), (60, 12), SMALL):
            await console.pilot.resize_terminal(*size)
            await console.press("tab")
        assert console.lines[-2].endswith("╯")
        assert "The night" not in console.text


async def test_no_sequence_of_keys_breaks_the_console(open_console):
    keys = [key for key in KEYS if key not in ("q", "ctrl+c", "ctrl+p")] + ["enter", "j", "tab"] * 8
    async with open_console(SMALL) as console:
        for key in random.Random(1).choices(keys, k=150):
            await console.app.action_press(key)
            if len(console.app.screen_stack) > 1:
                await console.app.pop_screen()
        await console.press("escape", "1")
        assert "1:Tonight" in console.text


async def test_a_damaged_record_is_named_in_the_banner(home):
    home.database.write_text("not a database" * 100)
    async with console_on(home) as console:
        await console.press("j", "enter", "2", "/", "y", "tab")
        assert "Cannot read the record" in console.text


def test_the_manual_has_every_key():
    manual = (DOCS / "reference/keys.md").read_text()
    assert not {key for command in COMMANDS for key in command.shown_keys if f"`{key}`" not in manual}
