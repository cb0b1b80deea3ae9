from typing import NamedTuple

from ops_agents.intake import excerpt
from ops_console.text import one_line


class Receipt(NamedTuple):
    url: str = ""
    issue: int | None = None


class Undelivered(Exception):
    """Its message goes on the bus, so it must hold no address or secret."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(one_line(excerpt(cause, 300)))
        self.wait = min(max(wait, 0), 86400)


class Overtaken(Exception):
    """The delivery is no longer this attempt's to make: another service leads, or it was cancelled."""
