"""How a leg ended: one pure function of what its witnesses saw.

The wrapper needs it with no bus, and the rules need it when a witness speaks late, so it lives here.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Literal, NamedTuple, get_args

from ops_bus.value import Value

Outcome = Literal[
    "done",  # It gave a whole answer, said that it was done, or is a plain command that exited 0.
    "silent_stop",  # It ended without an answer, or with background work unfinished.
    "out_of_time",  # It used up its budget, or `legs.max_legs`.
    "over_spend",  # A spend limit ended it.
    "failed",  # An exception, an exit status, an API error, a refusal, a denied call or its check failed it.
    "stopped",  # You, a signal or the person at its terminal ended it.
    "unknown",  # Its telemetry hides the last reply, or its imported history records no ending.
]

# Where two witnesses saw the same sign, the earlier one's words are the reason. A `part` is a leg that
# was only one step of a wrapped command, and said that it is done.
Witness = Literal["own", "part", "stream", "transcript", "hooks", "telemetry", "exit"]

Sign = Literal[
    Outcome, "looped", "denied", "crashed", "interrupted", "unfinished", "abandoned", "quit", "torn", "exited"
]

# What each sign makes of a leg. Of all that were seen, the one nearest the top decides.
OUTCOMES: dict[Sign, Outcome] = {
    # The leg was ended on purpose, which explains whatever else was seen.
    "stopped": "stopped",  # By an operator, or by a signal to the wrapper.
    "over_spend": "over_spend",
    "out_of_time": "out_of_time",
    # Something went wrong, which no answer makes good.
    "looped": "failed",  # The CLI's own guard against loops ended it.
    "failed": "failed",  # An exception, an API error or a refusal.
    "denied": "failed",  # A call was not allowed, and nobody was there to ask.
    "crashed": "failed",  # An exit status above 0, or a fatal signal.
    # The CLI records that a person or a signal broke its turn off.
    "interrupted": "stopped",
    # It ended by itself, with its work undone.
    "silent_stop": "silent_stop",
    "unfinished": "silent_stop",  # The last reply was no answer. A nudge may yet mend that.
    "abandoned": "silent_stop",  # Background work was killed at the exit.
    # A whole answer.
    "done": "done",
    # Nothing is known but that it is over.
    "quit": "stopped",  # A person closed an interactive session.
    "torn": "failed",  # An unattended session closed in mid-turn.
    "unknown": "unknown",  # An agent's last reply could not be seen, so it may have been empty.
    "exited": "done",  # Exit status 0, which is all that a plain command can show.
}


class Evidence(Value):
    """One sign of how a leg ended, and the source (`witness`) that saw it."""

    witness: Witness
    sign: Sign
    reason: str = ""
    cause: str = ""  # The error itself, where the reason has more words or lacks it.


class Ending(NamedTuple):
    """A leg's outcome, with the reason and the sign that decided it."""

    outcome: Outcome
    reason: str
    sign: Sign
    cause: str  # Empty unless it ended badly and more is known than the symptom.


_NO_WITNESS = Evidence(witness="exit", sign="torn", reason="It ended, and nothing says how.")
_witness_of = attrgetter("witness")
_SIGNS, _WITNESSES = list(OUTCOMES), get_args(Witness)


def decide(evidence: Iterable[Evidence]) -> Ending:
    """The leg's own word holds, and without one the weightiest sign. Order and repeats do not matter.

    But a part's `done` is one sign among the others, even if it was also told as the leg's own word.
    """
    seen = list(evidence)
    if has_a_part(seen):
        seen = [each for each in seen if (each.witness, each.sign) != ("own", "done")]
    decisive = seen[0] if len(seen) == 1 else min(seen, key=_rank, default=_NO_WITNESS)
    return Ending(OUTCOMES[decisive.sign], decisive.reason, decisive.sign, _cause_of(decisive))


def has_a_part(evidence: Iterable[Evidence]) -> bool:
    return "part" in map(_witness_of, evidence)


def shows_an_end(evidence: Iterable[Evidence]) -> bool:
    """After a part of it, the command goes on."""
    return any(each.witness != "part" for each in evidence)


def _cause_of(decisive: Evidence) -> str:
    is_symptom = decisive.witness == "exit" and decisive.sign != "silent_stop"
    if OUTCOMES[decisive.sign] not in ("failed", "silent_stop"):
        return ""
    return decisive.cause or ("" if is_symptom or decisive.sign == "torn" else decisive.reason)


def _rank(each: Evidence) -> tuple[bool, int, int, int, str, str]:
    """Of one witness's reasons the fuller counts, since the wrapper may add to a leg's own."""
    sign, witness = _SIGNS.index(each.sign), _WITNESSES.index(each.witness)
    return each.witness != "own", sign, witness, -len(each.reason + each.cause), each.reason, each.cause
