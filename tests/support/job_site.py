"""`Site`: a real service and real sidecars under one shifted clock, with jobs that write down the truth."""

import json
import math
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from ops_console.health import find_service
from tests.support.clock import ShiftedClock
from tests.support.cluster import single_server
from tests.support.processes import eventually
from tests.support.watch import Watch

# A job goes on for as long as there is a file with its name.
SCRIPT = """
say() { echo "$OPS_AGENT $OPS_RUN_ID $1 $2 $(date +%s.%N)" >> "$0/truth"; }
say "$1" start; sleep "$2"; while test -e "$0/hold-$OPS_AGENT"; do sleep 0.1; done; say "$1" end
"""
MAIN = "main"  # The service's host, whose own sidecar dies with it.


class Line(NamedTuple):
    """Of the file of truth."""

    job: str
    run: str
    host: str
    what: str
    at: float


class Host(Watch):
    """A home, and the one process of it that is killed and started again."""

    def __init__(self, folder, config, command, variables):
        super().__init__(folder, config)
        self.name, self.process, self._command, self._variables = folder.name, None, command, variables

    @property
    def environment(self):
        return super().environment | self._variables

    def start(self):
        with (self.home.folder / "log").open("a") as log:
            self.process = self.spawn(self._command, stdout=log, stderr=subprocess.STDOUT)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Site:
    def __init__(self, folder, jobs, lost_after):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.jobs, self.lost_after = folder, jobs, lost_after
        self.hosts = {}
        self.clock, self._shift = ShiftedClock(folder), 0
        (folder / "truth").touch()

    @property
    def service(self):
        return self.hosts[MAIN]

    @property
    def now(self):
        return time.time() + self._shift

    def shift(self, seconds):
        self._shift += seconds
        self.clock.shift(self._shift)

    def leap_to(self, moment):
        """Never past it, and never back."""
        self.shift(max(math.floor(moment - self.now), 0))

    def truth(self):
        lines = map(str.split, (self.folder / "truth").read_text().split("\n")[:-1])
        return [Line(*words[:-1], float(words[-1])) for words in lines]

    def starts(self, job):
        return [line for line in self.truth() if (line.job, line.what) == (job, "start")]

    def config_of(self, name, jobs, bus):
        """Of a host that has the commands of these jobs."""
        config = f"[legs]\nheartbeat = {self.lost_after / 6}\nlost_after = {self.lost_after}\n"
        # Files are dated by the true clock, and would seem old.
        config += '[record]\nkeep_output = "9999d"\nkeep_text = "9999d"\n'
        for job in self.jobs:
            command = ["sh", "-c", SCRIPT, str(self.folder), name, str(job.seconds)]
            config += f"[agents.{job.name}]\n{job.schedule if job.cron or job.every else ''}\n"
            config += f"command = {json.dumps(command)}\n" * (job in jobs)
        return config + f'[bus]\nhost = "{name}"\nurl = "nats://{bus}"\nmax_megabytes = 64\n'


@contextmanager
def job_site(folder, jobs, commands, *, begins, lost_after):
    """`commands` has each host's jobs. The clock reads `begins`."""
    site = Site(folder, jobs, lost_after)
    site.shift(math.ceil(begins - site.now))
    variables, storage = site.clock.environment, 'jetstream { store_dir: "store" }'
    with single_server(folder, storage, env=os.environ | variables) as bus, ExitStack() as cleanup:
        for name, own in commands.items():
            config, command = site.config_of(name, own, bus), "serve" if name == MAIN else "sidecar"
            host = site.hosts[name] = Host(folder / name, config, command, variables)
            host.start()
            cleanup.callback(host.kill)
        eventually(lambda: (found := find_service(site.service.home)) and not found.why_not_watching(), 120)
        yield site
