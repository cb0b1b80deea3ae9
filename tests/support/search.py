"""Runs that say something, and what a search then finds."""

import os
import sqlite3
from contextlib import closing

from ops_agents.output.folder import file_of
from ops_bus.config.service import RecordTable
from ops_bus.events.runs import LegEnded, TurnTaken
from tests.support.commands import cli_json
from tests.support.turns import measure_turn


def say(timeline, run, *texts, agent="scout"):
    """A whole run, a second after the last."""
    timeline.sleep(1)
    turns = [TurnTaken(run=run, turn=measure_turn("text", text=text)) for text in texts]
    timeline.agent(agent, *turns, LegEnded(run=run, outcome="done"))
    timeline.commit()


def keep_output(home, run, text, at=None):
    """As the wrapper does, with its last line at this time."""
    file = file_of(home, RecordTable(), run)
    file.add(text)
    if at:
        os.utime(file.path, (at, at))


def found(*args):
    return [(row["run"], row["text"]) for row in cli_json("runs", "search", *args)]


def runs_with(*args):
    return [run for run, _ in found(*args)]


def index_files(home):
    return sorted((home.folder / "search").iterdir())


def indexed_trigrams(home):
    """All that the index's files know of any text."""
    terms = set()
    for file in index_files(home):
        with closing(sqlite3.connect(file)) as index:
            terms |= {term for (term,) in index.execute("SELECT term FROM trigrams")}
    return terms
