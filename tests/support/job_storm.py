"""Takes a `Site` through its due times while its processes are killed, and judges what came of that."""

import itertools
import time
from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

import psutil

from ops_console.rules.incidents import Incident
from ops_console.rules.jobs.rows import Start
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import Schedule
from tests.support.job_site import MAIN
from tests.support.processes import eventually

TOGETHER = 120  # Due times this close do not wait for each other's runs.
NEWBORN = 0.03  # Seconds of processor, in which Python cannot have loaded the wrapper.


class Verdict(NamedTuple):
    """Each list is empty if all went well."""

    missed: list  # Due times with no run.
    extra: list  # Runs with no due time of their own: second ones, and early ones.
    overlaps: list
    misrecorded: list  # Runs that the record and the truth do not both have, as done.
    incidents: list


CLEAN = Verdict([], [], [], [], [])


class Storm:
    def __init__(self, site, dice, *, aimed, blind):
        """`aimed` and `blind` are the chances of each kind of kill, at each stop of the clock."""
        self._site, self._dice, self._aimed, self._blind = site, dice, aimed, blind
        self.due = defaultdict(list)
        self.counts = Counter()

    def drive(self, until):
        """The clock waits until each due time has had its start, so that each is really owed a run."""
        site, due = self._site, []
        for job in site.jobs:
            if row := site.service.get(Schedule, job.name):
                due += [(at, job.name) for at in job.due_times(row.at, until)]
        due.sort()
        while due:
            stop = [each for each in due if each[0] < due[0][0] + TOGETHER]
            due = due[len(stop) :]
            self._pass(stop)
            if not self.await_starts():
                return

    def await_starts(self):
        def have_started():
            started = Counter(line.job for line in self._site.truth() if line.what == "start")
            return all(started[job] >= len(times) for job, times in self.due.items())

        with suppress(AssertionError):  # The verdict will say which never came.
            return eventually(have_started, 60 + 6 * self._site.lost_after)
        return False

    def _pass(self, stop):
        site, dice = self._site, self._dice
        is_aimed, is_blind = dice.random() < self._aimed, dice.random() < self._blind
        victims = dice.choice(sorted(site.hosts)), dice.choice(["winner", "winner", "winner's host", MAIN])
        pauses = dice.uniform(0, 1.5), dice.choice([0, 0, dice.uniform(0, 0.2)])
        for number, (moment, jobs) in enumerate(itertools.groupby(stop, key=lambda each: each[0])):
            site.leap_to(moment - 0.1)
            time.sleep(max(moment - site.now, 0))
            last_words = {line.job: line.what for line in site.truth()}
            for _, job in jobs:
                self.due[job].append(moment)
                self.counts["due times that found the last run open"] += last_words.get(job) == "start"
            if number == 0 and is_aimed:
                self._aim(victims[1], pauses[1])
        if is_blind:
            time.sleep(pauses[0])
            self._kill(site.hosts[victims[0]])

    def _aim(self, victim, pause):
        """At a start that has been won, and whose command has not begun."""
        site, since = self._site, self._site.now - TOGETHER
        with suppress(AssertionError):
            taken = eventually(lambda: site.service.rows(Start, state="taken", since=since), 3, pause=0.003)
            time.sleep(pause)
            host = site.hosts[MAIN if victim == MAIN else taken[-1].host]
            self._kill(host, with_newborn=victim == "winner's host")

    def _kill(self, host, *, with_newborn=False):
        site, process = self._site, psutil.Process(host.process.pid)
        process.suspend()
        for child in process.children() if with_newborn else ():
            self.counts["wrappers killed before their run began"] += _kill_if_newborn(child)
        won = {each.run for each in site.service.rows(Start, state="taken") if host.name in (each.host, MAIN)}
        host.kill()
        self.counts["kills of the service" if host.name == MAIN else "kills of a sidecar"] += 1
        self.counts["kills between a bid and its command's start"] += bool(
            won - {line.run for line in site.truth()}
        )
        host.start()

    def verdict(self):
        site = self._site
        with suppress(AssertionError):
            eventually(lambda: not misrecorded(site), 30 + 2 * site.lost_after, pause=0.2)
        missed, extra = [], []
        for job in site.jobs:
            starts, due = [line.at for line in site.starts(job.name)], self.due[job.name]
            extra += [(job.name, at) for at in starts if not due or at < due[0]]
            for moment, following in itertools.pairwise([*due, float("inf")]):
                own = [at for at in starts if moment <= at < following]
                missed += [(job.name, moment)] * (not own)
                extra += [(job.name, at) for at in own[1:]]
        return Verdict(missed, extra, overlaps(site), misrecorded(site), incidents_of(site))


def _kill_if_newborn(process):
    with suppress(psutil.NoSuchProcess):
        if "ops_agents.jobs.launched" in process.cmdline():
            process.suspend()
            if sum(process.cpu_times()[:2]) <= NEWBORN:
                process.kill()
                return True
            process.resume()
    return False


def overlaps(site):
    """By the order of the lines, which no clock can change."""
    at_work, found = defaultdict(set), []
    for line in site.truth():
        if line.what == "start" and at_work[line.job]:
            found.append((line.job, line.run, *at_work[line.job]))
        at_work[line.job] ^= {line.run}
    return found


def incidents_of(site):
    return [(each.kind, each.reason) for each in site.service.rows(Incident)]


def misrecorded(site):
    told = defaultdict(list)
    for line in site.truth():
        told[line.job, line.run].append(line.what)
    states = {(run.agent, run.id): (run.state, run.legs, run.is_job) for run in site.service.rows(Run)}
    found = ((run, told[run], states.get(run)) for run in sorted({*told, *states}))
    return [each for each in found if each[1:] != (["start", "end"], ("done", 1, True))]
