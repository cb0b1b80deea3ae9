"""Alerts and their topics, and the parcels that are delivered to destinations."""

from typing import Literal

from ops_console.kernel import Queues, Row, Transitions

UNDELIVERED = ("pending", "failing")
_ANY = ("news", "told", "recovered", "quiet")


class Alert(Row):
    """What has been said about the incident or challenge with this id.

    `news` and `recovered` are waiting for their topic's next notice. `told` may need a reminder.
    """

    table = "alert"
    open_states = ("news", "told", "recovered")
    transitions = Transitions(
        announce=(_ANY, "news"),
        tell=(_ANY, "told"),
        recover=(("news", "told", "recovered"), "recovered"),
        hush=(_ANY, "quiet"),
    )

    state: Literal["news", "told", "recovered", "quiet"] = "quiet"
    topic: str
    is_known: bool = False  # The last word on it was that it holds.
    was_sent: bool = False
    series: str = ""  # Those of one series share a night's notices.

    @property
    def queues(self) -> Queues:
        return ((self.topic, (self.at,)), (f"{self.state} {self.topic}", (self.at,)))


class Topic(Row):
    """Alerts that share a notice. `due_at` is when the next is considered; `reason` describes an outage."""

    table = "topic"

    sent_at: float | None = None
    notices: int = 0


class Quota(Row):
    """How many notices the alert or series with this id has had in one night."""

    table = "quota"

    night: str
    notices: int


class Parcel(Row):
    """A finding, notice or report to send. Its id is the stable key that every attempt carries."""

    table = "parcel"
    open_states = ("new",)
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
    def parent(self) -> str:
        return self.night or self.about


class Delivery(Row):
    """A parcel on its way to one destination. `tracked` is an issue that is watched for being closed."""

    table = "delivery"
    parent_field = "about"
    open_states = (*UNDELIVERED, "tracked")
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
    def queues(self) -> Queues:
        stage = "tracked" if self.state == "tracked" else "undelivered"
        order = (self.at,)
        return ((stage, order), (f"{self.state} to {self.destination}", order), (f"of {self.about}", order))


class Destination(Row):
    """A destination that has failed. `at` is when its latest run of failures began, `reason` the error."""

    table = "destination"
    open_states = ("failing",)
    transitions = Transitions(fail=(("failing", "working"), "failing"), recover=(("failing",), "working"))

    state: Literal["failing", "working"]
    paused_until: float = 0.0
