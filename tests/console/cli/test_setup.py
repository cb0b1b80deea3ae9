"""The config file and the shipped files."""

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from ops_bus.config.file import read_config
from ops_bus.config.schema import Config
from ops_bus.events.runs import LegEnded, LegStarted
from ops_console.health import Health
from ops_console.metrics import RecordCollector
from tests.support.paths import CONFIG
from tests.support.prometheus import promtool
from tests.support.timeline import Timeline
from tests.support.watch import Watch


@pytest.fixture
def off(home):
    watch = Watch(home.folder)
    home.config.unlink()
    return watch


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[findings]\ncapp = 3", "findings.capp: no such setting; the nearest is findings.cap"),
        ("[Night]", "Night: no such setting; the nearest is night"),
        ("[findings]\ncap = -1", "findings.cap: Expected `int` >= 0"),
        ('[legs]\nheartbeat = "soon"', "legs.heartbeat: 'soon' is not a duration"),
        ("[legs]\nlost_after = 5", "legs: lost_after must be at least twice heartbeat"),
        ('[night]\nends_at = "25:00"', "night: '25:00' is not a time of day"),
        ('[night]\ntimezone = "Berlin"', "night: timezone 'Berlin' is unknown"),
        ('[agents.ok]\n[agents.scout]\ngrace = "x"', "agents.scout.grace: 'x' is not a duration"),
        ("[findings\n", "(at line 1, column 10)"),
    ],
)
def test_a_bad_setting_is_refused_with_its_file_and_key(off, text, named):
    off.home.config.write_text(text)
    message = off.cli("config", "check", status=2).stderr
    assert str(off.home.config) in message
    assert named in message


@pytest.mark.parametrize(("lost_after", "is_warned"), [(30, True), (45, False)])
def test_a_deadline_that_an_outage_could_use_up_is_valid_with_a_warning(off, lost_after, is_warned):
    off.home.config.write_text(f"[legs]\nlost_after = {lost_after}")
    assert ("three heartbeats" in off.cli("config", "check").stderr) == is_warned


def test_init_writes_the_defaults_and_never_overwrites(off):
    off.cli("config", "init")
    assert read_config(off.home.config) == Config()
    assert "exists already" in off.cli("config", "init", status=1).stderr


@pytest.mark.parametrize("table", ["review", "agents.site"])
def test_a_table_that_is_added_again_is_refused_with_advice(off, table):
    off.cli("config", "init")
    off.home.config.write_text(f"{off.home.config.read_text()}[agents.site]\n[{table}]\n")
    said = off.cli("config", "check", status=2).stderr
    assert f"[{table}] appears a second time (at line " in said and "into the existing table" in said


def test_the_alert_rules_pass_their_unit_tests():
    assert "SUCCESS" in promtool("test", "rules", CONFIG / "prometheus" / "alerts_test.yml")


def test_shipped_files_can_be_printed_and_copied(off, tmp_path):
    assert "job_name: ops-console" in off.cli("config", "files", "prometheus/prometheus.yml").stdout
    off.cli("config", "files", "--to", tmp_path / "out")
    assert (tmp_path / "out" / "compose.yml").exists()


def test_ten_thousand_short_runs_add_no_series(home):
    night, registry = Timeline(path=home.database), CollectorRegistry()
    registry.register(RecordCollector(home, Health(home)))

    def series():
        night.commit()
        return [line.split()[0] for line in generate_latest(registry).decode().splitlines() if line[0] != "#"]

    before = series()
    for number in range(10_000):
        outcome = "done" if number % 1000 else "failed"
        night.agent(
            f"agent-{number % 300}", LegStarted(run=str(number)), LegEnded(run=str(number), outcome=outcome)
        )
    assert series() == before
