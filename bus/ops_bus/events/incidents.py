"""The operator's handling of incidents."""

from ops_bus.events.base import Id, OperatorEvent, Seconds


class IncidentAcknowledged(OperatorEvent, tag="incident_acknowledged"):
    incident: Id


class IncidentSilenced(OperatorEvent, tag="incident_silenced"):
    incident: Id
    seconds: Seconds


class NightAcknowledged(OperatorEvent, tag="night_acknowledged"):
    night: Id
