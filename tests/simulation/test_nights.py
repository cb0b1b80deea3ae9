import pytest

from tests.simulation.nights import simulate


@pytest.mark.parametrize("seed", range(12))
def test_nights_of_mishaps_break_no_promise(seed):
    assert simulate(seed).breaches == {}


def test_a_seed_decides_everything():
    assert simulate(1) == simulate(1) != simulate(2)
