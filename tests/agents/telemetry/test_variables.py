import pytest

from ops_agents.telemetry.gateway.variables import Destination, Exporter

OURS, THEIRS = "http://127.0.0.1:1/private", "https://traces.example"
ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"


def added(environ=None):
    return Exporter(environ or {}, ()).variables(OURS, "checker")


def test_what_the_user_has_set_stays_but_for_the_endpoints():
    theirs = dict.fromkeys(added(), "theirs") | {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{THEIRS}/logs"}
    assert added(theirs) == {ENDPOINT: OURS, "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{OURS}/v1/logs"}


def test_another_endpoint_keeps_its_name_for_the_service():
    assert added().keys() - added({ENDPOINT: THEIRS}).keys() == {"OTEL_SERVICE_NAME"}


def test_nothing_is_set_that_would_show_text_to_another_exporter_or_cut_it_short():
    assert [name for name in added() if "CONTENT" in name or "TIMEOUT" in name] == []


def test_a_signals_own_endpoint_is_taken_as_it_is():
    environ = {ENDPOINT: f"{THEIRS}/", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{THEIRS}/in"}
    assert Exporter(environ | {"OTEL_EXPORTER_OTLP_LOGS_CERTIFICATE": "ca.pem"}, ()).destinations == {
        "traces": Destination(f"{THEIRS}/in"),
        "logs": Destination(f"{THEIRS}/v1/logs", "ca.pem"),
        "metrics": Destination(f"{THEIRS}/v1/metrics"),
    }


@pytest.mark.parametrize(
    "command", ["node --env-file=.env agent.mjs", "uv run --env-file .env agent.py", "node agent.mjs"]
)
def test_an_endpoint_in_a_file_is_used_only_if_the_command_loads_that(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text(f'# {ENDPOINT}=old\r\nexport {ENDPOINT} = "{THEIRS}"  # Ours.\r\n')
    exporter, is_loaded = Exporter({}, command.split()), "--env-file" in command
    assert (exporter.sends_to(THEIRS), exporter.may_miss_an_endpoint) == (is_loaded, not is_loaded)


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
    assert Exporter(environ, ()).uses_grpc("traces") is is_grpc


def test_a_signal_that_goes_by_grpc_goes_on_doing_so():
    variables = added({ENDPOINT: THEIRS, "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL": "grpc"})
    assert variables["OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"] == THEIRS


@pytest.mark.parametrize(
    ("sampler", "share", "samples"),
    [
        ("always_on", "", False),
        ("always_off", "", True),
        ("traceidratio", "1.0", False),
        ("traceidratio", "0.1", True),
    ],
)
def test_a_sampler_that_leaves_calls_out_is_noticed(sampler, share, samples):
    assert Exporter({"OTEL_TRACES_SAMPLER": sampler, "OTEL_TRACES_SAMPLER_ARG": share}, ()).samples is samples


def test_a_proxy_is_kept_from_loopback():
    assert added({"HTTP_PROXY": "http://proxy.example", "no_proxy": ".lan"})["no_proxy"] == ".lan,127.0.0.1"
