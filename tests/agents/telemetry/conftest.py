from contextlib import ExitStack, closing

import pytest

from tests.support.telemetry import Standing


@pytest.fixture
def standing_with(home):
    with ExitStack() as stack:
        yield lambda config: stack.enter_context(closing(Standing(home, config)))


@pytest.fixture
def standing(standing_with):
    return standing_with("")
