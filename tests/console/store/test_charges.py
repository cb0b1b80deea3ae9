"""A message counts once, wherever its charge is kept."""

import sqlite3

import msgspec
import pytest

from ops_bus.config.file import parse_config
from ops_bus.events.runs import UsageReported
from ops_bus.events.turns import Tokens, Usage
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import Amount, Charge
from ops_console.store import schema
from ops_console.store.charge_columns import checksum_of
from ops_console.store.pruning import next_pruning
from ops_console.store.record import Record
from ops_console.store.writer import create_or_migrate
from tests.support.pruning import prune
from tests.support.timeline import Timeline

KEEP = parse_config('[record]\nkeep_heartbeats = "10m"\nkeep_text = "10m"').record
AMOUNT = Amount(
    tokens=Tokens(input=1, output=2, cache_read=3, cache_write=4),
    usd=0.1 + 0.2,
    unpriced=1,
    presumed_usd=1e-9,
)
FULL = Charge(
    id="full", at=5.5, run="r", amount=AMOUNT, model="m", models={"é": AMOUNT}, session="s", after_total=6
)
BARE = Charge(id="bare", at=7, run="r", amount=Amount())


@pytest.fixture
def night(home):
    return Timeline(path=home.database)


def report(night, output, message="msg_of_twenty_letters"):
    """As after a restart, so that the charge comes from the record. Returns the run's tokens."""
    night.restart()
    usage = Usage(tokens=Tokens(output=output), message=message, cost_usd=0.5)
    assert night.agent("scout", UsageReported(run="r", usage=usage)) is None
    return night.commit().get(Run, "r").tokens.output


def age(night, home):
    night.wait("20m")
    night.commit()
    prune(home.database, KEEP)
    assert night.record.scalar("SELECT count(*) FROM charges") == 0


def test_every_field_is_kept_in_the_table_and_in_a_pack(night, home):
    unused = {"state", "reason", "due", "due_at"}
    assert set(msgspec.to_builtins(FULL)) == set(Charge.__struct_fields__) - unused
    assert set(msgspec.to_builtins(AMOUNT)) == set(Amount.__struct_fields__)
    night.world.put(FULL)
    night.world.put(BARE)
    assert night.rows(Charge) == [FULL, BARE]
    age(night, home)
    assert night.rows(Charge) == [FULL, BARE]
    assert [key for key in night.record.dated_since(6) if key[0] is Charge] == [(Charge, "bare")]


def test_a_packed_message_counts_once_and_may_still_grow(night, home):
    assert report(night, 10) == 10
    age(night, home)
    assert [report(night, output) for output in (10, 15, 15)] == [10, 15, 15]
    age(night, home)
    assert (report(night, 15), night.record.count(Charge)) == (15, 1)


def test_two_messages_with_one_checksum_are_two_in_the_table_and_in_packs(night, home):
    first, second = "msg_0123456789_plumless", "msg_0123456789_buckeroo"
    assert checksum_of(first) == checksum_of(second)
    assert [report(night, 10, each) for each in (first, second, first)] == [10, 20, 20]
    assert (report(night, 15, second), report(night, 10, first)) == (25, 25)
    age(night, home)
    assert [report(night, 12, each) for each in (first, second)] == [27, 27]
    assert [(row.id, row.amount.tokens.output) for row in night.rows(Charge)] == [(second, 15), (first, 12)]


def test_a_charge_that_grows_while_its_pack_is_made_keeps_its_growth(night):
    report(night, 10)
    night.wait("20m")
    while transaction := next_pruning(night.commit(), KEEP, night.now):
        if any("charge_packs" in sql and values for sql, values in transaction):
            report(night, 15)
        night.record.write(transaction)
    assert night.record.get(Charge, "msg_of_twenty_letters").amount.tokens.output == 15


def test_a_reader_finds_the_charges_before_the_migration_and_after(tmp_path, monkeypatch):
    path = tmp_path / "record.db"
    with monkeypatch.context() as earlier, sqlite3.connect(path) as connection:
        earlier.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:2])
        schema.migrate(connection, path)
        rows = [(row.id, row.at, msgspec.json.encode(row).decode()) for row in (FULL, BARE)]
        connection.executemany("INSERT INTO rows VALUES ('charge', ?, 0, '', '', ?, ?)", rows)
    connection.close()
    with Record.at(path) as record:
        for _ in ("before", "after"):
            assert (list(record.rows(Charge)), record.get(Charge, "full")) == ([FULL, BARE], FULL)
            assert list(record.entries()) == []
            create_or_migrate(path)
        assert record.scalar("SELECT count(*) FROM rows") == 0
