"""A running service keeps its destinations and the record in agreement."""

import random

from ops_bus.events.findings import FindingDecided, FindingRaised
from ops_bus.subjects import Role, Sender
from ops_console.publishing import Publisher
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.rows import Bookmark, Delivery
from tests.support.filing_storm import Storm
from tests.support.github import GitHub
from tests.support.processes import eventually
from tests.support.tracker import id_of
from tests.support.watch import QUICK, watching
from tests.support.web import Inbox

SETTINGS = 'check_every = "0.3s"\nretry_after = "0.3s"\n[findings]\nfile_when = "at-once"\n'


def see(watch, severity):
    with Publisher(watch.home, Sender(Role.AGENT, "scout")) as publisher:
        publisher.write([FindingRaised(title=f"The cart is {severity}", key="cart", severity=severity)])


def resolve(watch):
    with Publisher(watch.home) as publisher:
        publisher.write([FindingDecided(finding=id_of("cart"), decision="resolve")])


def is_settled(watch, state, update):
    delivery = watch.get(Delivery, f"{id_of('cart')}.1/github")
    return delivery and (delivery.state, delivery.update) == (state, update)


def test_a_finding_turns_worse_is_resolved_and_is_reopened_on_github(tmp_path):
    with GitHub() as github, Inbox() as inbox:
        with watching(tmp_path, f'{QUICK}{github.toml()}webhook = "{inbox.url}"\n{SETTINGS}') as watch:
            see(watch, "low")
            eventually(lambda: is_settled(watch, "tracked", 0) and inbox.accepted)
            see(watch, "high")
            eventually(lambda: is_settled(watch, "tracked", 1) and len(inbox.accepted) == 2)
            resolve(watch)
            eventually(lambda: is_settled(watch, "delivered", 1))
            assert github.states() == ["completed"]
            github.reopen(github.issues[0])
            eventually(lambda: watch.get(Finding, id_of("cart")).state == "filed")
            assert watch.get(Bookmark, "github").until > 0
        posts = [
            (each.json["delivery_key"], each.json["update"], each.json["severity"]) for each in inbox.accepted
        ]
        assert posts == [(f"{id_of('cart')}.1", 0, "low"), (f"{id_of('cart')}.1", 1, "high")]


def test_no_write_is_repeated_though_the_service_dies_at_each(tmp_path):
    with GitHub() as github, watching(tmp_path, QUICK + github.toml() + SETTINGS) as watch:
        see(watch, "low")
        eventually(lambda: is_settled(watch, "tracked", 0))
        storm = Storm(watch, random.Random(0), kill_chance=1)
        github.fault = lambda request: None if request.method == "GET" else storm.kill() or "answer_lost"
        see(watch, "high")
        storm.revive_until(lambda: is_settled(watch, "tracked", 1))
        resolve(watch)
        storm.revive_until(lambda: is_settled(watch, "delivered", 1))
        assert [each.method for each in github.writes()] == ["POST", "PATCH", "POST", "PATCH"]
        assert (github.states(), watch.get(Finding, id_of("cart")).state) == (["completed"], "resolved")


def test_an_issue_that_the_list_lacks_is_filed_once_across_a_crash_and_followed_through_a_transfer(tmp_path):
    settings = SETTINGS.replace('retry_after = "0.3s"', 'retry_after = "0.05s"')
    with GitHub() as github, watching(tmp_path, QUICK + github.toml() + settings) as watch:
        storm = Storm(watch, random.Random(0), kill_chance=1)
        github.fault = lambda request: None if request.method == "GET" else storm.kill() or "answer_lost"
        github.unlisted = range(100)
        see(watch, "low")
        storm.revive_until(lambda: len(github.issues) > 1 or is_settled(watch, "tracked", 1))
        (issue,) = github.issues
        github.transfer(issue)
        github.close(issue)
        eventually(lambda: watch.get(Finding, id_of("cart")).state == "resolved")
