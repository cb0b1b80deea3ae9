"""What a reader or a hook has observed, as evidence that may travel."""

from ops_agents.clis.message import Observation
from ops_agents.intake import Intake
from ops_bus.endings import Evidence, Witness

_QUOTED = 300
_QUIT = Observation("quit", "The session was closed with its work unfinished.")


def evidence_of(witness: Witness, seen: Observation, intake: Intake, *, attended: bool | None) -> Evidence:
    if attended and seen.sign in ("torn", "denied", "abandoned"):
        seen = _QUIT  # A person sees what is left undone, and may leave at any time.
    return Evidence(witness=witness, sign=seen.sign, reason=worded(seen.sentence, seen.quote, intake))


def worded(sentence: str, quote: str, intake: Intake) -> str:
    quoted = intake.quote(quote, _QUOTED)
    return f"{sentence}: {quoted}" if quoted else sentence
