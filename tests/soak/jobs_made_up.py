"""Jobs through sleeps, outages and long runs, which are made up for once, and a clock that is set back.

There are 7 sleeps and 10 outages of 2 to 50 hours, a run that stays open for a day, and a clock that goes
back by half an hour. Each must bring exactly the starts that are owed, and the only incident must be `clock`.
"""

import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from ops_bus.formatting import DAY, HOUR
from ops_console.store.record import Record
from tests.benchmarks.figure import Figure
from tests.soak.faults import none_of
from tests.support.due_times import Job
from tests.support.job_site import MAIN, job_site
from tests.support.job_storm import incidents_of, misrecorded, overlaps
from tests.support.processes import eventually

NINE = datetime(2027, 6, 1, 21, tzinfo=UTC).timestamp()
ROUNDS, LOST_AFTER = 5, 16
FIXED, WILD = Job("fixed", "0 21 * * *", zone="UTC"), Job("wild", "0 * * * *", zone="UTC")
JOBS = [FIXED, WILD, Job("interval", every=3600)]


class Tally:
    """Compares the starts that each act should bring with those that it brought."""

    def __init__(self):
        self.acts, self.wrong, self.faults, self.incidents = Counter(), [], [], []

    @contextmanager
    def site(self, folder, begins):
        commands = dict.fromkeys([MAIN, "a", "b", "c"], JOBS)
        with job_site(folder, JOBS, commands, begins=begins, lost_after=LOST_AFTER) as site:
            yield site
            time.sleep(LOST_AFTER + 2)  # For any false incident to come.
            self.faults += overlaps(site) + misrecorded(site)
            self.incidents += [each for each in incidents_of(site) if each[0] != "clock"]

    @contextmanager
    def expecting(self, site, act, *jobs):
        def started():
            return sorted(line.job for line in site.truth()[before:] if line.what == "start")

        before = len(site.truth())
        yield
        with suppress(AssertionError):
            eventually(lambda: len(started()) >= len(jobs), 3 * LOST_AFTER)
        time.sleep(3)  # For any start too many.
        self.acts[act] += 1
        self.wrong += [(act, jobs, started())] * (started() != sorted(jobs))


def make_up(site, tally, dice):
    acts = ["sleeps", "outages of the service", "outages of all hosts"] * ROUNDS
    for act in dice.sample(acts, len(acts)):
        until = site.now + dice.randint(2, 50) * HOUR
        owed = [job.name for job in JOBS if job.due_times(site.now, until)]
        down = {"sleeps": [], "outages of the service": [site.service]}.get(act, site.hosts.values())
        with tally.expecting(site, act, *owed):
            for host in down:
                host.kill()
            site.leap_to(until)
            for host in down:
                host.start()


def hold_open(site, tally):
    (hold := site.folder / "hold-wild").touch()
    with tally.expecting(site, "sleeps", "fixed", "wild", "interval"):
        site.shift(int(DAY))
    with tally.expecting(site, "sleeps with a run open", "fixed", "interval"):
        site.shift(int(DAY))
    with tally.expecting(site, "ends of a run that held up its job", "wild"):
        hold.unlink()


def set_back(site, tally):
    def has_followed():
        with Record.at(site.service.home.database) as record:
            return abs(record.clock().now - site.now) < 10

    with tally.expecting(site, "due times around a clock set back", "fixed", "wild"):
        time.sleep(max(NINE - site.now, 0))
    with tally.expecting(site, "clocks set back by half an hour"):
        site.shift(-1800)
        eventually(lambda: incidents_of(site))
        site.shift(310)  # The record doubts it for five minutes.
        eventually(has_followed, 120)
    for moment, jobs in [(NINE, ["wild"]), (NINE + 1800, ["interval"]), (NINE + DAY, [j.name for j in JOBS])]:
        with tally.expecting(site, "due times around a clock set back", *jobs):
            site.leap_to(moment + 2)


def measure():
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder:
        with tally.site(Path(folder, "made-up"), NINE + 1200) as site:
            make_up(site, tally, Random(4))
            hold_open(site, tally)
        with tally.site(Path(folder, "set-back"), NINE - LOST_AFTER) as site:
            set_back(site, tally)
    for act, count in sorted(tally.acts.items()):
        yield Figure(act, count, "cases")
    yield none_of("of all those, with other starts than were owed", tally.wrong)
    yield none_of("runs that overlapped, or that the record has wrong", tally.faults)
    yield none_of("incidents, but for that of the clock", tally.incidents)
