import pytest

from ops_bus.config.file import parse_config
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat, LegEnded, TurnTaken
from ops_bus.events.turns import Turn
from ops_console.kernel import World
from ops_console.kernel.fold import fold_entry
from ops_console.rules.book import BOOK
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import by_hand
from ops_console.store.pruning import is_due
from ops_console.store.pulses import whole_log
from ops_console.store.record import Record
from tests.support.pruning import prune
from tests.support.timeline import Timeline, incidents
from tests.support.turns import measure_turn

KEEP = parse_config('[record]\nkeep_heartbeats = "10m"\nkeep_text = "10m"').record


@pytest.fixture
def night(home):
    """Leg `steady` never misses a beat; `shaky` is silent once for 65s and once for 2m05s."""
    night = Timeline(path=home.database)
    for silence in (60, 120):
        night.wait("5m", lambda: night.agent("scout", Heartbeat(run="steady"), Heartbeat(run="shaky")))
        night.wait(silence, lambda: night.agent("scout", Heartbeat(run="steady")))
    for run in ("steady", "shaky"):
        turn = TurnTaken(run=run, turn=measure_turn("text", text=f"what {run} said"))
        night.agent("scout", Heartbeat(run=run), turn, LegEnded(run=run, outcome="done"))
    night.agent("scout", FindingRaised(title="Kept"))
    night.wait("20m")
    night.commit()
    return night


def pruned(night, home):
    night.commit()
    assert is_due(night.record, KEEP, night.now)
    prune(home.database, KEEP)
    assert not is_due(night.record, KEEP, night.now)
    return night.record


def losses(record, lost_after):
    scratch = Record.scratch()
    world = World(BOOK, scratch, scratch.clock(), parse_config(f"[legs]\nlost_after = {lost_after}"))
    scratch.commit(world, [fold_entry(world, each) for each in whole_log(record)])
    assert world.position == record.clock().position
    return [(each.run, each.occurrences) for each in incidents(scratch, "lost")]


def test_pruning_keeps_every_row_and_the_gaps_that_a_replay_needs(night, home):
    rows = night.record.connection.execute("SELECT * FROM rows").fetchall()
    record = pruned(night, home)
    assert record.connection.execute("SELECT * FROM rows").fetchall() == rows
    assert sum(entry.type == "heartbeat" for entry in record.entries()) < 10
    assert [losses(record, seconds) for seconds in (45, 90, 150)] == [[("shaky", 2)], [("shaky", 1)], []]


def test_old_text_goes_except_that_of_a_run_with_a_labelled_incident(night, home):
    night.operator(by_hand(night.rows(Incident)[0].id, "real"))
    turns = [entry.event.turn for entry in pruned(night, home).entries() if entry.type == "turn"]
    assert [(turn.text, turn.measures is not None) for turn in turns] == [
        ("", True),
        ("what shaky said", True),
    ]


def test_the_log_of_an_idle_watch_levels_off(home):
    night, sizes = Timeline(path=home.database), []
    for _ in range(4):
        night.wait("2h")
        sizes.append(sum(1 for _ in pruned(night, home).entries()))
    assert sizes[-1] - sizes[0] <= 2 * 3  # Two of each round's 1,440 ticks stay.


def test_new_events_use_the_room_that_pruning_frees(home):
    night, sizes = Timeline(path=home.database), []
    turn = Turn(kind="text", text="word " * 160)
    for number in range(4):
        night.agent("scout", *[TurnTaken(run=str(number), turn=turn)] * 1000)
        night.wait("21m")
        sizes.append(pruned(night, home).connection.execute("PRAGMA page_count").fetchone()[0])
    assert sizes[-1] < 1.6 * sizes[0]
