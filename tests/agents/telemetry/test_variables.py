import pytest

from ops_agents.telemetry.variables import Destination, destinations_in, exporter_variables, uses_grpc

OURS, THEIRS = "http://127.0.0.1:1/private", "https://traces.example"
ENDPOINT, TIMEOUT = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TIMEOUT"


def added(environ=None, argv=("python", "agent.py")):
    return exporter_variables(environ or {}, OURS, "checker", argv)


def test_what_the_user_has_set_stays_but_for_the_endpoints():
    theirs = dict.fromkeys(added(), "theirs") | {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{THEIRS}/logs"}
    assert added(theirs) == {ENDPOINT: OURS, "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{OURS}/v1/logs"}


def test_another_endpoint_keeps_its_metrics_and_its_name_for_the_service():
    assert {"OTEL_SERVICE_NAME", "OTEL_METRICS_EXPORTER"} == added().keys() - added({ENDPOINT: THEIRS}).keys()


def test_content_is_never_turned_on():
    assert [name for name in added() if "CONTENT" in name] == []


def test_a_signals_own_endpoint_is_taken_as_it_is():
    environ = {ENDPOINT: f"{THEIRS}/", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{THEIRS}/in"}
    found = destinations_in(environ | {"OTEL_EXPORTER_OTLP_LOGS_CERTIFICATE": "ca.pem"})
    assert found == {
        "traces": Destination(f"{THEIRS}/in"),
        "logs": Destination(f"{THEIRS}/v1/logs", "ca.pem"),
        "metrics": Destination(f"{THEIRS}/v1/metrics"),
    }


@pytest.mark.parametrize(
    ("environ", "is_grpc"),
    [
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, True),
        ({ENDPOINT: "http://collector:4317"}, True),
        ({ENDPOINT: "http://collector:4317", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/json"}, False),
        ({ENDPOINT: "http://collector:4318"}, False),
    ],
)
def test_grpc_is_known_by_its_name_or_its_port(environ, is_grpc):
    assert uses_grpc(environ, "traces") is is_grpc


def test_a_signal_that_goes_by_grpc_goes_on_doing_so():
    variables = added({ENDPOINT: THEIRS, "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL": "grpc"})
    assert variables["OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"] == THEIRS


@pytest.mark.parametrize(
    ("command", "number"),
    [
        ("opentelemetry-instrument agent", 0.75),
        ("uv run agent", 0.75),
        ("node python-docs.mjs", 900),
        ("java -jar a.jar", 0),
    ],
)
def test_the_timeout_is_in_the_unit_of_the_commands_language(command, number):
    assert float(added(argv=command.split()).get(TIMEOUT, 0)) == number


def test_a_script_shows_its_language(tmp_path):
    (script := tmp_path / "night").write_text("#!/bin/sh\nexec npx tsx agent.ts\n")
    assert added(argv=[str(script)])[TIMEOUT] == "900"


def test_a_proxy_is_kept_from_loopback():
    assert added({"HTTP_PROXY": "http://proxy.example", "no_proxy": ".lan"})["no_proxy"] == ".lan,127.0.0.1"
