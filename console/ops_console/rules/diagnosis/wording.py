"""A cluster of deaths in words: the figures that they share, and the likely cause."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from ops_bus.durations import spoken
from ops_console.rules.diagnosis.clusters import Death, share_age

_TOGETHER = 0.1  # Of the age: runs that all end within this may have been hit by one event.


def figures_of(deaths: Sequence[Death]) -> dict[str, Any]:
    """`leg`, `turns` and `age_seconds` are None unless the runs share them."""
    return {
        "runs": [death.run for death in deaths],
        "ending": _shared(deaths, "ending"),
        "leg": _shared(deaths, "leg"),
        "turns": _shared(deaths, "turns"),
        "age_seconds": round(median(death.age for death in deaths), 1) if share_age(deaths) else None,
    }


def diagnosis_of(deaths: Sequence[Death]) -> str:
    figures = figures_of(deaths)
    ending, leg, turns, age = (figures[name] for name in ("ending", "leg", "turns", "age_seconds"))
    place = "in the handoff after leg" if ending == "handoff_dropped" else "in leg"
    facts = f"{len(deaths)} runs died" + (f" {place} {leg}" if leg else "")
    facts += (f", after turn {turns}" if turns else "") + (f", all about {spoken(age)} old" if age else "")
    return f"{facts}. Likely cause: {_likely_cause(deaths, ending, turns, age)}"


def _likely_cause(deaths: Sequence[Death], ending: str | None, turns: int | None, age: float | None) -> str:
    is_chain = all(death.leg > 1 or death.ending == "handoff_dropped" for death in deaths)
    if ending == "out_of_time":
        return "the work needs more than its budget or legs.max_legs allows"
    if age and is_chain:
        return (
            "a successor inherits its parent's deadline, so that one time limit covers the whole chain; "
            "start each successor detached"
        )
    if age and deaths[-1].at - deaths[0].at <= _TOGETHER * age:
        return "they began and ended together, so one event hit them all, or one time limit"
    if age:
        return "a time limit set by whatever starts the agent, or a step that always fails"
    if ending == "handoff_dropped":
        return "the successor cannot start at this point; look at its command and the checkpoint's size"
    if turns:
        return "a limit on turns or context, or a step that always fails"
    return "a limit on the length of the chain, or a checkpoint that this leg cannot resume"


def _shared(deaths: Sequence[Death], field: str) -> Any:
    values = {getattr(death, field) for death in deaths}
    return values.pop() if len(values) == 1 else None
