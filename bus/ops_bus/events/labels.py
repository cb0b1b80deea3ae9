"""Hook fires, and later verdicts on them and on incidents."""

from typing import Annotated, Literal

from msgspec import Meta

from ops_bus.events.base import Event, Id, ServiceEvent, Timestamp
from ops_bus.subjects import Role

Rank = Literal["none", "auto", "specialized", "manual"]  # From the lowest to the highest.
IncidentVerdict = Literal["real", "false_positive", "unknown"]
FireOutcome = Literal["error_prevented", "error_despite_fire", "error_repeated", "false_positive", "unknown"]

MAX_RECOMMENDED = 200


class HookFired(Event, tag="fire"):
    """A hook warned or blocked an agent. The same `id` again adds nothing."""

    senders = (Role.AGENT, Role.OPERATOR)

    id: Id
    hook: Id
    at: Timestamp | None = None
    session: str = ""
    run: str = ""
    recommended: Annotated[tuple[str, ...], Meta(max_length=MAX_RECOMMENDED)] = ()  # Files to read.
    transcript: str = ""
    trigger: str = ""  # What made it fire.
    delivered: bool = True  # False: it was only logged, and the agent never saw it.


class LabelGiven(Event, tag="label"):
    """A verdict on the incident or fire with the id `target`. Only an operator may give rank `manual`."""

    senders = (Role.OPERATOR, Role.SERVICE, Role.AGENT)

    target: Id
    value: IncidentVerdict | FireOutcome
    rank: Rank
    producer: Annotated[str, Meta(max_length=200)] = ""  # An agent's own name replaces it.
    reason: str = ""
    at: Timestamp | None = None  # When it was first given, if it is carried over from elsewhere.
    by: str = ""  # And who gave it there, if by hand.


class LabellersRan(ServiceEvent, tag="labellers_ran"):
    """The nightly pass is over. `failures` says, by name, why a labeller could not finish."""

    failures: dict[str, str] = {}
