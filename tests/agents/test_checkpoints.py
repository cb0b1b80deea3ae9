import collections
import dataclasses
import datetime
import enum
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops_agents
from ops_agents.checkpoints import Storage, pack, unpack
from ops_bus.config.schema import Config
from ops_bus.events.runs import LegEnded
from tests.support.wrapper import overheard


@dataclasses.dataclass(frozen=True)
class Page:
    path: Path
    links: tuple


class Colour(enum.StrEnum):
    RED = "red"


Point = collections.namedtuple("Point", "x y")

KEYS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(st.characters(exclude_categories=())),
    st.binary(),
    st.datetimes(),
    st.dates(),
    st.uuids(),
    st.decimals(allow_nan=False),
)
DATA = st.recursive(
    KEYS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.sets(KEYS) | st.dictionaries(KEYS, inner),
)


@pytest.fixture
def seen(monkeypatch):
    return overheard(monkeypatch)


def handed_off(checkpoint, scope=""):
    tokens = []
    with ops_agents.leg("scout", scope=scope) as leg:
        leg.handoff(checkpoint, start=tokens.append)
    return tokens[0]


@given(DATA)
def test_data_comes_back_as_it_was(data):
    assert unpack(pack(data)) == data


def test_a_step_that_an_earlier_release_packed_comes_back_as_a_step():
    packed = (
        b"\xc7C\x01\x92\xbaops_agents.legs.steps:Step"
        b"\x84\xa6action\xa4done\xa7history\x90\xa7message\xa0\xa6reason\xa0"
    )
    step = ops_agents.Step("done", [])  # Its module is loaded only now.
    assert unpack(packed) == step


def test_records_come_back_as_their_own_classes():
    values = [
        Page(Path("/a"), (1, 2)),
        Colour.RED,
        Point(1, 2),
        collections.deque([1], 5),
        datetime.timedelta(1),
    ]
    assert repr(unpack(pack(values))) == repr(values)


def test_a_class_that_is_not_imported_comes_back_as_a_dict(monkeypatch):
    monkeypatch.setattr(Page, "__module__", "this")
    assert unpack(pack(Page(Path("/a"), ()))) == {"path": Path("/a"), "links": ()}
    assert "this" not in sys.modules


def test_megabytes_are_kept_whole_and_removed_once_the_successor_is_done(seen, home):
    checkpoint = ["sk-" + "a" * 40, os.urandom(5_000_000)]
    with ops_agents.leg("scout", resume=handed_off(checkpoint)) as leg:
        assert leg.checkpoint == checkpoint
        leg.done()
    assert list((home.folder / "handoffs").iterdir()) == []


@pytest.mark.parametrize(("agent", "scope"), [("other", "shop"), ("scout", "blog")])
def test_a_token_resumes_only_its_own_agent_and_scope(seen, agent, scope):
    with pytest.raises(ops_agents.CheckpointError, match="resumes agent 'scout' in scope 'shop'"):
        ops_agents.leg(agent, scope=scope, resume=handed_off([], "shop"))


@pytest.mark.parametrize("token", ["nonsense", "é", "gaFhAQ", ""])
def test_text_that_is_no_token_is_refused(token):
    with pytest.raises(ops_agents.CheckpointError, match="is not a token"):
        ops_agents.leg("scout", resume=token)


def test_a_checkpoint_that_cannot_be_saved_fails_the_run_loudly(seen):
    with pytest.raises(ops_agents.CheckpointError, match="it holds a lock"):
        handed_off([threading.Lock()])
    assert [ending.outcome for ending in seen.of(LegEnded)] == ["failed"]


def test_with_neither_disk_nor_bus_the_handoff_fails_the_run(seen, home):
    (home.folder / "handoffs").write_text("in the way")
    with pytest.raises(ops_agents.CheckpointError, match="neither the disk"):
        handed_off([])
    assert seen.outcome == "failed"


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-1] + b"x")])
def test_a_checkpoint_that_cannot_be_loaded_fails_the_run_loudly(seen, home, spoil):
    token = handed_off("state")
    spoil(*(home.folder / "handoffs").iterdir())
    with pytest.raises(ops_agents.CheckpointError), ops_agents.leg("scout", resume=token):
        pytest.fail("it started afresh")
    assert (seen.outcome, seen.of(LegEnded)[0].leg) == ("failed", 2)


async def refuse(token):
    raise ConnectionError("503")


@pytest.mark.parametrize("start", [None, ["/no/such/program"], "", lambda token: 1 / 0, refuse])
def test_a_successor_that_cannot_be_started_fails_the_run(seen, start):
    with pytest.raises(ops_agents.HandoffError, match="Leg 2 could not be"), ops_agents.leg("scout") as leg:
        leg.handoff([], start=start)
    assert seen.outcome == "failed"


async def test_an_async_start_is_awaited_on_leaving_the_block(seen):
    with pytest.raises(ops_agents.HandoffError, match="503"):
        async with ops_agents.leg("scout") as leg:
            leg.handoff([], start=refuse)
    assert seen.outcome == "failed"


def test_with_no_bus_a_broken_config_and_no_outbox_the_agent_warns_and_works_on(home):
    home.config.write_text("[legs\n")
    (home.folder / "outbox").write_text("in the way")
    agent = """if True:
        import ops_agents
        with ops_agents.leg("scout") as leg:
            for _ in range(3):
                leg.finding("Broken")
            print(leg.turn("").action, leg.inbox(), leg.findings())
    """
    ran = subprocess.run(
        [sys.executable, "-c", agent], capture_output=True, text=True, timeout=60, check=True
    )
    warnings = ran.stderr.splitlines()
    assert ran.stdout == "nudge [] []\n"
    assert len(warnings) == len(set(warnings)) == 3
    assert str(home.config) in ran.stderr and "ops-console up" in ran.stderr


def test_a_checkpoint_outlasts_a_clock_that_jumps_and_goes_after_seven_days_of_handoffs(home, monkeypatch):
    storage, now = Storage(home, Config(), "scout"), time.time()
    name = storage.save("waiting", "r 1", travels=False)

    def is_kept_on(day):
        monkeypatch.setattr(time, "time", lambda: now + day * 86400)
        for number in range(3):
            storage.save(number, f"day {day}", travels=False)
        return (home.folder / "handoffs" / f"scout.{name}").exists()

    assert [is_kept_on(day) for day in (365, -365, 0, 1, 2, 3, 4, 5)] == [True] * 7 + [False]
