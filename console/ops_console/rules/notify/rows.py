"""Alerts and their topics, and the parcels that are delivered to destinations."""

from typing import Literal

from ops_bus.events.findings import Severity
from ops_bus.value import Value
from ops_console.kernel import Queues, Row, Transitions

GITHUB = "github"
DELETED = "deleted"  # Stands beside GitHub's own reasons for which an issue is closed.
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


class JobQuota(Row):
    """How many notices the job with this id has had in one night. `state` is what the last one said."""

    table = "job_quota"

    state: Literal["", "failing", "working"] = ""
    night: str
    failures: int = 0
    recoveries: int = 0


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


class Edition(Value):
    """What one attempt says of a finding and its group."""

    update: int
    severity: Severity  # The gravest.
    findings: tuple[tuple[str, int], ...]  # Each id with `waiting_since`, which tells it from its return.


class Delivery(Row):
    """A parcel on its way to one destination. It is `pending` again for each update or closing.

    `tracked` is an issue that is open, or that a bot has closed on a live finding.
    """

    table = "delivery"
    parent_field = "about"
    open_states = (*UNDELIVERED, "tracked")
    transitions = Transitions(
        fail=(UNDELIVERED, "failing"),
        deliver=((*UNDELIVERED, "cancelled", "tracked"), "delivered"),
        track=((*UNDELIVERED, "cancelled", "delivered"), "tracked"),
        revise=(("failing", "cancelled", "tracked", "delivered"), "pending"),
        cancel=(UNDELIVERED, "cancelled"),
        resume=({"cancelled"}, "pending"),
    )

    state: Literal["pending", "failing", "tracked", "delivered", "cancelled"] = "pending"
    parcel: str
    about: str
    destination: str
    attempts: int = 0  # At the latest thing that there was to send.
    retry_at: float = 0.0
    url: str = ""
    made_at: float | None = None  # The latest time. None in rows of format 1.

    update: int = 0  # Rises each time that the finding is to be sent again.
    worsened: int = 0  # The update in which it last turned worse.
    sending: Edition | None = None  # Of the attempt whose result is not in.
    shown: Edition | None = None  # The last that is known to have arrived, or else the first that was tried.

    issue: int | None = None
    close_as: str = ""  # Why the issue should be closed. Empty if it should be open.
    closed_as: str = ""  # Why it is closed. Read it through `closing`.
    is_shelved: bool = False  # A bot closed it, and the finding is still filed.
    is_turning: bool = False  # An attempt of ours may have closed or reopened it.
    version: int = 0  # Rises whenever the issue is heard from.

    @staticmethod
    def id_of(parcel: str, destination: str) -> str:
        return f"{parcel}/{destination}"

    @property
    def is_made(self) -> bool:
        """Whether the destination is known to have the parcel, in any edition."""
        return self.made_at is not None or self.state in ("tracked", "delivered")

    @property
    def closing(self) -> str:
        """Why the issue is closed, as far as is known. A row of format 1 says so only in its reason."""
        if self.made_at is None and self.state == "delivered":
            return self.reason.partition(" was closed as ")[2].replace(" ", "_")
        return self.closed_as

    @property
    def shown_update(self) -> int:
        return self.shown.update if self.shown else 0

    @property
    def owes_warning(self) -> bool:
        """Whether the destination has yet to hear that the finding turned worse."""
        return self.worsened > self.shown_update

    @property
    def queues(self) -> Queues:
        stage = "tracked" if self.state == "tracked" else "undelivered"
        order = (self.at,)
        return ((stage, order), (f"{self.state} to {self.destination}", order), (f"of {self.about}", order))


class Bookmark(Row):
    """How far the changes to GitHub's issues have been read, by its own clock."""

    table = "bookmark"

    until: float


class Destination(Row):
    """A destination that has failed. `at` is when its latest run of failures began, `reason` the error."""

    table = "destination"
    open_states = ("failing",)
    transitions = Transitions(fail=(("failing", "working"), "failing"), recover=(("failing",), "working"))

    state: Literal["failing", "working"]
    paused_until: float = 0.0
