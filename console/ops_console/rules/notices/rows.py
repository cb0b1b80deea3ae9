from typing import Literal

from ops_console.rules.kernel import Place, Row


class Alert(Row):
    """What has been said about the incident or challenge with this id.

    `news` and `recovered` are waiting for their topic's next notice. `told` may need a reminder.
    """

    table = "alert"

    state: Literal["news", "told", "recovered", "quiet"] = "quiet"
    topic: str
    is_known: bool = False  # The last word on it was that it holds.
    was_sent: bool = False
    series: str = ""  # Those of one series share a night's notices.

    @property
    def is_open(self) -> bool:
        return self.state != "quiet"

    @property
    def places(self) -> tuple[Place, ...]:
        return ((self.topic, (self.at,)), (f"{self.state} {self.topic}", (self.at,)))


class Topic(Row):
    """One cause. `due_at` is when its next notice is considered, and `reason` describes an outage."""

    table = "topic"

    sent_at: float | None = None
    notices: int = 0
