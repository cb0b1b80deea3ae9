"""The watch itself: time, policy, restores, and the operator's handling of incidents.

Time and policy are events so that a replay meets them where the live service did.
"""

from typing import Any

from ops_bus.events.base import Event, Id, OperatorEvent, Seconds, ServiceEvent, Timestamp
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


class Probe(OperatorEvent, tag="probe"):
    """Changes nothing. `doctor` follows one from the outbox to the record."""


class IncidentAcknowledged(OperatorEvent, tag="incident_acknowledged"):
    """The operator has seen an incident."""

    incident: Id


class IncidentSilenced(OperatorEvent, tag="incident_silenced"):
    """The operator wants no notices of an incident for a while."""

    incident: Id
    seconds: Seconds


class NightAcknowledged(OperatorEvent, tag="night_acknowledged"):
    """The operator has seen a night's report."""

    night: Id


class RowRestored(OperatorEvent, tag="row_restored"):
    """A row from a backup, as JSON. It is added only if the record has none of that kind and id."""

    kind: str
    data: str
