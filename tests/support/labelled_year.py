"""A year as `calibrate` meets it: legs that beat, incidents with labels, and a log that has been pruned.

`python -m tests.support.labelled_year FOLDER` keeps one as a home.
"""

import sys
import time
from pathlib import Path

from msgspec.structs import replace

from ops_bus.config.service import RecordTable
from ops_bus.config.watch import LegsTable
from ops_bus.events import codec
from ops_bus.events.runs import (
    HandedOff,
    Heartbeat,
    LegEnded,
    LegStarted,
    Progressed,
    SidecarAlive,
    StatusChanged,
    TurnTaken,
)
from ops_bus.events.watch import Tick
from ops_bus.formatting import DAY
from ops_bus.subjects import Role, Sender
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import by_hand
from tests.support.pruning import prune
from tests.support.timeline import SERVICE
from tests.support.year import Year

LEGS, KEPT = LegsTable(), RecordTable(keep_text=400 * DAY)
SIDECAR = Sender(Role.SIDECAR, "host")
_TROUBLES = ("dies", "drops", "hands_off", "waits", "loops")


class LabelledYear(Year):
    """Its legs, service and sidecar beat at the default rates: nine million times in all."""

    def live(self, *, is_pruned=True):
        watch = super().live()
        if is_pruned:
            prune(watch.home.database, KEPT)
        return watch

    def _run(self, number, agent):
        timeline, dice, run = self._timeline, self._dice, f"r-{self._dice.getrandbits(40):010x}"
        began, trouble = timeline.now, dice.choice(_TROUBLES) if dice.random() < agent.fails else ""
        timeline.agent(agent.name, LegStarted(run=run, via=agent.via))
        beats = int(dice.uniform(0.03, 0.7) * min(self._slot, 800) / LEGS.heartbeat) + 1
        moments = [(beat * LEGS.heartbeat + dice.random() / 20, None) for beat in range(1, beats + 1)]
        work = self._work(run, agent, trouble)
        moments += zip(sorted(dice.uniform(0, beats * LEGS.heartbeat) for _ in work), work, strict=True)
        for elapsed, event in sorted(moments, key=lambda each: each[0]):
            timeline.now = began + elapsed
            timeline.agent(agent.name, event or Heartbeat(run=run, elapsed=elapsed))
        if trouble in ("drops", "hands_off"):
            timeline.agent(agent.name, HandedOff(run=run))
            timeline.now += dice.uniform(1, 20)
        if trouble not in ("dies", "drops"):
            timeline.agent(agent.name, LegEnded(run=run, leg=1 + (trouble == "hands_off"), outcome="done"))
        self._idle(began + self._slot)

    def _work(self, run, agent, trouble):
        dice = self._dice
        if trouble == "waits":
            return [StatusChanged(run=run, status="needs_you")]
        if agent.via == "command":
            return [Progressed(run=run)] * dice.randint(0, 5)
        steps = dice.sample(self._steps, dice.randint(2, 12))
        steps += steps[:1] * dice.randint(3, 15) * (trouble == "loops")
        return [TurnTaken(run=run, turn=replace(turn, usage=self._usage(agent))) for turn in steps]

    def _idle(self, until):
        """Old ticks and sidecars' beats are stored as pruning leaves them. Folding them takes minutes."""
        timeline, world = self._timeline, self._timeline.world
        steady = ((SERVICE, Tick(), LEGS.tick), (SIDECAR, SidecarAlive(), LEGS.heartbeat))
        if time.time() - until < KEPT.keep_heartbeats:
            for sender, event, period in steady:
                timeline.send(sender, *[event] * round(self._slot / period))
            return
        times = (world.now, world.now + self._slot, world.watch, world.watch + self._slot)
        for sender, event, period in steady:
            what = (sender.log_subject, codec.tag_of(type(event)), codec.encode(event))
            pulse = (*times, round(self._slot / period) - 1, *what)
            timeline.record.connection.execute("INSERT INTO pulses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", pulse)

    def _morning(self):
        """Four in five of the day's incidents get a label."""
        timeline = self._timeline
        verdicts = ("real", "real", "real", "false_positive", None)
        for incident in timeline.rows(Incident, since=timeline.now - DAY):
            if verdict := self._dice.choice(verdicts):
                timeline.operator(by_hand(incident.id, verdict))
        super()._morning()


if __name__ == "__main__":
    LabelledYear(Path(sys.argv[1]), *map(int, sys.argv[2:])).live()
