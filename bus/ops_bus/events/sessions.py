"""Sessions of agent CLIs."""

from ops_bus.events.base import Id
from ops_bus.events.runs import LegEvent


class SessionSeen(LegEvent, tag="session"):
    """The leg is a session of an agent CLI, which keeps its transcript at this path on its host."""

    session: Id
    cli: str
    transcript: str = ""
    whole: bool = False  # Its turns are told from the transcript's first line on.
