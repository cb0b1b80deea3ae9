"""Incidents, with their labels and history."""

from ops_console.queries.labels import label_fields
from ops_console.queries.views import View, fields, history_view, iso_time
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.store.record import Record


def incident_view(record: Record, incident: Incident) -> View:
    return {
        **fields(incident, "id kind"),
        "run": incident.run or None,
        **fields(incident, "state reason"),
        **label_fields(record.get(Label, incident.id)),
        **fields(incident, "agent occurrences evidence"),
        "raised_at": iso_time(incident.at),
        "cleared_at": iso_time(incident.cleared_at),
    }


def incident_details(record: Record, incident: Incident) -> View:
    return incident_view(record, incident) | {"history": history_view(record, incident)}
