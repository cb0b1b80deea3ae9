"""One playing of the demo, with a real Prometheus looking on."""

import json
import math
from collections import Counter
from types import SimpleNamespace

import click
import httpx
import pytest

from ops_console.cli.commands.console import _print_outcome
from ops_console.demo import open_sandbox
from ops_console.health import find_service
from ops_console.queries.needs import needs_you
from ops_console.queries.output import kept_text
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task
from ops_console.store.record import Record
from tests.support.paths import CONFIG
from tests.support.processes import eventually
from tests.support.prometheus import promtool, scraping

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with open_sandbox() as sandbox:
        metrics_url = find_service(sandbox.home).metrics_url
        with scraping(metrics_url, tmp_path_factory.mktemp("prometheus")) as prometheus:
            sandbox.play(pace=0.1)
            with Record.at(sandbox.home.database) as record:
                yield SimpleNamespace(
                    sandbox=sandbox, record=record, prometheus=prometheus, metrics_url=metrics_url
                )


def test_each_agent_meets_its_fate(demo):
    runs = {run.agent: (run.state, run.legs, run.nudges) for run in demo.record.rows(Run)}
    assert runs["site-check"] == ("done", 3, 0)
    assert runs["writer"] == ("done", 1, 1)
    assert runs["scout"] == ("silent_stop", 1, 1)
    assert runs["crawler"] == ("lost", 1, 0)
    assert runs["sync"] == ("handoff_dropped", 2, 0)
    assert {"diagnosis", "loop"} <= {incident.kind for incident in demo.record.rows(Incident)}


def test_a_job_waits_out_a_limit_is_caught_by_its_check_and_needs_nobody(demo):
    (run,) = demo.record.rows(Run, parent="mender")
    assert (run.state, [each.trouble for each in run.setbacks]) == ("done", ["limit", "check"])
    assert run.is_job and run.verified_by
    assert not [each for each in demo.record.rows(Incident) if each.agent == "mender"]


def test_two_scripts_share_a_cause_and_a_third_works_again(demo):
    needs = {need.agent: need for need in needs_you(demo.record) if need.kind == "failed"}
    assert needs[""].text.startswith("KeyError: 'DEMO_SHOP_DATABASE' (")
    assert "2 failed in 2 agents" in needs[""].text
    assert needs["backup"].is_over and needs["backup"].text.startswith("FileNotFoundError")
    failed = next(demo.record.rows(Run, parent="backup", state="failed"))
    assert "Packing /home" in kept_text(demo.sandbox.home, demo.record, failed.id)


def test_the_slots_go_to_the_worst_problems(demo):
    filed = {each.key: each.severity for each in demo.record.rows(Finding, state="filed")}
    assert filed == {"checkout": "critical", "sign-up": "high", "cache": "high"}
    assert demo.sandbox.received["findings"] == 3


def test_twenty_findings_with_one_cause_are_one_group(demo):
    slow = [finding for finding in demo.record.rows(Finding) if finding.agent == "link-checker"]
    assert Counter(finding.state for finding in slow) == {"grouped": 19, "admitted": 1}
    assert len({finding.group for finding in slow}) == 1


def test_a_slight_finding_turns_critical_and_is_an_incident(demo):
    (checkout,) = [finding for finding in demo.record.rows(Finding) if finding.key == "checkout"]
    assert checkout.change_since(0) == "worse"
    alarms = [each for each in demo.record.open(Incident) if each.evidence.get("finding") == checkout.id]
    assert len(alarms) == 1


def test_two_agents_settle_a_challenge_between_them(demo):
    (settled,) = demo.record.rows(Challenge, state="dropped")
    posts = [(post.by, post.act) for post in settled.thread]
    assert posts == [("infra", "asks"), ("speed", "defends"), ("infra", "accepts")]


def test_silence_settles_no_challenge_and_passes_no_review(demo):
    assert sorted(challenge.state for challenge in demo.record.rows(Challenge)) == ["dropped", "unanswered"]
    assert sorted(review.state for review in demo.record.rows(Review)) == ["not_reviewed", "passed"]


def test_what_it_prints_names_the_group_the_worse_finding_and_the_settlement(demo, capsys):
    with click.Context(click.Command("demo")):
        _print_outcome(demo.sandbox)
    printed = capsys.readouterr().out
    assert "leads a group of 20" in printed
    assert "turned worse: it was low" in printed
    assert "infra and speed settled a challenge" in printed
    assert "mender: done after 3 tries: waited " in printed


def test_the_audit_closes_itself_through_its_checks(demo):
    tasks = [task for task in demo.record.rows(Task) if task.source == "audit"]
    assert [(task.state, "check fixed" in task.reason) for task in tasks] == [("done", True)] * 7


def test_promtool_finds_nothing_wrong_with_the_metrics(demo):
    assert promtool("check", "metrics", stdin=httpx.get(demo.metrics_url, trust_env=False).text) == ""


def test_every_query_of_the_dashboard_returns_data(demo):
    panels = json.loads((CONFIG / "grafana/dashboards/ops-console.json").read_text())["panels"]
    queries = [
        each["expr"].replace("$__rate_interval", "5m")
        for panel in panels
        for each in panel.get("targets", [])
    ]
    eventually(lambda: demo.prometheus.values("ops_findings_filed_total") == [3])
    assert len(queries) > 20
    for query in queries:  # On a busy machine a scrape may fail, which rightly empties the figures.
        eventually(lambda query=query: not all(map(math.isnan, demo.prometheus.values(query))))
