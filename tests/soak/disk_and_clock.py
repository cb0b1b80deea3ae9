"""A disk that really fills, and a clock that really jumps, under the service, the server and agents at work.

The disk is a small file system in a mount namespace of this soak's own, so it starts itself again in one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import astuple
from pathlib import Path
from random import Random

from ops_bus.formatting import DAY, HOUR
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record
from tests.benchmarks.figure import Figure
from tests.soak.faults import figures_of, none_of
from tests.support.clock import ShiftedClock
from tests.support.faults import LEGS, Crew, kill_service
from tests.support.processes import eventually
from tests.support.watch import watching
from tests.support.web import Inbox

ROUNDS = 4
YEAR = 365 * DAY
FAULTS = (
    "fill_the_disk",
    "leap_a_year_ahead_and_back",
    "leap_hours_ahead_and_back",
    "fall_a_year_behind_and_return",
    "restart_under_a_wrong_clock",
)


class Machine:
    def __init__(self, watch, clock, inbox, dice):
        self._watch, self._clock, self._inbox, self._dice = watch, clock, inbox, dice
        self.jobs, self.lies = [], []

    def fill_the_disk(self):
        filler = self._watch.home.folder / "filler"
        with filler.open("wb", buffering=0) as file:

            def has_stopped_watching():
                with suppress(OSError):
                    while file.write(bytes(2**20)):
                        pass
                return not self._status()["watching"]

            if not _comes_true(has_stopped_watching):
                self.lies.append("watching with a full disk")
            self._fail_a_job()
            time.sleep(self._dice.uniform(0, 3))
        filler.unlink()

    def leap_a_year_ahead_and_back(self):
        with self._shifted(YEAR):
            self._fail_a_job()

    def leap_hours_ahead_and_back(self):
        with self._shifted(self._dice.randint(1, 30) * HOUR):
            self._fail_a_job()

    def fall_a_year_behind_and_return(self):
        with self._shifted(-YEAR):
            if not _comes_true(lambda: "behind the record" in " ".join(self._status()["troubles"])):
                self.lies.append("no word of a clock that is behind")
            self._fail_a_job()

    def restart_under_a_wrong_clock(self):
        with self._shifted(self._dice.choice([YEAR, -YEAR, 3, -3])):
            kill_service(self._watch)
            self._watch.up()

    @contextmanager
    def _shifted(self, seconds):
        self._clock.shift(int(seconds))
        time.sleep(self._dice.uniform(1, 3))
        yield
        self._clock.shift(0)

    def _status(self):
        return self._watch.json("status", status=None)

    def _fail_a_job(self):
        self.jobs.append(name := f"job-{len(self.jobs):03}")
        job = self._watch.spawn("run", "--agent", name, "--", "sh", "-c", "exit 3", stderr=subprocess.DEVNULL)
        assert job.wait() == 3

    def recover(self):
        def is_on_time():
            with Record.at(self._watch.home.database) as record:
                return self._status()["watching"] and abs(record.clock().now - time.time()) < 5

        eventually(is_on_time, 90)
        self._fail_a_job()
        _comes_true(lambda: not self.untold())

    def untold(self):
        told = " ".join(each.json["message"] for each in self._inbox.accepted)
        return [name for name in self.jobs if name not in told]

    def misrecorded(self):
        runs = {
            run.agent: run for run in self._watch.rows(Run, until=time.time() + 5, since=time.time() - HOUR)
        }
        return [name for name in self.jobs if name not in runs or runs[name].state != "failed"]


def _comes_true(condition):
    with suppress(AssertionError):
        return eventually(condition, 30, pause=0.2)
    return False


def _inside(folder):
    (home := folder / "home").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m,mode=700", "none", home], check=True)
    clock, dice = ShiftedClock(folder), Random(3)
    os.environ.update(clock.environment)
    with Inbox() as inbox:
        notify = (
            f'[notify]\nurls = ["json://{inbox.address}"]\ngroup_wait = "0.2s"\ngroup_interval = "0.2s"\n'
        )
        with watching(home, LEGS + notify) as watch, Crew(watch, pause=0.5, folder=folder) as crew:
            machine = Machine(watch, clock, inbox, dice)
            faults = [*FAULTS] * ROUNDS
            dice.shuffle(faults)
            for fault in faults:
                getattr(machine, fault)()
                machine.recover()
            yield from figures_of(Counter(faults), crew.finish(), len(crew.keys()))
            yield Figure("jobs that failed during or after a fault", len(machine.jobs), "runs")
            yield none_of("of those, missing or misdated", machine.misrecorded())
            yield none_of("of those, in no notice", machine.untold())
            yield none_of("times that `status` hid a fault", machine.lies)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        alone = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", __name__, folder]
        subprocess.run(alone, check=True)
        yield from (Figure(*fields) for fields in json.loads(Path(folder, "figures").read_text()))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "figures").write_text(json.dumps(list(map(astuple, _inside(folder)))))
