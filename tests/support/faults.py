"""`Crew` keeps real agents at work while faults are injected, and counts what the watch got wrong."""

import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from ops_bus.server import LocalServer
from ops_console.health import find_service
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.state import WatchState
from ops_console.store.record import Record
from tests.support.paths import PROGRAMS
from tests.support.processes import eventually

LOST_AFTER = 8
LEGS = f'[legs]\nheartbeat = "1.5s"\nlost_after = "{LOST_AFTER}s"\n'


class Account(NamedTuple):
    """Each list is empty if all went well."""

    lost: list
    doubled: list
    misjudged: list  # Runs that do not stand as they really ended.
    false_alarms: list  # Legs that were declared lost, if only for a while, and had never paused.
    over_cap: list


CLEAN = Account([], [], [], [], [])


class Crew:
    """`with Crew(watch) as crew:` keeps `size` agents at work in the watch's home."""

    def __init__(self, watch, size=2, pause=0.1, folder=None):
        self.watch, self.size, self.pause = watch, size, pause
        self.folder = folder or watch.home.subfolder("crew")
        self.working, self.killed, self.paused = {}, set(), set()

    def __enter__(self):
        try:
            for name in [self.hire() for _ in range(self.size)]:
                self.await_work(name)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self.working):
            self.kill(name)

    def hire(self):
        name = f"agent-{len(self.working) + len(self.killed)}"
        command = [sys.executable, PROGRAMS / "steady_agent.py", self.folder, name, str(self.pause)]
        with (self.folder / "log").open("a") as log:
            self.working[name] = subprocess.Popen(command, env=self.watch.environment, stderr=log)
        return name

    def await_work(self, name):
        before = len(self.keys(name))
        eventually(lambda: len(self.keys(name)) > before)

    def kill(self, name):
        process = self.working.pop(name)
        process.kill()
        process.wait()
        self.killed.add(name)

    def keys(self, name="*"):
        return {key for path in self.folder.glob(f"{name}.keys") for key in path.read_text().split()}

    def finish(self, *records):
        """Let the living end their legs, and give an account for the watch and each other one named."""
        (self.folder / "stop").touch()
        for process in self.working.values():
            assert process.wait(60) == 0, (self.folder / "log").read_text()
        return [self._settled_account(watch) for watch in (self.watch, *records)]

    def _settled_account(self, watch):
        def has_settled():
            account = self._account(watch)
            return not (account.lost or account.misjudged)

        with suppress(AssertionError):  # The account will say what never came.
            eventually(has_settled, 60)
        return self._account(watch)

    def _account(self, watch):
        with Record.at(watch.home.database) as record, record.snapshot():
            findings = list(record.rows(Finding))
            states = {run.agent: run.state for run in record.rows(Run)}
            accused = {incident.agent for incident in record.rows(Incident) if incident.kind == "lost"}
            nights = list(record.rows(Night))
        truth = dict.fromkeys(self.working, "done") | dict.fromkeys(self.killed, "lost")
        slots = Counter(
            each.night or nights[-1].id for each in findings if each.state in ("filed", "admitted")
        )
        return Account(
            lost=sorted(self.keys() - {finding.key for finding in findings}),
            doubled=[finding.key for finding in findings if finding.sightings > 1],
            misjudged=[(name, states.get(name)) for name in truth if states.get(name) != truth[name]],
            false_alarms=sorted(accused & truth.keys() - self.killed - self.paused),
            over_cap=[night.date for night in nights if slots[night.id] > night.cap],
        )


def service_pid(watch):
    return eventually(lambda: find_service(watch.home)).pid


def server_pid(watch):
    return eventually(lambda: LocalServer(watch.home).pid)


def kill_service(watch):
    os.kill(service_pid(watch), signal.SIGKILL)
    eventually(lambda: find_service(watch.home) is None)


def kill_server(watch):
    os.kill(pid := server_pid(watch), signal.SIGKILL)
    eventually(lambda: LocalServer(watch.home).pid != pid)


def await_tick(watch, after):
    """Until the watch has folded a tick from after this time."""
    eventually(lambda: watch.get(WatchState, "watch").ticked_at > after, 90)


def name_of(watch):
    return (watch.home.folder / "service" / "name").read_text()
