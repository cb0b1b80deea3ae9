"""The watch itself: time, policy, restores, the handling of incidents, and deliveries.

Time and policy are events so that a replay meets them where the live service did.
"""

from typing import Any

from ops_bus.events.base import Event, Id, Name, OperatorEvent, Seconds, ServiceEvent, SidecarEvent, Timestamp
from ops_bus.subjects import Role


class Tick(ServiceEvent, tag="tick"):
    """Time has passed, and the service that sends this is watching."""

    serial: int = 0  # Lets a service know its own tick when it comes back.


class PolicyApplied(Event, tag="policy_applied"):
    """A config comes into force. `policy` is the config without its commands and secrets."""

    senders = (Role.OPERATOR, Role.SERVICE)

    policy: dict[str, Any]


class StreamBroken(ServiceEvent, tag="stream_broken"):
    """The stream no longer holds messages that this service had yet to read."""

    reason: str
    since: Timestamp  # Of the last message read; 0 if there was none.


class ClockRead(ServiceEvent, tag="clock_read"):
    """What the bus's clock reads. Sent while that is behind the rules' calendar, and once afterwards."""

    reads: Timestamp
    skipped: Seconds = 0  # The length of the gaps in the watch that end after that time,
    first_gap: str = ""  # and the id of the first.


class EventsLost(SidecarEvent, tag="events_lost"):
    """Events never reached the outbox of this host."""

    is_durable = True

    whose: str  # A role and a name.
    since: Timestamp  # By the host's clock.
    why: str = ""  # Empty: neither the bus nor the disk took them.


class Probe(OperatorEvent, tag="probe"):
    """Changes nothing. `doctor` follows one from the outbox to the record."""


class IncidentAcknowledged(OperatorEvent, tag="incident_acknowledged"):
    """The operator has seen an incident."""

    incident: Id


class IncidentUnacknowledged(OperatorEvent, tag="incident_unacknowledged"):
    """The operator takes an acknowledgement back."""

    incident: Id


class IncidentSilenced(OperatorEvent, tag="incident_silenced"):
    """For a while, the operator wants no word of an incident, nor of others with its cause and scope."""

    incident: Id
    seconds: Seconds


class AgentMuted(OperatorEvent, tag="agent_muted"):
    """For a while, the operator wants no word of an agent's trouble. 0 seconds ends that."""

    agent: Name
    seconds: Seconds


class NightAcknowledged(OperatorEvent, tag="night_acknowledged"):
    """The operator has seen a night's report."""

    night: Id


class NightUnacknowledged(OperatorEvent, tag="night_unacknowledged"):
    """The operator takes that back."""

    night: Id


class RowRestored(OperatorEvent, tag="row_restored"):
    """A row from a backup, as JSON. It is added only if the record has none of that kind and id."""

    kind: str
    data: str


class ParcelRouted(ServiceEvent, tag="parcel_routed"):
    """A finding or notice is bound for these destinations, which only the host's file names."""

    parcel: Id
    destinations: tuple[Id, ...] = ()


class DeliveryBegun(ServiceEvent, tag="delivery_begun"):
    """An attempt is about to be made. If a crash cuts it short, it is given time to land."""

    delivery: Id


class DeliveryMade(ServiceEvent, tag="delivery_made"):
    """A destination took a finding, an update of one, or a notice."""

    delivery: Id
    url: str = ""
    issue: int | None = None  # GitHub's id of the issue, which survives a renamed repository.
    closed_as: str = ""  # GitHub's reason, if the attempt was to close the issue.


class DestinationFailed(ServiceEvent, tag="destination_failed"):
    """A destination refused, or could not be reached."""

    destination: Id
    error: str
    delivery: str = ""
    wait: Seconds = 0  # How long the destination asked to be left alone.


class DestinationAnswered(ServiceEvent, tag="destination_answered"):
    """A failing destination answered a ping or a look at its issues."""

    destination: Id


class DestinationRemoved(ServiceEvent, tag="destination_removed"):
    """A destination that is failing, or is owed an update, is no longer in the config."""

    destination: Id


class IssueFound(ServiceEvent, tag="issue_found"):
    """An earlier attempt has created the issue, though its answer never came."""

    delivery: Id
    url: str
    issue: int


class IssueClosed(ServiceEvent, tag="issue_closed"):
    """The GitHub issue of a filed finding was closed."""

    delivery: Id
    state_reason: str = ""
    by_bot: bool = False
    version: int | None = None  # The delivery's, before the look. With any other the news is out of date.


class IssueReopened(ServiceEvent, tag="issue_reopened"):
    """Somebody reopened the GitHub issue of a finding."""

    delivery: Id
    version: int | None = None


class IssueMissing(ServiceEvent, tag="issue_missing"):
    """The repository has no issue for this delivery: it was deleted, or never created."""

    delivery: Id


class IssuesRead(ServiceEvent, tag="issues_read"):
    """All changes to issues are known up to this time, by GitHub's clock. A restart goes on from there."""

    until: Timestamp
