"""A replay skips idle ticks, and ends as if it had not."""

from math import inf
from random import Random

import pytest

from ops_bus.config.file import parse_config
from ops_bus.config.service import RecordTable
from ops_bus.events.runs import Heartbeat, SidecarAlive
from ops_console.replay import running
from ops_console.replay.running import replay
from ops_console.store.pulses import thinned_log
from tests.support.pruning import prune
from tests.support.timeline import Timeline, run_once

CONFIG = '[night]\ntimezone = "UTC"\nends_at = "21:00"\n[agents.backup]\nevery = "20m"\n'


def pruned_evening(home, dice):
    def beat(*events):
        timeline.sidecar("host", SidecarAlive())
        for event in events:
            timeline.agent("site", event)

    timeline = Timeline(CONFIG, path=home.database)
    for number in range(8):
        leg = Heartbeat(run=f"r{number}", sidecar=dice.choice(["", "host"]))
        timeline.wait(dice.randint(10, 200), lambda leg=leg: beat(leg))
        timeline.wait(dice.randint(300, 1500), dice.choice([beat, beat, None]))
        run_once(timeline, "backup", f"b{number}", outcome=dice.choice(["done", "failed"]))
        timeline.sleep(dice.choice([1, 1, 600]))
    timeline.sleep("8d")
    timeline.wait(1)
    timeline.commit()
    prune(home.database, RecordTable())
    return timeline.record


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("change", ["", '[legs]\nlost_after = "7m"'])
def test_skipping_changes_no_incident_and_not_its_time(home, monkeypatch, seed, change):
    record, config = pruned_evening(home, Random(seed)), parse_config(CONFIG + change)
    skipping = replay(record, config)
    monkeypatch.setattr(running, "next_deadlines", lambda world: (-inf, -inf))
    assert skipping == replay(record, config)
    assert len(skipping.kept) > 3 and (change or skipping.is_empty)


def test_the_work_follows_the_events_and_not_the_idle_time(home):
    timeline = Timeline(path=home.database)
    timeline.wait("8h")
    timeline.sleep("8d")
    timeline.wait(1)
    timeline.commit()
    prune(home.database, RecordTable())
    log = list(thinned_log(timeline.record, lambda: (inf, inf)))
    assert len(log) < 10 and sum(skipped or 1 for _, skipped in log) == timeline.world.position
