"""Memory looks after an index only when a change can have touched it, and must never miss one that did."""

from contextlib import suppress
from random import Random

import pytest

from ops_console.kernel import Refused, World, memory
from ops_console.rules.book import BOOK
from ops_console.rules.runs.rows import Leg, Run
from ops_console.store.record import Record


def any_change(dice, world):
    pick = dice.choice
    kind, row_id = pick([Run, Leg]), pick("abcd")
    if (row := world.get(kind, row_id)) is None:
        of_leg = {"run": "r", "number": 1} if kind is Leg else {}
        world.create(kind, id=row_id, state=pick(["running", "done"]), agent=pick("xy"), **of_leg)
    elif dice.random() < 0.1:
        world.remove(row)
    elif dice.random() < 0.3:
        with suppress(Refused):
            world.move(row, pick(["running", "idle", "done"]), "why not")
    else:
        values = {"agent": "xy", "at": [1.0, 2.0], "turns": [1, 2], "due": [None, 5.0], "due_at": [None, 7.0]}
        values |= {"scope": ["", "shop"]} if kind is Run else {}
        field = pick(sorted(values))
        world.update(row, **{field: pick(values[field])})


def indexes(world):
    tables = [world.memory.tables[kind] for kind in (Run, Leg)]
    return [({each: table.rows[each] for each in table.resident}, table.queues) for table in tables]


@pytest.mark.parametrize("seed", range(20))
def test_after_any_changes_and_undoing_the_indexes_are_those_of_a_fresh_start(seed, monkeypatch):
    monkeypatch.setattr(memory, "CACHED_ROWS", 3)
    dice, record = Random(seed), Record.scratch()
    world = World(BOOK, record, record.clock())
    for _ in range(60):
        mark = len(world.journal)
        for _ in range(dice.randint(1, 4)):
            any_change(dice, world)
        if dice.random() < 0.3:
            world.undo(mark)
        record.commit(world)
        fresh = World(BOOK, record, record.clock())
        assert indexes(world) == indexes(fresh)
    for clock in ("watch_deadlines", "calendar_deadlines"):
        assert set(getattr(fresh.memory, clock).take(9)) <= set(getattr(world.memory, clock).take(9))


class Spy:
    """Notes which fields are read of a row."""

    def __init__(self):
        self.read = set()

    def __getattr__(self, name):
        self.read.add(name)
        return ""


@pytest.mark.parametrize("kind", [kind for kind in BOOK.rows.values() if "stays_in_place" in vars(kind)])
def test_a_row_that_says_it_stays_in_place_has_compared_all_that_its_queues_go_by(kind):
    queued, compared = Spy(), Spy()
    kind.queues.fget(queued)
    assert kind.stays_in_place(compared, Spy())
    assert queued.read == compared.read
