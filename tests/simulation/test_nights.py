import pytest

from tests.simulation.month import Month
from tests.simulation.nights import simulate


@pytest.mark.parametrize("seed", range(12))
def test_nights_of_mishaps_break_no_promise(seed):
    assert simulate(seed).breaches == {}


def test_a_seed_decides_everything():
    assert simulate(1) == simulate(1) != simulate(2)


def test_thirty_nights_give_their_slots_to_distinct_live_problems():
    slots = Month(seed=0).play() + Month(seed=1).play()
    assert slots["mended"] == 0
    assert slots["live"] >= 0.9 * slots.total() > 100
