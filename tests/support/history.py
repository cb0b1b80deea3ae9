"""Imports folded in virtual time, with no bus."""

import gzip
import json

from ops_agents.intake import Intake
from ops_bus.config.schema import config_from
from ops_console.importing.importer import Importer
from ops_console.rules.loops.verdicts import LoopScores
from tests.support.timeline import Timeline


def import_into(timeline, *paths, keep_text=True):
    importer = Importer(timeline.commit(), Intake(config_from({"record": {"text": keep_text}})))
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
