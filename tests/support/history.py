"""Imports folded in virtual time with no bus, and fire logs as fscars writes them."""

import gzip
import json

from ops_agents.intake import Intake
from ops_bus.config.schema import config_from
from ops_console.importing.importer import Importer
from ops_console.rules.loops.verdicts import LoopScores
from tests.support.timeline import Timeline


def import_into(timeline, *paths, keep_text=True):
    importer = Importer(
        timeline.commit(), Intake(config_from({"record": {"text": keep_text}})), lambda _bytes: None
    )
    for event in importer.events(paths):
        assert timeline.operator(event) is None
    timeline.commit()
    return importer.summary


def labelled_scores(path):
    """Each recorded run's labels, with the scores that importing it gives and whether it was flagged."""
    timeline = Timeline()
    import_into(timeline, path)
    with gzip.open(path, "rt") as lines:
        runs = [{key: value for key, value in json.loads(line).items() if key != "turns"} for line in lines]
    found = {row.id: row for row in timeline.rows(LoopScores)}
    for run in runs:
        row = found.get(run["id"], LoopScores(id=run["id"]))
        run.update(scores=row.scores, flagged=row.sightings > 0, stuck=run["label"] == "stuck")
    return runs


def fscars_line(event_id, **fields):
    return {
        "schema_version": 1,
        "timestamp": "2025-10-05T09:30:00.250000-06:00",
        "event_id": event_id,
        "session_id": "s1",
        "scar_id": "recall",
        "event_type": "UserPromptSubmit",
        "action": "injected",
        "tool_name": None,
        "trigger_match": "deploy",
        "recommended": [],
        **fields,
    }


def specialized(outcome="error_prevented"):
    return {"outcome": outcome, "outcome_marked_by": "reader", "outcome_provenance": "specialized"}


def fire_log(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def stored_labels(record):
    """As the record has them, byte for byte."""
    return record.connection.execute("SELECT id, data FROM rows WHERE kind = 'label' ORDER BY id").fetchall()
