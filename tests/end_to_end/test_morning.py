"""A real service reaches real local servers."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import LegEnded, LegStarted, ToolUsed
from ops_bus.ids import finding_id
from ops_bus.subjects import Role, Sender
from ops_console.publishing import Publisher
from ops_console.rules.findings.rows import Finding
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.rules.notify.rows import Delivery, Destination, Parcel, Topic
from ops_console.rules.watch.nights import Night
from tests.support.filing_storm import file_through_storm
from tests.support.github import GitHub
from tests.support.paths import PROGRAMS
from tests.support.processes import eventually
from tests.support.timeline import incidents
from tests.support.turns import measure_call
from tests.support.watch import QUICK, Watch, watching
from tests.support.web import Inbox

CHAINED_AGENT = PROGRAMS / "chained_agent.py"
CONFIG = """
webhook = "{url}/hook"
command = "sh -c 'cat >> filed.jsonl'"
check_every = "0.3s"
retry_after = "0.3s"
[notify]
urls = ["json://{address}/notices"]
group_wait = "0.2s"
group_interval = "0.2s"
repeat_interval = "0.5s"
deadman_url = "{url}/ping"
deadman_every = "2s"
[findings]
cap = 10
[night]
timezone = "UTC"
ends_at = "{ends_at}"
"""


@pytest.fixture(scope="module")
def inbox():
    with Inbox() as server:
        yield server


@pytest.fixture(scope="module")
def github():
    with GitHub() as server:
        yield server


def config(github, inbox, ends_in):
    ends_at = f"{datetime.fromtimestamp(time.time() + ends_in, UTC):%H:%M:%S}"
    return QUICK + github.toml() + CONFIG.format(url=inbox.url, address=inbox.address, ends_at=ends_at)


@pytest.fixture(scope="module")
def watch(tmp_path_factory, github, inbox):
    with watching(tmp_path_factory.mktemp("morning"), config(github, inbox, 7200)) as running:
        yield running


def send(watch, agent, *events):
    with Publisher(watch.home, Sender(Role.AGENT, agent)) as publisher:
        assert publisher.write(events) == (True, [])


def file(watch, title):
    send(watch, "scout", FindingRaised(title=title, severity="critical"))
    return finding_id("", "", title)


def delivered(watch, finding):
    return len(watch.rows(Delivery, parent=finding, state=("delivered", "tracked"))) == 3


def notices(inbox, words):
    return [each.json for each in inbox.at("/notices") if words in each.json["title"]]


def test_a_finding_reaches_each_destination_once_though_an_answer_is_lost(watch, github, inbox):
    github.fail_next_writes("answer_lost")
    finding = file(watch, "Checkout is down")
    eventually(lambda: delivered(watch, finding))
    (issue,) = [each for each in github.issues if each["title"] == "Checkout is down"]
    commanded = map(json.loads, (watch.home.folder / "filed.jsonl").read_text().splitlines())
    for cases in (commanded, (each.json for each in inbox.at("/hook"))):
        assert [case["id"] for case in cases].count(finding) == 1
    github.close(issue, "not_planned")
    eventually(lambda: watch.get(Finding, finding).state == "dismissed")


def test_a_failing_destination_is_shown_and_gets_the_finding_when_it_is_back(watch, github):
    github.has_issues = False
    finding = file(watch, "Search is down")
    eventually(lambda: any(each.state == "open" for each in incidents(watch, "destination_failing")))
    filed = {each["id"]: each for each in watch.json("report", "--night", "tonight", status=1)["filed"]}
    assert "github is failing: HTTP 410" in filed[finding]["delivery"]
    github.has_issues = True
    eventually(lambda: delivered(watch, finding))
    assert watch.get(Destination, "github").state == "working"
    assert [each.key for each in incidents(watch, "destination_failing")].count("github") == 1


def test_a_detector_that_fires_144_times_makes_one_incident_and_at_most_three_notices(watch, inbox):
    def repeat(times):
        calls = (measure_call("read", {"path": "a.txt"}, "no such file") for _ in range(times))
        send(watch, "looper", *(ToolUsed(run="looping", call=call) for call in calls))

    for _ in range(25):
        repeat(6)
        time.sleep(0.1)  # Spreads them over many of the shortened intervals.
    send(watch, "looper", LegEnded(run="looping", outcome="done"))
    eventually(lambda: watch.get(Topic, "loop").due_at is None)
    sent = watch.rows(Parcel, parent="loop")
    eventually(lambda: len(notices(inbox, "loop (looper)")) == len(sent), seconds=120)
    assert 1 <= len(sent) <= 3
    assert len(incidents(watch, "loop")) == 1
    assert watch.get(LoopScores, "looping").sightings >= 144


def test_legs_killed_by_their_parents_one_deadline_yield_the_diagnosis(watch, inbox):
    def run_chain(_):
        command = [sys.executable, CHAINED_AGENT]
        with subprocess.Popen(
            command, env=watch.environment, stdout=subprocess.PIPE, start_new_session=True
        ) as first:
            try:
                assert first.stdout.readline() == b"1\n"
                deadline = time.monotonic() + 10
                assert first.stdout.readline() == b"2\n"
                time.sleep(max(deadline - time.monotonic(), 0))
            finally:
                os.killpg(first.pid, signal.SIGKILL)

    with ThreadPoolExecutor(5) as parents:
        list(parents.map(run_chain, range(5)))
    (diagnosis,) = eventually(lambda: incidents(watch, "diagnosis"))
    assert "runs died in leg 2" in diagnosis.reason
    assert "a successor inherits its parent's deadline" in diagnosis.reason
    assert eventually(lambda: notices(inbox, "diagnosis (chain)"), seconds=120)


def test_the_dead_man_address_is_pinged_again_and_again(watch, inbox):
    pings = len(inbox.at("/ping"))
    eventually(lambda: len(inbox.at("/ping")) > pings)


def test_the_report_is_sent_when_the_night_ends(watch, github, inbox):
    send(watch, "scout", LegStarted(run="last"), LegEnded(run="last", outcome="done"))
    while not watch.rows(Night, state="ended"):  # On a slow machine, the time may pass before it is applied.
        watch.configure(config(github, inbox, 2))
        watch.cli("config", "apply")
        time.sleep(2.5)
    (report,) = eventually(lambda: notices(inbox, "Night of"), seconds=120)
    assert "scout: 1 done" in report["message"] and "unfinished" not in report["title"]


def test_all_that_needs_the_operator_is_acknowledged_at_once(tmp_path):
    with watching(tmp_path) as own:
        send(own, "scout", *(LegEnded(run=run, outcome="failed") for run in "ab"))
        own.cli("report", status=1)
        own.cli("incidents", "ack", status=2)
        assert [each["state"] for each in own.json("incidents", "ack", "--all")] == ["acknowledged"] * 2
        assert own.json("report")["needs_you"] == own.json("incidents", "ack", "--all") == []


def test_notify_test_tries_each_address_and_gives_none_away(tmp_path):
    with Inbox() as inbox:
        watch = Watch(tmp_path, f'[notify]\nurls = ["json://{inbox.address}/", "nosuch://s3cret"]')
        result = watch.cli("notify", "test", "--json", status=1)
    assert [each["sent"] for each in json.loads(result.stdout)] == [True, False]
    assert '"Apprise does not understand' in result.stdout and "s3cret" not in result.output
    assert [request.json["title"] for request in inbox.accepted] == ["ops-console: test"]


def test_findings_become_one_issue_each_though_the_service_is_killed_and_the_tracker_fails(tmp_path):
    outcome = file_through_storm(tmp_path, findings=6, cap=3, kill_chance=0.3, seed=1)
    assert outcome.issues_by_title == {f"Fault {number}": 1 for number in range(6)}
    assert list(outcome.filed_by_night.values()) == [3, 3]
    assert outcome.kills and not outcome.too_soon
