"""The console against a real service and a real bus."""

import re
import sys

from ops_bus.client.clients import Client
from ops_bus.events.findings import FindingRaised
from ops_bus.subjects import Role, Sender
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from tests.support.console import SMALL, console_on
from tests.support.processes import eventually
from tests.support.terminal import on_terminal
from tests.support.watch import COMMAND, Watch

CONFIG = '[legs]\nheartbeat = "15s"\n'


async def test_a_commit_wakes_every_console_and_they_agree(watch, monkeypatch):
    monkeypatch.setattr("ops_console.tui.reading.reader.POLL", 600)  # Only the bus can wake them.
    async with console_on(watch.home, SMALL) as one, console_on(watch.home, SMALL) as other:
        await one.press("3")
        await other.press("3")
        with Client(Sender(Role.AGENT, "scout"), watch.home) as client:
            client.publish(FindingRaised(title="The feed is empty"))
        await one.sees("■ admitted")
        await other.sees("■ admitted")
        await other.press("d", "enter")
        await one.sees("– dismissed")


def test_a_real_command_is_seen_and_stopped_on_a_real_terminal_without_colour(watch):
    job = watch.spawn("run", "--agent", "sleeper", "--", sys.executable, "-c", "import time; time.sleep(120)")
    try:
        with on_terminal(COMMAND, watch.environment | {"NO_COLOR": "1"}, SMALL) as terminal:
            terminal.expect("sleeper")
            colours = re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)", terminal.output)
            assert all(red == green == blue for red, green, blue in colours)
            terminal.type(":legs sleeper\rxtoo slow\r")  # All at once, as over a slow link.
            (run,) = eventually(lambda: terminal.drain() or watch.rows(Run, state="stopped"))
            assert "too slow" in run.reason
            terminal.type("q")
            terminal.expect("The watch goes on")
    finally:
        job.terminate()
        job.wait()


async def test_real_recordings_are_imported_from_the_palette_and_listed(watch, shared_data):
    async with console_on(watch.home) as console:
        await console.choose("import recorded")
        await console.type(str(shared_data / "runs.jsonl.gz"), "enter")
        await console.is_told("583 runs")
        await console.go("runs recording")
        assert "Runs (583)  6,221 turns" in console.text
        await console.go("runs tau/retail/94")
        assert "tau/retail/94" in console.selected


async def test_a_write_with_everything_stopped_is_queued_and_applied_once_the_watch_is_started(home):
    watch = Watch(home.folder, CONFIG)
    try:
        async with console_on(home) as console:
            assert "the service is not running" in console.text
            await console.choose("add a finding")
            await console.type("scout", "enter", "Queued for later", "enter", "enter", "enter")
            await console.is_told("Queued: it is applied once the service runs")
            await console.press("u")
            await console.sees("Queued for later")
            await console.until(lambda: "● watching" in console.text and "not running" not in console.text)
        assert [each.agent for each in watch.rows(Finding)] == ["scout"]
    finally:
        watch.down()
