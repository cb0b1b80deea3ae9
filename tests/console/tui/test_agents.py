from ops_bus.events.runs import LegEnded, LegStarted
from ops_console.queries.incidents import muted_until
from tests.support.console import SMALL, console_on
from tests.support.timeline import run_once


def break_backup(night):
    run_once(night, "backup", "backup-1")
    night.agent(
        "backup",
        LegStarted(run="backup-2"),
        LegEnded(run="backup-2", outcome="failed", reason="the disk is full", output="wrote 3 of 9 files"),
    )
    run_once(night, "backup", "backup-3", outcome="stopped")


async def test_a_failing_agent_leads_to_the_run_that_it_is_about(open_console, night):
    break_backup(night)
    async with open_console(SMALL) as console:
        await console.press("8")
        assert "8:Agents" in console.lines[1]
        await console.filter("backup")
        assert "✖ failing" in console.selected and "·············◐" in console.selected
        await console.press("o")
        assert "wrote 3 of 9 files" in console.text
        await console.press("escape", "enter")
        assert "1 of 3" in console.text and "✖ failed" in console.selected
        await console.press("enter")
        assert "backup-2" in console.text


async def test_a_muted_agent_never_reads_as_fine_and_a_mute_hides_no_failure(open_console, night):
    run_once(night, "backup", "backup-0")
    async with open_console() as console:
        await console.go("agents backup")
        assert "✓ ok" in console.selected
        await console.press("m", "enter")
        await console.is_told("Muted")
        assert "○ muted" in console.selected
        break_backup(night)
        night.commit()
        await console.refresh()
        assert "✖ failing" in console.selected and "muted until" in console.text
        await console.go("backup")
        await console.press("M")
        await console.is_told("Unmuted")
        assert muted_until(night.record, "backup", night.now) is None and "muted" not in console.text


async def test_an_agent_that_only_the_config_declares_has_a_line_and_a_page(home):
    home.config.write_text('[agents.backup]\ncron = "0 1 * * *"')
    async with console_on(home, SMALL) as console:
        await console.press("8")
        assert "never ran" in console.selected
        await console.press("enter")
        assert "not in force" in console.text and "It has not run yet." in console.text
