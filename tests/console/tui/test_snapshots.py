"""Every view as text. After a change that is meant: `pytest tests/console/tui --snapshot-update`."""

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.support.busy_night import CHALLENGE, add_group_and_worse, finding
from tests.support.console import LARGE, SMALL, console_on

PLACES = {
    **{view: view for view in ("tonight", "runs", "findings", "challenges", "incidents", "tasks", "audit")},
    "run": "check-2",
    "finding": finding("sitemap"),
    "group": finding("slow-3"),
    "challenge": CHALLENGE,
    "agents": "agents",
    "agent": "site-check",
}
# These are pictures of the console, so how the rules word a reason must not change them.
NEUTRAL_REASONS = """
    UPDATE rows SET data = json_set(data, '$.reason', 'why this ' || kind || ' is ' || state || ', in words')
    WHERE kind IN ('run', 'leg', 'incident', 'finding', 'challenge', 'task', 'note')
        AND json_extract(data, '$.reason') NOT LIKE 'turned worse%'
"""


class TextFile(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture
def picture(snapshot):
    return snapshot.use_extension(TextFile)


@pytest.fixture(params=[SMALL, LARGE], ids=["80x24", "140x40"])
def size(request):
    return request.param


async def test_views(open_console, night, size, picture, monkeypatch):
    monkeypatch.setattr("ops_console.tui.pages.audit.SAMPLE", 99)  # All of them, so that chance has no say.
    add_group_and_worse(night)
    with night.commit().connection as connection:
        connection.execute(NEUTRAL_REASONS)
        connection.execute("DELETE FROM rows WHERE kind = 'loop_scores'")
    async with open_console(size) as console:
        for name, place in PLACES.items():
            await console.go(place)
            assert console.text + "\n" == picture(name=name)


async def test_first_run(home, size, picture, monkeypatch):
    monkeypatch.setenv("PATH", "")  # Or it would offer the agent CLIs of this machine.
    async with console_on(home, size) as console:
        assert console.text + "\n" == picture
