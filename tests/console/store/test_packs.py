"""Old events and charges are packed, and no reader can tell."""

import random
import sqlite3

import pytest
from msgspec.msgpack import encode

from ops_bus.config.file import parse_config
from ops_bus.events.runs import LegEnded, ToolUsed, TurnTaken
from ops_bus.events.turns import Tokens, Usage
from ops_console.kernel.fold import LogEntry
from ops_console.queries import passages
from ops_console.rules.spend import Charge
from ops_console.store import packs, pruning
from ops_console.store.pruning import next_pruning
from ops_console.store.record import Record
from tests.support.pruning import prune
from tests.support.replies import prose
from tests.support.timeline import Timeline
from tests.support.turns import measure_call, measure_turn

KEEP = parse_config('[record]\nkeep_heartbeats = "10m"\nkeep_text = "10m"').record
RUNS = [None, "a", "b", "ü", *(f"r-{number}" for number in range(8))]
TYPES = ["", "finding", "label", "leg_ended"]  # Pruning changes none of these.


@pytest.fixture(autouse=True)
def small_packs(monkeypatch):
    monkeypatch.setattr(pruning, "SPAN", 90)
    monkeypatch.setattr(packs, "STRETCH", 40)
    monkeypatch.setattr(packs, "PACK", 16)


def any_body(chance):
    odd = [b"", b"%", b"%b", b"%%", b"%(a)s", b"\xa2at", b"\xa3run", b"\xa3ru", b"\0", chance.randbytes(9)]
    if chance.random() < 0.4:
        return b"".join(chance.choices(odd, k=chance.randint(0, 5)))
    return encode(
        {name: chance.choice([*odd, 7, 0.1, "read"]) for name in ("at", "run")[chance.randint(0, 1) :]}
    )


def any_log(chance):
    """Its calendar is now and then set back."""
    position, at = 0, 1000.0
    for _ in range(chance.randint(1, 400)):
        position, at = position + chance.randint(1, 3), at + chance.uniform(-4, 10)
        subject, source = f"ops.log.agent.{chance.randint(0, 3)}", chance.choice(["", "f00d"])
        about = chance.choice(TYPES), chance.choice(RUNS)
        yield LogEntry(position, at, chance.random(), subject, source, position % 7, *about, any_body(chance))


def unpacked(record):
    return record.scalar("SELECT count(*) FROM events")


@pytest.mark.parametrize("seed", range(40))
def test_the_log_reads_back_the_same_after_each_step_of_pruning(seed):
    chance, record = random.Random(seed), Record.scratch()
    log = list(any_log(chance))
    record.write([("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", log)])
    for now in (chance.uniform(1600, 2800), 10_000):
        while transaction := next_pruning(record, KEEP, now):
            record.write(transaction)
            assert list(record.entries()) == log
            for run in RUNS:
                types, after = chance.sample(TYPES, chance.randint(0, 2)), chance.randint(0, log[-1].position)
                wanted = [each for each in log if run in (None, each.run) and each.type in (types or TYPES)]
                assert list(record.entries(run=run, types=types)) == wanted
                later = [each for each in wanted if each.position > after]
                assert list(record.entries(run=run, types=types, after=after)) == later
    assert unpacked(record) == 0


@pytest.fixture
def night(home):
    night = Timeline(path=home.database)
    for number in range(60):
        run, call = f"r{number % 3}", measure_call("read", {"path": f"secret-{number}"}, prose(80, number))
        usage = Usage(tokens=Tokens(input=number + 1), message=f"msg_{number:020}", cost_usd=0.01)
        turn = measure_turn("tools", text=f"secret {prose(80, number)}", calls=[call], usage=usage)
        night.agent("scout", TurnTaken(run=run, turn=turn), ToolUsed(run=run, call=call))
    night.agent("scout", *(LegEnded(run=f"r{number}", outcome="done") for number in range(3)))
    night.wait("20m")
    night.commit()
    return night


def story(record):
    told = [(each.position, each.type) for each in record.entries() if each.run]
    return told, list(record.rows(Charge))


def test_pruning_that_is_cut_short_at_any_statement_loses_nothing(night):
    record, before = night.record, story(night.record)
    while transaction := next_pruning(record, KEEP, night.now):
        for done in range(len(transaction)):
            with pytest.raises(sqlite3.OperationalError):
                record.write([*transaction[: done + 1], ("UPDATE nowhere SET dead = 1", [()])])
            assert story(record) == before
        record.write(transaction)
    assert story(record) == before
    assert record.scalar("SELECT count(*) FROM charges") == 0


def test_a_reader_that_has_begun_misses_nothing_that_is_packed_meanwhile(night, home):
    with Record.at(home.database) as reader:
        before, begun = list(reader.entries()), reader.entries()
        prune(home.database, KEEP)
        assert list(begun) == before


def test_no_pack_has_pruned_text(night, home):
    prune(home.database, KEEP)
    packed = list(night.record.packed_entries())
    assert sum(each.type == "turn" for each in packed) == 60
    assert not any(b"secret" in each.body for each in packed)


@pytest.mark.parametrize("setting", ["keep_heartbeats", "keep_text"])
def test_nothing_is_packed_while_pruning_may_still_change_it(night, home, setting):
    times = {"keep_heartbeats": "10m", "keep_text": "10m", setting: "1d"}
    prune(home.database, parse_config("".join(f'record.{key} = "{times[key]}"\n' for key in times)).record)
    assert list(night.record.packed_entries()) == []


def test_a_search_finds_the_same_passages_in_packs(night):
    def searchable():
        found = list(passages.passages_between(record, 10, 100))
        assert [passages.passage_at(record, place) for place, _ in found] == [text for _, text in found]
        return sorted(found), passages.positions_about_runs(record, 10, 100)

    record = night.record
    while (transaction := next_pruning(record, KEEP, night.now)) and "event_packs" not in transaction[0][0]:
        record.write(transaction)
    before = searchable()
    while transaction := next_pruning(record, KEEP, night.now):
        record.write(transaction)
        assert searchable() == before
    assert passages.edition_of(record, 10, 100)[0] is not None


def test_a_damaged_pack_is_a_damaged_record(night, home):
    prune(home.database, KEEP)
    night.record.write([("UPDATE event_packs SET data = substr(data, 1, 50)", [()])])
    with pytest.raises(sqlite3.DatabaseError, match="packed history cannot be read"):
        list(night.record.entries())
