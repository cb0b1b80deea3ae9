"""Fires, incidents and labels as commands print them and labellers read them."""

from typing import Any

from ops_bus.formatting import LOCAL, format_iso
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire, Label


def label_fields(label: Label | None) -> dict[str, Any]:
    return {
        "label": label and label.value,
        "label_producer": label and label.producer,
        "label_rank": label.rank if label else "none",
        "label_at": format_iso(label.at, LOCAL) if label else None,
        "label_reason": label and label.reason,
        "label_by": label and label.by,
    }


def described(target: Fire | Incident, label: Label | None) -> dict[str, Any]:
    shared = {"at": format_iso(target.at, LOCAL), "agent": target.agent, "run": target.run}
    if isinstance(target, Incident):
        own: dict[str, Any] = {
            "kind": target.kind,
            "state": target.state,
            "reason": target.reason,
            "evidence": target.evidence,
        }
    else:
        own = {
            "hook": target.hook,
            "session": target.session,
            "trigger": target.reason,
            "recommended": list(target.recommended),
            "transcript": target.transcript,
            "delivered": target.delivered,
            "outcome": label.value if label else "unknown",
        }
    return {"id": target.id, **own, **shared, **label_fields(label)}
