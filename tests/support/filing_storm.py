"""Findings filed over many short nights, while the service is killed and GitHub fails at random."""

import os
import random
import signal
import time
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from ops_bus.config.file import read_config
from ops_bus.config.schema import policy_of
from ops_bus.events.findings import FindingRaised
from ops_bus.events.watch import PolicyApplied
from ops_bus.subjects import Role, Sender
from ops_console.health import find_service
from ops_console.publishing import Publisher
from ops_console.rules.notify.rows import Delivery, Parcel
from ops_console.rules.watch.nights import Night
from tests.support.github import FAULTS, GitHub
from tests.support.processes import eventually
from tests.support.watch import QUICK, watching

SETTINGS = 'retry_after = "0.1s"\ntimeout = "3s"\n[findings]\ncap = {cap}\n[night]\ntimezone = "UTC"\n'


class StormResult(NamedTuple):
    issues_by_title: Counter
    filed_by_night: Counter
    kills: int
    faults: int
    too_soon: int


class Storm:
    """The service dies at a random request: before it is served, or after it and before its answer."""

    def __init__(self, watch, dice, kill_chance):
        self.watch, self.dice, self.kill_chance = watch, dice, kill_chance
        self.kills = self.faults = 0

    def fault(self, request):
        if request.method != "GET" and self.dice.random() < self.kill_chance:
            self.kill()
            return self.dice.choice(["answer_lost", "answer_late", "hang_up"])
        if self.dice.random() < (0.05 if request.method == "GET" else 0.15):
            self.faults += 1
            return self.dice.choice(FAULTS)
        return None

    def kill(self):
        if service := find_service(self.watch.home):
            os.kill(service.pid, signal.SIGKILL)
            self.kills += 1
            eventually(lambda: find_service(self.watch.home) is None)

    def revive_until(self, condition):
        def revived():
            if find_service(self.watch.home) is None:
                self.watch.up()
            return condition()

        eventually(revived, seconds=600)

    def end_night(self):
        ended = len(self.watch.rows(Night, state="ended"))
        while len(self.watch.rows(Night, state="ended")) == ended:
            ends_at = time.time() + 2
            self._move_end_to(ends_at)
            if self.dice.random() < self.kill_chance:  # Also around the moment of filing itself.
                time.sleep(self.dice.uniform(0, 2))
                self.kill()
            self.revive_until(lambda: self._ended_or_passed(ended, ends_at))  # noqa: B023

    def _ended_or_passed(self, ended, ends_at):
        return len(self.watch.rows(Night, state="ended")) > ended or time.time() > ends_at + 3

    def _move_end_to(self, moment):
        config = read_config(self.watch.home.config)
        old = f'ends_at = "{config.night.ends_at}"'
        new = f'ends_at = "{datetime.fromtimestamp(moment, UTC):%H:%M:%S}"'
        self.watch.home.config.write_text(self.watch.home.config.read_text().replace(old, new))
        with Publisher(self.watch.home) as publisher:
            publisher.write([PolicyApplied(policy=policy_of(read_config(self.watch.home.config)))])


def file_through_storm(folder, *, findings, cap, kill_chance, seed):
    later = f'ends_at = "{datetime.fromtimestamp(time.time() - 3600, UTC):%H:%M:%S}"\n'
    with (
        GitHub() as github,
        watching(folder, QUICK + github.toml() + SETTINGS.format(cap=cap) + later) as watch,
    ):
        storm = Storm(watch, random.Random(seed), kill_chance)
        github.fault = storm.fault
        with Publisher(watch.home, Sender(Role.AGENT, "scout")) as publisher:
            publisher.write(
                FindingRaised(title=f"Fault {number}", key=str(number)) for number in range(findings)
            )
        while len(_filed(watch)) < findings:
            storm.end_night()
            storm.revive_until(lambda: len(_filed(watch)) - len(watch.rows(Delivery, state="tracked")) < cap)
        storm.revive_until(lambda: len(watch.rows(Delivery, state="tracked")) == findings)
        issues = Counter(issue["title"] for issue in github.issues)
        nights = Counter(each.night for each in _filed(watch))
        return StormResult(issues, nights, storm.kills, storm.faults, len(github.too_soon))


def _filed(watch):
    return [each for each in watch.rows(Parcel) if each.kind == "finding"]
