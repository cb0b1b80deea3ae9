"""The index follows the record, and no state of it changes an answer."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from ops_agents.output.folder import Limits, sweep
from ops_bus.config.file import parse_config
from ops_bus.events.runs import LegEnded, TurnTaken
from ops_bus.formatting import DAY
from ops_console.search.parts import LogPart
from ops_console.service import effects
from tests.support.commands import cli
from tests.support.pruning import prune
from tests.support.search import found, index_files, indexed_trigrams, keep_output, runs_with, say
from tests.support.timeline import Timeline
from tests.support.turns import measure_turn

RUNS = [f"r{number}" for number in reversed(range(14))]


@pytest.fixture
def history(timeline):
    for run in reversed(RUNS):
        say(timeline, run, f"The walrus of {run}.")
    return timeline


def test_it_is_private_and_a_search_reads_only_what_is_new(history, home, monkeypatch):
    assert runs_with("walrus") == RUNS
    assert {file.stat().st_mode & 0o077 for file in [*index_files(home), home.folder / "search"]} == {0}
    say(history, "new", "A walrus.")
    read, passages = [], LogPart.passages
    monkeypatch.setattr(LogPart, "passages", lambda part: read.append(part.events) or passages(part))
    assert runs_with("walrus") == ["new", *RUNS]
    assert read == [3]


@pytest.mark.parametrize(
    "harm",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"no database" * 999,
        lambda data: data.replace(b"wal", b"wax"),  # SQLite itself would not notice.
    ],
)
def test_a_damaged_file_is_made_again(history, home, harm):
    found("walrus")
    sound = {file: file.read_bytes() for file in index_files(home)}
    for file, data in sound.items():
        file.write_bytes(harm(data))
    assert runs_with("walrus") == RUNS
    assert {file: file.read_bytes() for file in index_files(home)} == sound


def test_another_records_index_is_replaced(history, home):
    found("walrus")
    history.record.connection.close()
    home.database.unlink()
    other = Timeline(start=history.now, path=home.database)
    for run in reversed(RUNS):
        say(other, run, "A narwhal.")
    assert (runs_with("narwhal"), runs_with("walrus")) == (RUNS, [])
    assert "rus" not in indexed_trigrams(home)


def test_a_search_that_cannot_write_it_answers_and_says_why_it_is_slow(history, home):
    (home.folder / "search").touch()
    assert runs_with("walrus") == RUNS
    assert runs_with("walrus", "--agent", "nobody") == []
    assert f"cannot write {home.folder}/search" in cli("runs", "search", "walrus").stderr


def test_pruned_text_leaves_it_and_the_cause_stays(history, home):
    turn = TurnTaken(run="bad", turn=measure_turn("text", text="A walrus again."))
    history.agent("scout", turn, LegEnded(run="bad", outcome="failed", output="OSError: disk quota"))
    history.wait("11m")
    say(history, "young", "A narwhal.")
    assert len(found("walrus")) == 15 and "rus" in indexed_trigrams(home)
    prune(home.database, parse_config('record.keep_text = "10m"').record)
    assert [runs_with(text) for text in ("walrus", "quota", "narwhal")] == [[], ["bad"], ["young"]]
    assert "rus" not in indexed_trigrams(home)


def test_kept_output_is_found_as_it_grows_and_leaves_when_it_ages_out(history, home):
    for age, run in enumerate(RUNS[1:], 1):
        keep_output(home, run, f"copying\nan ibex, {age} days old\n", time.time() - age * DAY / 2)
    keep_output(home, "r0", "a zebu\n", time.time() - 20 * DAY)
    assert runs_with("ibex") == RUNS[1:] and "ebu" in indexed_trigrams(home)
    keep_output(home, "r5", "an okapi, just now")
    assert (found("okapi"), found("zebu")) == ([("r5", "an okapi, just now")], [("r0", "a zebu")])
    sweep(home.output, Limits.of(parse_config('record.keep_output = "10d"').record))
    assert (runs_with("zebu"), len(runs_with("ibex"))) == ([], 12)
    assert "ebu" not in indexed_trigrams(home)


async def test_the_service_makes_it_and_deletes_what_is_gone(history, home, monkeypatch):
    async def until(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.02)

    monkeypatch.undo()  # The service's child has parts of the real size.
    monkeypatch.setattr(effects, "_INDEX_EVERY", 0.02)
    monkeypatch.setattr(effects, "_INDEX_BACKLOG", 0.001)
    effect = asyncio.create_task(effects.index_text(SimpleNamespace(home=home)))
    try:
        await until(lambda: any(home.folder.glob("search/*.db")))
        assert "rus" in indexed_trigrams(home)
        monkeypatch.setattr(effects, "_INDEX_BACKLOG", 1)
        history.wait("11m")
        history.commit()
        prune(home.database, parse_config('record.keep_text = "10m"').record)
        await until(lambda: not index_files(home))
    finally:
        effect.cancel()
