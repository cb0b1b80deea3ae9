"""How soon a job's command starts after its due time, and what jobs that are not due cost."""

import statistics
import tempfile
import time
from pathlib import Path

import psutil

from ops_bus.formatting import DAY
from ops_console.rules.schedules.agents import Schedule
from tests.benchmarks.figure import Figure
from tests.support.due_times import Job
from tests.support.job_site import MAIN, job_site
from tests.support.job_storm import incidents_of
from tests.support.processes import eventually

IDLE_SECONDS, SAMPLES, EVERY = 30, 30, 3.1  # The interval is out of step with the sidecar's questions.
MANY = [Job(f"job-{number}", "0 12 * * *", zone="UTC") for number in range(200)]
MIDNIGHT = time.time() // DAY * DAY


def measure():
    with tempfile.TemporaryDirectory() as folder:
        with _site(Path(folder, "none"), []) as site:
            yield from _idle(site, "no job")
        with _site(Path(folder, "many"), MANY) as site:
            yield from _idle(site, "200 jobs")
            site.leap_to(noon := MIDNIGHT + DAY / 2)
            eventually(lambda: len(site.truth()) >= 2 * len(MANY), 600, pause=1)
            delays = [line.at - noon for line in site.truth() if line.what == "start"]
            yield Figure("200 jobs due at once: until the first has started", min(delays), "s")
            yield Figure("200 jobs due at once: until the last has started", max(delays), "s")
            yield Figure("200 jobs due at once: incidents", len(incidents_of(site)), "cases", at_most=0)
        with _site(Path(folder, "one"), [job := Job("job", every=EVERY)]) as site:
            eventually(lambda: len(site.starts(job.name)) >= SAMPLES, 600, pause=1)
            due = job.due_times(site.service.get(Schedule, job.name).at, site.now)
            delays = [line.at - at for line, at in zip(site.starts(job.name), due, strict=False)]
            yield Figure("From a due time to the command's start, median", statistics.median(delays), "s")
            yield Figure("From a due time to the command's start, longest", max(delays), "s")


def _site(folder, jobs):
    return job_site(folder, jobs, {MAIN: jobs, "a": jobs}, begins=MIDNIGHT, lost_after=90)


def _idle(site, what):
    time.sleep(5)
    service, sidecar = (psutil.Process(host.process.pid) for host in site.hosts.values())
    service.cpu_percent(), sidecar.cpu_percent()
    time.sleep(IDLE_SECONDS)
    yield Figure(f"Idle service that answers a second sidecar, {what}", service.cpu_percent(), "% of core")
    yield Figure(f"Idle sidecar, {what}", sidecar.cpu_percent(), "% of core")
