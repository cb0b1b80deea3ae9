"""Incidents and fires, with their labels."""

from ops_bus.events.codec import tag_of
from ops_bus.events.labels import LabelGiven
from ops_console.kernel.bookkeeping import Rejection, Tally
from ops_console.queries.views import View, fields, history_view, iso_time
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire, Label
from ops_console.rules.loops.reruns import Impasse
from ops_console.rules.silences import Silence
from ops_console.store.record import Record

_NOT_REVIEWED = """
    SELECT kind, id FROM rows AS target
    WHERE kind IN ('incident', 'fire') AND NOT EXISTS (
        SELECT 1 FROM rows WHERE kind = 'label' AND id = target.id AND json_extract(data, '$.rank') = 'manual'
    )
    ORDER BY random() LIMIT ?
"""


def incident_view(record: Record, incident: Incident) -> View:
    return {
        **fields(incident, "id kind"),
        "run": incident.run or None,
        **fields(incident, "state reason"),
        **label_fields(record.get(Label, incident.id)),
        **fields(incident, "agent scope occurrences evidence recovered_at"),
        "raised_at": iso_time(incident.at),
        "cleared_at": iso_time(incident.cleared_at),
    }


def incident_details(record: Record, incident: Incident) -> View:
    return incident_view(record, incident) | {"history": history_view(record, incident)}


def repeated_runs(record: Record) -> list[Incident]:
    """Those that hold, even if acknowledged. Their runs end `done`, so nothing else shows the trouble."""
    return [record.find(Incident, each.incident) for each in record.open(Impasse) if each.incident]


def muted_until(record: Record, agent: str, now: float) -> float | None:
    mute = record.get(Silence, Silence.id_of_mute(agent))
    return mute.due_at if mute and (mute.due_at or 0) > now else None


def label_fields(label: Label | None) -> View:
    return {
        "label": label and label.value,
        "label_producer": label and label.producer,
        "label_rank": label.rank if label else "none",
        "label_at": iso_time(label.at) if label else None,
        "label_reason": label and label.reason,
        "label_by": label and label.by,
    }


def target_view(record: Record, target: Fire | Incident, pending: Label | None = None) -> View:
    """A fire or incident with its label, as commands print it and configured labellers read it.

    `pending` is a label that the record does not have yet.
    """
    label = pending or record.get(Label, target.id)
    if isinstance(target, Incident):
        own = fields(target, "kind state reason evidence")
    else:
        own = {
            **fields(target, "hook session"),
            "trigger": target.reason,
            "recommended": list(target.recommended),
            **fields(target, "transcript delivered"),
            "outcome": label.value if label else "unknown",
        }
    return {"id": target.id, **own, **fields(target, "at agent run"), **label_fields(label)}


def sample_for_review(record: Record, size: int) -> list[Incident | Fire]:
    """Incidents and fires with no manual label. Drawn at random, so that they test the labellers fairly."""
    chosen = record.connection.execute(_NOT_REVIEWED, (size,)).fetchall()
    return [
        record.find(Fire, row_id) if table == Fire.table else record.find(Incident, row_id)
        for table, row_id in chosen
    ]


def refused_writes(record: Record) -> int:
    """Counts the labels that were outranked, or claimed a rank, target or value that they could not have."""
    outranked = record.get(Tally, "label_writes,outcome=refused")
    rejected = sum(each.type == tag_of(LabelGiven) for each in record.rows(Rejection, state="refused"))
    return int(outranked.value if outranked else 0) + rejected
