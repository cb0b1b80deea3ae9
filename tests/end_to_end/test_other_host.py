"""A service, and a second host with confined credentials, on the shipped cluster."""

import pytest

from ops_console.rules.jobs.rows import Start
from ops_console.rules.schedules.sensors import SensorRun
from tests.support.processes import eventually
from tests.support.watch import Watch, watching

POLICY = '[legs]\nheartbeat = "2s"\nlost_after = "60s"\n[sensors.writer]\n[sensors.stranger]\n'
JOB = "[agents.barred]\nevery = 1\n"
FINDS = """command = ["echo", '{"type": "finding", "title": "The disk is full"}']\n"""


@pytest.fixture(scope="module")
def service(cluster):
    with watching(cluster.folder / "service", cluster.toml() + POLICY + JOB) as watch:
        yield watch


@pytest.fixture(scope="module")
def host(cluster, service):
    tables = f"[sensors.writer]\n{FINDS}[sensors.stranger]\n{FINDS}{JOB}{FINDS}"
    watch = Watch(cluster.folder / "web-1", cluster.toml("web-1") + tables)
    with (watch.home.folder / "log").open("w") as log:
        sidecar = watch.spawn("sidecar", stderr=log)
    yield watch
    sidecar.terminate()
    sidecar.wait()


def first_result(service, sensor):
    return eventually(lambda: service.rows(SensorRun, parent=sensor, state=("ok", "failed")))[0]


def test_a_sensor_fails_unless_the_host_may_speak_in_its_name(service, host):
    assert first_result(service, "writer").state == "ok"
    assert "may not publish as the agent stranger" in first_result(service, "stranger").reason
    assert [each["agent"] for each in service.json("findings", "list")] == ["writer"]


def test_a_host_leaves_a_job_to_others_unless_it_may_speak_in_its_name(service, host):
    eventually(lambda: "barred does not start here" in (host.home.folder / "log").read_text())
    assert service.rows(Start) == []


def test_a_sidecar_says_which_of_its_settings_disagree_with_the_policy(host):
    log = host.home.folder / "log"
    eventually(lambda: "legs.heartbeat is 15.0 on this host and 2.0 in the policy" in log.read_text())
    assert log.read_text().count("in the policy") == 1


def test_a_home_with_no_record_does_not_replace_the_policy_of_the_bus(cluster, service, tmp_path):
    assert "every host on the bus" in Watch(tmp_path, cluster.toml()).cli("config", "apply", status=1).stderr
    assert service.json("status")["edits_not_in_force"] == []


def test_a_write_that_the_credentials_do_not_allow_says_so(cluster, service, tmp_path):
    said = Watch(tmp_path, cluster.toml("web-1")).cli("tasks", "add", "Mend it").stderr
    assert 'permissions violation for publish to "ops.log.operator.' in said


def test_the_doctor_asks_no_service_of_a_host_that_only_runs_agents(host):
    verdicts = {each["check"]: each["verdict"] for each in host.json("doctor")}
    assert (verdicts["bus"], verdicts["service"]) == ("ok", "warning")
