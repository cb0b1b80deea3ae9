"""What follows a try that failed: one pure function."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from ops_bus.fingerprints import shape_of
from ops_bus.formatting import format_duration
from ops_bus.times import Duration

MAX_RETRIES = 100
MAX_WAIT = Duration(6 * 3600)
FREE_WAITS = 20  # For usage limits, in one run. Further ones use retries, so that every run ends.
PAUSE = 1.0  # Before any try, so that a stop or a spend limit that is on its way comes first.
FIRST_BACKOFF, LONGEST_BACKOFF = 10.0, 900.0  # It triples.

Trouble = Literal[
    "limit",  # A usage limit with a reset time. The run waits, which uses no retry and no budget.
    # Overload, a 5xx, a 429 with no reset time, or a broken connection to the provider. The run backs off for
    # 10 s, tripling up to 15 minutes.
    "outage",
    "key",  # The provider refuses the key or the account. This is not retried.
    "refusal",  # The model or its CLI would not do the work. This is not retried.
    "hang",  # No progress for `legs.no_progress_after`. The command is interrupted, then resumed.
    "crash",  # A fatal signal, an exit status above 0, or an exception.
    "check",  # The run's check failed. A resumed session gets the end of the check's output.
]
OF_THE_PROVIDER: tuple[Trouble, ...] = ("limit", "outage", "key")


class Failure(NamedTuple):
    """How one try failed."""

    trouble: Trouble
    cause: str = ""
    at: float = 0
    resets_at: float | None = None  # Of a limit.
    is_paid: bool = False  # A model replied in this try.
    was_resumed: bool = False
    output: str = ""  # Of a check.

    @property
    def resets_in(self) -> float:
        return max((self.resets_at or 0) - self.at, 0)


class Means(NamedTuple):
    """What a run has left for another try."""

    retries: int  # As set, and not those that are left.
    max_wait: float
    seconds: float  # Of its budget.
    has_session: bool
    has_checkpoint: bool
    has_input: bool  # False if the command has used up its standard input.


class NextTry(NamedTuple):
    """The run goes on after `pause` seconds."""

    resumes: bool
    pause: float
    is_free: bool = False  # It uses no retry, and the pause no budget.


class GiveUp(NamedTuple):
    why: str


def after_failure(failures: Sequence[Failure], means: Means) -> NextTry | GiveUp:
    """`failures` are all of the run's, the latest last. A stop or a spend limit is no failure."""
    last = failures[-1]
    step = NextTry(_resumes(last, means), _pause(failures), _free_waits(failures)[-1])
    if last.trouble == "key":
        return GiveUp("the key was refused")
    if last.trouble == "refusal":
        return GiveUp("the work was refused")
    if last.resets_in > means.max_wait:
        wait, most = format_duration(last.resets_in), format_duration(means.max_wait)
        return GiveUp(f"the limit resets in {wait}, and max_wait is {most}")
    if retries_used(failures) > means.retries:
        return GiveUp("no retry is left")
    if _repeats_itself(failures):
        return GiveUp("two paid tries in a row failed for the same cause")
    if means.seconds <= (0 if step.is_free else step.pause):
        return GiveUp("its budget has no room for another try")
    if not (means.has_input or (step.resumes and means.has_session)):
        return GiveUp("its standard input is a pipe, which cannot be read twice")
    return step


def retries_used(failures: Sequence[Failure]) -> int:
    """If each of these was followed by another try."""
    return _free_waits(failures).count(False)


def _free_waits(failures: Sequence[Failure]) -> list[bool]:
    """A limit that is met again before any reply has not lifted when it said that it would."""
    free: list[bool] = []
    for before, each in pairwise([None, *failures]):
        assert each
        has_not_lifted = before is not None and before.trouble == "limit" and not each.is_paid
        free.append(each.trouble == "limit" and not has_not_lifted and sum(free) < FREE_WAITS)
    return free


def _pause(failures: Sequence[Failure]) -> float:
    last, free = failures[-1], _free_waits(failures)
    if last.trouble not in OF_THE_PROVIDER or free[-1]:
        return last.resets_in + PAUSE
    backoffs = sum(each.trouble in OF_THE_PROVIDER for each in failures) - sum(free)
    return max(last.resets_in + PAUSE, min(FIRST_BACKOFF * 3.0 ** (backoffs - 1), LONGEST_BACKOFF))


def _resumes(last: Failure, means: Means) -> bool:
    """A session that crashes as soon as it is resumed may be broken, or was never saved."""
    if means.has_session:
        return not (last.trouble == "crash" and last.was_resumed and not last.is_paid and means.has_input)
    return means.has_checkpoint and last.trouble != "check"  # A leg that is done discards it.


def _repeats_itself(failures: Sequence[Failure]) -> bool:
    """The provider's trouble says nothing of the work, however often it comes."""
    own = [(each.trouble, shape_of(each.cause)) for each in failures if each.trouble not in OF_THE_PROVIDER]
    is_own, is_paid = failures[-1].trouble not in OF_THE_PROVIDER, any(each.is_paid for each in failures)
    return is_own and is_paid and len(own) > 1 and own[-1] == own[-2]


def nonblank_check(text: str) -> str:
    if not text.strip():
        raise ValueError("a blank check would always pass")
    return text
