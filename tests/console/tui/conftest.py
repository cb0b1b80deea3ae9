import sqlite3
from contextlib import closing

import pytest

from tests.support.busy_night import CONFIG, BusyNight
from tests.support.console import TimelinePublisher, console_over
from tests.support.timeline import Timeline


@pytest.fixture(scope="session")
def played_once():
    return BusyNight()


@pytest.fixture
def night(played_once, home, monkeypatch):
    """The busy night in this test's home. What the console writes is folded into it."""
    with closing(sqlite3.connect(home.database)) as copy:
        played_once.record.connection.backup(copy)
    timeline = Timeline(CONFIG, start=played_once.now, path=home.database)
    monkeypatch.setattr(
        "ops_console.publishing.Publisher", lambda home, sender: TimelinePublisher(timeline, sender)
    )
    return timeline


@pytest.fixture
def open_console(night, home):
    """A context manager, since Textual must be entered and left in one task."""
    return lambda *size, **options: console_over(night, home, *size, **options)
