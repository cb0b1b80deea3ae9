"""The table of what follows a failed try."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus.recovery import (
    FREE_WAITS,
    LONGEST_BACKOFF,
    Failure,
    GiveUp,
    Means,
    NextTry,
    after_failure,
)

HOUR = 3600
SESSION = Means(2, 6 * HOUR, math.inf, has_session=True, has_checkpoint=False, has_input=True)
PLAIN = SESSION._replace(has_session=False)
CHECKPOINT = PLAIN._replace(has_checkpoint=True)

OUTAGE, HANG, CRASH = Failure("outage", "529"), Failure("hang", "silent"), Failure("crash", "KeyError: 'a'")
CHECK = Failure("check", "FAILED test_dates - 3 of 40")


def limit(seconds):
    return Failure("limit", "usage limit", at=1000, resets_at=1000 + seconds)


def paid(failure, **changes):
    return failure._replace(is_paid=True, **changes)


def resume(pause=1):
    return NextTry(resumes=True, pause=pause)


def wait(pause, resumes=True):
    return NextTry(resumes, pause, is_free=True)


AFRESH = NextTry(resumes=False, pause=1)

TABLE = {
    "a limit is waited out": ([limit(HOUR)], SESSION, wait(HOUR + 1)),
    "up to max_wait": ([limit(6 * HOUR)], SESSION, wait(6 * HOUR + 1)),
    "and no longer": ([limit(6 * HOUR + 1)], SESSION, "max_wait is 6h"),
    "a reset that has just passed": ([limit(-30)], SESSION, wait(1)),
    "a script waits too": ([limit(60)], PLAIN, wait(61, resumes=False)),
    "a limit uses no retry": ([OUTAGE, OUTAGE, limit(60)], SESSION, wait(61)),
    "nor do earlier ones": ([*[paid(limit(9))] * 3, CRASH], SESSION, resume()),
    "a limit uses no budget": ([limit(HOUR)], SESSION._replace(seconds=5), wait(HOUR + 1)),
    "one that did not lift uses a retry": ([limit(2), limit(2)], SESSION, resume(10)),
    "and waits for its new reset": ([limit(2), limit(60)], SESSION, resume(61)),
    "until none is left": ([limit(2)] * 4, SESSION, "no retry is left"),
    "endless limits end": ([paid(limit(2))] * (FREE_WAITS + 3), SESSION, "no retry is left"),
    "an outage backs off": ([OUTAGE], SESSION, resume(10)),
    "further each time": ([OUTAGE] * 2, SESSION, resume(30)),
    "up to a bound": ([OUTAGE] * 50, SESSION._replace(retries=50), resume(LONGEST_BACKOFF)),
    "a paid run outlasts two outages": ([paid(OUTAGE)] * 2, SESSION, resume(30)),
    "a back-off needs budget": ([OUTAGE], SESSION._replace(seconds=10), "budget"),
    "a hang is resumed": ([HANG], SESSION, resume()),
    "a crash is resumed from its session": ([CRASH], SESSION, resume()),
    "or its checkpoint": ([CRASH], CHECKPOINT, resume()),
    "or starts afresh": ([CRASH], PLAIN, AFRESH),
    "a broken session is left": ([paid(HANG), CRASH._replace(was_resumed=True)], SESSION, AFRESH),
    "one that worked is not": ([HANG, paid(CRASH, was_resumed=True)], SESSION, resume()),
    "a failed check is resumed": ([paid(CHECK)], SESSION, resume()),
    "a plain command starts afresh for it": ([CHECK], PLAIN, AFRESH),
    "as does a Python leg": ([CHECK], CHECKPOINT, AFRESH),
    "a refused key": ([Failure("key")], SESSION, "key"),
    "a refusal": ([Failure("refusal")], SESSION, "refused"),
    "the last retry": ([CRASH] * 2, PLAIN, AFRESH),
    "none left": ([CRASH] * 3, PLAIN, "no retry is left"),
    "paid, one cause twice": ([paid(CRASH)] * 2, SESSION, "same cause"),
    "but for counts": (
        [paid(CHECK), paid(CHECK, cause="FAILED test_dates - 2 of 41")],
        SESSION,
        "same cause",
    ),
    "across a limit": ([paid(CHECK), limit(5), paid(CHECK)], SESSION, "same cause"),
    "paid, two causes": ([paid(CRASH), paid(CRASH, cause="KeyError: 'b'")], SESSION, resume()),
    "not in a row": ([paid(CRASH), paid(HANG), paid(CRASH)], SESSION._replace(retries=3), resume()),
    "no budget left": ([CRASH], PLAIN._replace(seconds=0), "budget"),
    "input that is used up": ([CRASH], PLAIN._replace(has_input=False), "standard input"),
    "which a session has": ([CRASH], SESSION._replace(has_input=False), resume()),
}


@pytest.mark.parametrize(("failures", "means", "expected"), TABLE.values(), ids=TABLE)
def test_what_follows(failures, means, expected):
    step = after_failure(failures, means)
    if isinstance(expected, str):
        assert isinstance(step, GiveUp) and expected in step.why
    else:
        assert step == expected


ANY = st.sampled_from([OUTAGE, HANG, CRASH, CHECK, limit(0), limit(HOUR)])


@given(st.lists(ANY | ANY.map(paid), min_size=1, max_size=4), st.integers(1, 5))
def test_every_run_ends_within_its_retries_and_free_waits(pattern, retries):
    failures, steps = pattern * 30, []
    while not steps or isinstance(steps[-1], NextTry):
        steps.append(after_failure(failures[: len(steps) + 1], SESSION._replace(retries=retries)))
    assert sum(not step.is_free for step in steps[:-1]) <= retries
    assert sum(step.is_free for step in steps[:-1]) <= FREE_WAITS
