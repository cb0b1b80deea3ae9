"""Each break in the path from agent to scrape is named, with its remedy."""

import os
from urllib.parse import urlsplit

import pytest
from prometheus_client import CollectorRegistry, start_http_server

from ops_agents.clis.registry import CLIS
from ops_bus.events.runs import LegStarted
from ops_console.doctor import examine
from ops_console.health import find_service
from tests.support.processes import eventually
from tests.support.prometheus import scraping
from tests.support.recordings import STORES, Recorded
from tests.support.sessions import Cli
from tests.support.timeline import Timeline
from tests.support.watch import Watch, watching


def checks(home, prometheus=None):
    return {each.check: each for each in examine(home, prometheus)}


def test_a_bad_setting_is_named(home):
    home.config.write_text("[findings]\ncapp = 3")
    config = checks(home)["config"]
    assert config.verdict == "failed"
    assert "findings.capp" in config.found


@pytest.mark.parametrize(
    ("table", "verdict", "found"),
    [
        ('command = "true"\ncheck = "cd x && make"', "ok", "true can start in"),
        ('command = "no-such-program"', "failed", "no-such-program is not found"),
        ('command = "true"\ncheck = ["no-such-check"]', "failed", "no-such-check is not found"),
        ('command = "true"\ncwd = "gone"', "failed", "is not a folder"),
        ('command = "true"\ncredentials = ["NO_SUCH_KEY"]', "failed", "NO_SUCH_KEY is not set"),
    ],
)
def test_each_job_is_checked(home, table, verdict, found):
    home.config.write_text(f"[agents.watched]\n[agents.fixer]\n{table}")
    results = checks(home)
    assert results["job fixer"].verdict == verdict and found in results["job fixer"].found
    assert "job watched" not in results


def test_a_key_that_only_this_shell_has_is_no_use_to_a_job(tmp_path, monkeypatch):
    with watching(tmp_path, '[agents.fixer]\ncommand = "true"\ncredentials = ["LATE_KEY"]') as watch:
        monkeypatch.setenv("LATE_KEY", "exported after the service began")
        assert checks(watch.home)["job fixer"].verdict == "failed"


def test_a_damaged_record_fails_and_the_other_checks_go_on(home):
    home.database.write_text("not a database" * 100)
    found = checks(home)
    assert found["record"].verdict == "failed"
    assert "ops-console up" in found["service"].remedy


def test_a_home_that_no_agent_reports_to_gets_a_warning(home):
    assert "OPS_CONSOLE_HOME" in checks(home)["agents"].remedy
    timeline = Timeline(path=home.database)
    timeline.agent("scout", LegStarted(run="r1"))
    timeline.commit()
    agents = checks(home)["agents"]
    assert agents.verdict == "ok"
    assert "scout" in agents.found


def test_a_server_that_is_not_prometheus_is_told_apart(home):
    server, _ = start_http_server(0, "127.0.0.1", CollectorRegistry())
    with server:
        result = checks(home, f"127.0.0.1:{server.server_port}")["prometheus"]
        server.shutdown()
    assert "does not answer as Prometheus does" in result.found


def test_a_target_that_prometheus_cannot_reach_is_named(home, tmp_path):
    with watching(home.folder) as watch:
        metrics_url = find_service(home).metrics_url
        with scraping(metrics_url, tmp_path) as prometheus:
            watch.down()
            eventually(lambda: not prometheus.values("ops_events_total"))
            result = checks(home, prometheus.url)["prometheus"]
    assert result.found == f"it cannot scrape {urlsplit(metrics_url).netloc}"


@pytest.mark.parametrize("cli", STORES)
@pytest.mark.parametrize(("fires", "verdict"), [(True, "ok"), (False, "failed")])
def test_hooks_that_are_installed_but_do_not_fire_are_named(home, tmp_path, monkeypatch, cli, fires, verdict):
    monkeypatch.setenv("HOME", str(tmp_path))
    Watch(home.folder).cli("attach", cli)
    assert "no session has begun" in checks(home)[cli].found
    os.utime(CLIS[cli].settings_file(os.environ), (0, 0))  # So it was attached before the recording.
    recorded = Recorded(cli, "healthy")
    recorded.copy_transcripts(tmp_path / STORES[cli])
    if fires:
        Cli(home, cli, recorded.session).begin()
    result = checks(home)[cli]
    assert (result.verdict, recorded.session in result.found) == (verdict, not fires)
