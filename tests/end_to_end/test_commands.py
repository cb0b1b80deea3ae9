"""The command line against a real service."""

from subprocess import PIPE

import httpx

import ops_agents
from ops_console.health import find_service
from ops_console.rules.runs.rows import Run
from tests.support.processes import eventually
from tests.support.prometheus import scraping
from tests.support.watch import Watch

NASTY = "[/bold] \x1b[2J\x1b]0;owned\x07 \x9b31m 漢字 \u202e" + "x" * 5000


def test_a_finding_is_challenged_defended_pressed_and_ruled_on(watch):
    finding = watch.json("findings", "add", "Cache is cold", "--agent", "speed", "--severity", "HIGH")
    challenge = watch.json("challenges", "add", finding["id"][:7], "Sure?", "--agent", "infra")["id"]
    assert watch.json("findings", "show", finding["id"])["state"] == "held"
    assert (
        "only speed"
        in watch.cli("challenges", "answer", challenge, "--agent", "infra", "--concede", status=1).stderr
    )
    assert (
        watch.json("challenges", "answer", challenge, "--agent", "speed", "--defend", "Yes.")["state"]
        == "answered"
    )
    assert watch.json("challenges", "press", challenge, "How?")["state"] == "open"
    assert watch.json("challenges", "rule", challenge, "--for", "author")["state"] == "overruled"
    assert len(watch.json("challenges", "show", challenge)["thread"]) == 4
    assert watch.json("findings", "dismiss", finding["id"])["state"] == "dismissed"


def test_a_nudge_and_a_stop_reach_a_live_leg(watch):
    with ops_agents.leg("writer") as leg:
        eventually(lambda: watch.get(Run, leg.run_id))
        assert watch.json("runs", "nudge", leg.run_id, "Hurry.")["state"] == "sent"
        assert eventually(lambda: leg.turn("", tools=["read"]).message) == "Hurry."
        watch.cli("runs", "stop", leg.run_id)
        eventually(lambda: leg.turn("", tools=["read"]).action == "stop")
    eventually(lambda: watch.get(Run, leg.run_id).state == "stopped")
    assert [each["state"] for each in watch.json("runs", "show", leg.run_id)["messages"]][:2] == [
        "received"
    ] * 2


def test_agents_text_stays_text(watch):
    finding = watch.json(
        "findings", "add", NASTY, "--agent", "scout", "--evidence", NASTY, "--scope", NASTY[:50]
    )
    challenge = watch.json("challenges", "add", finding["id"], NASTY, "--agent", "infra")
    watch.cli("claims", "add", NASTY, NASTY, "--agent", "scout", "--method", NASTY, "--counts", NASTY)
    assert finding["title"] == "[/bold]   漢字" + NASTY.partition("漢字")[2]  # Without its escape codes.
    for args in (
        ["findings", "list"],
        ["findings", "list", "--json"],
        ["findings", "show", finding["id"]],
        ["challenges", "list"],
        ["challenges", "show", challenge["id"]],
        ["claims"],
    ):
        printed = watch.cli(*args).stdout
        assert "[/bold]" in printed
        assert not set(printed) & set("\x1b\x07\x9b\u202e")


def test_a_wrapped_command_shows_in_a_real_prometheus_and_doctor_follows_the_whole_path(watch, tmp_path):
    with scraping(find_service(watch.home).metrics_url, tmp_path) as prometheus:
        with watch.spawn("run", "--agent", "backup", "--budget", "1h", "--", "cat", stdin=PIPE):
            eventually(lambda: prometheus.values('ops_budget_used_ratio{agent="backup"}'))
            assert prometheus.values('ops_runs{state="running"}') == [1]
        results = watch.json("doctor", "--prometheus", prometheus.url)
    assert {"bus", "path", "metrics", "prometheus"} <= {
        each["check"] for each in results if each["verdict"] == "ok"
    }


def test_an_edit_is_flagged_until_it_is_applied(watch):
    watch.home.config.write_text(watch.home.config.read_text() + "[replies]\nmax_nudges = 2\n[agents.new]\n")
    assert watch.json("status")["edits_not_in_force"] == ["agents.new: added", "replies.max_nudges: 5 -> 2"]
    watch.cli("config", "apply")
    assert watch.json("status")["edits_not_in_force"] == []


def test_a_write_is_queued_while_the_watch_is_off_and_counters_survive_the_restart(tmp_path):
    watch = Watch(tmp_path / "home")
    try:
        watch.cli("up")
        watch.cli("findings", "add", "One", "--agent", "scout")
        watch.cli("down")
        assert watch.json("findings", "add", "Two", "--agent", "scout")["state"] == "queued"
        assert [each["title"] for each in watch.json("findings", "list")] == ["One"]
        assert watch.json("status", status=1)["service_pid"] is None
        remedies = {each["check"]: each["remedy"] for each in watch.json("doctor", status=1)}
        assert "ops-console up" in remedies["service"]
        url = watch.json("up")["metrics_url"]
        eventually(lambda: "ops_sightings_total 2.0" in httpx.get(url, trust_env=False).text)
    finally:
        watch.down()
