"""200 faults with real processes: one host with its local bus, and beside it a cluster with a standby."""

import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from tests.benchmarks.figure import Figure
from tests.support.cluster import Cluster
from tests.support.faults import (
    LEGS,
    LOST_AFTER,
    Crew,
    await_tick,
    kill_server,
    kill_service,
    server_pid,
    service_pid,
)
from tests.support.processes import frozen
from tests.support.standby import standby_pair
from tests.support.timeline import incidents
from tests.support.watch import watching

LOCAL_ROUNDS, CLUSTER_ROUNDS = 26, 15


class Laptop:
    def __init__(self, crew, dice):
        self.crew, self.watch, self.dice = crew, crew.watch, dice

    def kill_an_agent(self):
        self.crew.kill(self.dice.choice(sorted(self.crew.working)))
        self.crew.await_work(self.crew.hire())

    def freeze_an_agent(self):
        name, seconds = self.dice.choice(sorted(self.crew.working)), self._a_while()
        if seconds > LOST_AFTER:  # It is rightly declared lost, until it is heard from again.
            self.crew.paused.add(name)
        with frozen(self.crew.working[name].pid):
            time.sleep(seconds)

    def kill_the_service(self):
        kill_service(self.watch)
        self.watch.up()

    def freeze_the_service(self):
        with frozen(service_pid(self.watch)):
            time.sleep(self._a_while())

    def kill_the_server(self):
        kill_server(self.watch)

    def freeze_the_server(self):
        with frozen(server_pid(self.watch)):
            time.sleep(self._a_while())

    def _a_while(self):
        return LOST_AFTER + 2 if self.dice.random() < 0.12 else self.dice.uniform(0.1, 2)


class Fleet:
    def __init__(self, cluster, pair, dice):
        self.cluster, self.pair, self.dice = cluster, pair, dice

    def kill_the_cluster_leader(self):
        self.cluster.kill(node := self.cluster.leader())
        self.pair.by_rank()  # Both watch again on two nodes.
        self.cluster.start(node)

    def kill_the_acting_service_while_it_files(self):
        self.pair.fail_over(signal.SIGKILL, self.dice.choice(["GET", "POST"]))

    def freeze_the_acting_service_while_it_files(self):
        self.pair.fail_over(signal.SIGSTOP, self.dice.choice(["GET", "POST"]))


def inject(target, rounds, watch):
    """Each of the target's faults once a round, in any order."""
    faults = [name for name in vars(type(target)) if not name.startswith("_")] * rounds
    target.dice.shuffle(faults)
    for fault in faults:
        getattr(target, fault)()
        await_tick(watch, time.time())
        time.sleep(target.dice.uniform(0, 0.5))
    return Counter(faults)


def on_one_host(folder):
    with watching(folder, LEGS) as watch, Crew(watch, size=3) as crew:
        faults = inject(Laptop(crew, Random(1)), LOCAL_ROUNDS, watch)
        return faults, crew.finish(), len(crew.keys()), {}, incidents(watch, "blind_spot")


def on_a_cluster(folder):
    with (
        Cluster(folder / "bus") as cluster,
        standby_pair(folder, cluster.toml(), cap=2 * CLUSTER_ROUNDS + 3) as pair,
        Crew(pair.watches[0]) as crew,
    ):
        faults = inject(Fleet(cluster, pair, Random(2)), CLUSTER_ROUNDS, crew.watch)
        accounts = crew.finish(pair.watches[1])
        return (
            faults,
            accounts,
            len(crew.keys()),
            pair.miscounted_issues(),
            incidents(crew.watch, "blind_spot"),
        )


def measure():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        parts = [pool.submit(part, Path(folder, part.__name__)) for part in (on_one_host, on_a_cluster)]
        faults, accounts, findings, issues, blind_spots = zip(*(part.result() for part in parts), strict=True)
    injected = sum(faults, Counter())
    yield from figures_of(injected, [account for part in accounts for account in part], sum(findings))
    yield Figure("faults injected", injected.total(), "faults", at_least=200)
    yield none_of(
        "critical findings not filed exactly once", [each for part in issues for each in part.items()]
    )
    yield none_of("false blind spots", [each.reason for part in blind_spots for each in part])


def figures_of(injected, accounts, findings):
    for name, count in sorted(injected.items()):
        yield Figure(name.replace("_", " "), count, "faults")
    yield Figure("findings whose call returned", findings, "events")
    for field, name in (
        ("lost", "findings lost"),
        ("doubled", "findings doubled"),
        ("misjudged", "false verdicts left standing"),
        ("false_alarms", "live legs declared lost, even briefly"),
        ("over_cap", "nights over the cap"),
    ):
        yield none_of(name, [each for account in accounts for each in getattr(account, field)])


def none_of(name, cases):
    for case in cases[:10]:
        print(f"  {name}: {case}")
    return Figure(name, len(cases), "cases", at_most=0)
