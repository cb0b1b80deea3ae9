"""Two services on one bus that file to one tracker, and a fault in the middle of filing."""

import os
import signal
import threading
import time
from collections import Counter
from contextlib import contextmanager

from ops_bus.events.findings import FindingRaised
from ops_bus.ids import finding_id
from ops_bus.subjects import Role, Sender
from ops_console.publishing import Publisher
from ops_console.rules.notify.rows import Delivery
from ops_console.rules.watch.state import WatchState
from tests.support.faults import LEGS, await_tick, name_of, service_pid
from tests.support.github import GitHub
from tests.support.processes import eventually
from tests.support.watch import watching


class Pair:
    def __init__(self, watches, github):
        self.watches, self.github = watches, github
        self.titles = []

    def by_rank(self):
        """The leader, then the standby."""
        for watch in self.watches:
            await_tick(watch, time.time())
        leader = self.watches[0].get(WatchState, "watch").leader
        return sorted(self.watches, key=lambda watch: name_of(watch) != leader)

    def fail_over(self, order, method):
        """Raise a critical finding, and signal the leader at its first request of this method."""
        leader, standby = self.by_rank()
        pid, struck = service_pid(leader), threading.Event()

        def strike(request):
            if request.method == method and "sort=updated" not in request.path and not struck.is_set():
                os.kill(pid, order)
                struck.set()

        self.github.fault = strike
        finding = self._raise_critical(standby)
        assert struck.wait(60)
        eventually(lambda: _is_filed(standby, finding), 90)
        if order == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)
        leader.up()
        eventually(lambda: _is_filed(leader, finding))

    def miscounted_issues(self):
        issues = Counter(issue["title"] for issue in self.github.issues)
        return {title: issues[title] for title in self.titles if issues[title] != 1}

    def _raise_critical(self, watch):
        self.titles.append(title := f"Outage {len(self.titles)}")
        with Publisher(watch.home, Sender(Role.AGENT, "scout")) as publisher:
            publisher.add(FindingRaised(title=title, key=title, severity="critical"))
        return finding_id("", title, title)


def _is_filed(watch, finding):
    return watch.rows(Delivery, parent=finding, state="tracked")


@contextmanager
def standby_pair(folder, bus, cap=3):
    """`bus` is the [bus] table."""
    with GitHub() as github:
        github.unlisted = range(10_000)  # Its list never catches up.
        config = f'{LEGS}{bus}{github.toml()}retry_after = "0.2s"\n[findings]\ncap = {cap}\n'
        with watching(folder / "first", config) as first, watching(folder / "second", config) as second:
            yield Pair((first, second), github)
