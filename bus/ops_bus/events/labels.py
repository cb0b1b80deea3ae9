"""Hook fires, and later verdicts on them and on incidents."""

from typing import Annotated, Literal

from msgspec import Meta

from ops_bus.events.base import Event, Id, ServiceEvent, Timestamp
from ops_bus.subjects import Role

Rank = Literal["none", "auto", "specialized", "manual"]  # From the lowest to the highest.
IncidentVerdict = Literal[
    "real",  # Something was wrong.
    "false_positive",  # Nothing was wrong.
    "unknown",  # Somebody looked, and could not tell.
]
FireOutcome = Literal[
    "error_prevented",  # The agent heeded the hook.
    "error_despite_fire",  # The hook fired, and the agent went on regardless.
    "error_repeated",  # The error came again, with no warning in time.
    "false_positive",  # Nothing was wrong.
    "unknown",  # Somebody looked, and could not tell.
]

MAX_RECOMMENDED = 200


class HookFired(Event, tag="fire"):
    """A hook warned or blocked an agent. The same `id` again adds nothing."""

    senders = (Role.AGENT, Role.OPERATOR)

    id: Id
    hook: Id
    at: Timestamp | None = None
    session: str = ""
    run: str = ""
    # The files that the hook told the agent to read.
    recommended: Annotated[tuple[str, ...], Meta(max_length=MAX_RECOMMENDED)] = ()
    transcript: str = ""
    trigger: str = ""  # What made it fire.
    delivered: bool = True  # False if it was only logged, and the agent never saw it.


class LabelGiven(Event, tag="label"):
    """A verdict on the incident or fire with the id `target`. Only an operator may give rank `manual`."""

    senders = (Role.OPERATOR, Role.SERVICE, Role.AGENT)

    target: Id
    value: IncidentVerdict | FireOutcome
    rank: Rank  # A label overwrites only a lower rank, or its own producer's label.
    producer: Annotated[str, Meta(max_length=200)] = ""  # Who gave it. An agent's own name replaces this.
    reason: str = ""
    at: Timestamp | None = None  # When it was first given, if it is copied from elsewhere.
    by: str = ""  # The person who gave it there.


class LabellersRan(ServiceEvent, tag="labellers_ran"):
    """The nightly pass is over. `failures` says, by name, why a labeller could not finish."""

    failures: dict[str, str] = {}
