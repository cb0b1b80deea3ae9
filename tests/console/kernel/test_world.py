"""A row changes state only through its table."""

from types import ModuleType

import pytest
from msgspec.structs import replace

from ops_console.kernel import Refused, on_change
from ops_console.kernel.book import Book
from ops_console.kernel.bookkeeping import Note
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import Run
from tests.support.timeline import Timeline


@pytest.fixture
def timeline():
    return Timeline()


@pytest.fixture
def nudge(timeline):
    return timeline.world.put(Nudge(id="n", run="r", agent="site", cause="empty", by="leg"))


def test_an_update_or_a_put_cannot_change_the_state_of_an_open_row(timeline, nudge):
    with pytest.raises(TypeError, match="use `move`"):
        timeline.world.update(nudge, state="worked")
    with pytest.raises(TypeError, match="use `move`"):
        timeline.world.put(replace(nudge, state="worked"))
    assert timeline.get(Nudge, "n") == nudge


def test_a_move_is_noted_with_its_reason(timeline, nudge):
    assert timeline.world.move(nudge, "work", "it acted").state == "worked"
    assert [(note.became, note.reason) for note in timeline.rows(Note, parent="n")] == [
        ("worked", "it acted")
    ]


def test_an_unnoted_move_still_follows_the_table_from_the_latest_state(timeline, nudge):
    timeline.world.move_unnoted(nudge, "work")
    with pytest.raises(Refused, match="nudge n is worked: cannot be ignored"):
        timeline.world.move_unnoted(nudge, "be_ignored")
    assert timeline.rows(Note, parent="n") == []


def test_a_created_row_is_dated_now_unless_it_says_otherwise(timeline):
    world = timeline.world
    assert world.create(Note, id="new", about="n").at == world.now > 0
    assert world.create(Note, id="old", about="n", at=5).at == 5


def test_a_reaction_to_some_states_runs_only_for_those_and_in_the_order_written():
    rules = ModuleType(__name__)
    rules.ended = on_change(Run, to=["done", "failed"])(lambda *_: None)
    rules.always = on_change(Run)(lambda *_: None)
    book = Book([Run], [rules])
    assert book.reactions_to(Run, "failed") == (rules.ended, rules.always)
    assert book.reactions_to(Run, "running") == (rules.always,)
