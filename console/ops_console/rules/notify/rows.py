from typing import Literal

from ops_console.kernel import Place, Row, Transitions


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


UNDELIVERED = ("pending", "failing")


class Outgoing(Row):
    """Something to send. Its id is the stable key that every attempt carries."""

    table = "parcel"
    transitions = Transitions(route=({"new", "routed", "kept"}, "routed"), keep=({"new", "routed"}, "kept"))

    state: Literal["new", "routed", "kept"] = "new"  # `kept`: there was nowhere to send it.
    kind: Literal["finding", "notice", "report"]
    about: str  # The id of the finding, the notice's topic, or the night.
    revision: int = 0
    night: str = ""  # In which the finding was filed.
    title: str = ""
    body: str = ""
    is_good_news: bool = False
    wakes: bool = False  # It ignores quiet hours.
    destinations: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.state == "new"

    @property
    def parent(self) -> str:
        return self.night or self.about


class Delivery(Row):
    """A parcel on its way to one destination. `tracked` is an issue that is watched for being closed."""

    table = "delivery"
    transitions = Transitions(
        fail=(UNDELIVERED, "failing"),
        deliver=((*UNDELIVERED, "cancelled"), "delivered"),
        track=((*UNDELIVERED, "cancelled"), "tracked"),
        untrack=({"tracked"}, "delivered"),
        cancel=(UNDELIVERED, "cancelled"),
        resume=({"cancelled"}, "pending"),
    )

    state: Literal["pending", "failing", "tracked", "delivered", "cancelled"] = "pending"
    parcel: str
    about: str
    destination: str
    attempts: int = 0
    retry_at: float = 0.0
    url: str = ""
    issue: int | None = None

    @staticmethod
    def id_of(parcel: str, destination: str) -> str:
        return f"{parcel}/{destination}"

    @property
    def is_open(self) -> bool:
        return self.state in (*UNDELIVERED, "tracked")

    @property
    def parent(self) -> str:
        return self.about

    @property
    def places(self) -> tuple[Place, ...]:
        stage = "tracked" if self.state == "tracked" else "undelivered"
        order = (self.at,)
        return ((stage, order), (f"{self.state} to {self.destination}", order), (f"of {self.about}", order))


class Destination(Row):
    """A destination that has failed. `at` is when its latest run of failures began, `reason` the error."""

    table = "destination"

    state: Literal["failing", "working"]
    paused_until: float = 0.0

    @property
    def is_open(self) -> bool:
        return self.state == "failing"
