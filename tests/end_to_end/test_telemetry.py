"""Both receivers beside a real service and bus."""

import json
import signal
import socket
import time

import httpx
import psutil
import pytest

from ops_console.rules.runs.rows import Run
from tests.support.processes import eventually, is_gone
from tests.support.telemetry import Trace, export, exporter
from tests.support.watch import COMMAND, QUICK, watching
from tests.support.web import Inbox

CONFIG = QUICK + '[otlp]\nlisten = "127.0.0.1:0"\n'
OPEN_LEG = "import ops_agents; leg = ops_agents.leg('{}').__enter__()"
CLOSE_LEG = "leg.__exit__(None, None, None)"


def post(watch, body):
    httpx.post(f"{watch.json('status')['otlp_url']}/v1/traces", json=body, trust_env=False).raise_for_status()


def waiting_for(file):
    return f"while not Path({str(file)!r}).exists(): time.sleep(0.01)"


def runs_of(watch, agent):
    return watch.rows(Run, parent=agent)


def ended(watch, agent):
    eventually(lambda: [run for run in runs_of(watch, agent) if not run.is_open])
    (run,) = runs_of(watch, agent)
    return run


def test_a_run_is_followed_and_says_that_it_cannot_be_stopped(watch):
    trace = Trace()
    post(watch, export(*trace.fetch("/"), trace.span({"db.system": "sqlite"}), agent="followed"))
    (run,) = eventually(lambda: runs_of(watch, "followed"))
    assert "undelivered: telemetry offers no way back" in watch.cli("runs", "stop", run.id).stdout
    post(watch, export(trace.chat(hidden=True), trace.root(), agent="followed"))
    assert ended(watch, "followed").state == "unknown"
    (said,) = [each for each in watch.json("doctor") if each["found"].startswith("followed has sent")]
    assert "2 model calls, 1 tool span, 1 other span, dropped" in said["found"]
    assert said["remedy"] == "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only"


@pytest.mark.parametrize("option", [["--otlp"], []])
def test_a_wrapped_command_that_sends_to_the_standing_receiver_is_one_run(
    watch, tmp_path, monkeypatch, option
):
    trace, agent = Trace(), f"wrapped{len(option)}"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", watch.json("status")["otlp_url"])
    command = exporter(tmp_path, export(*trace.fetch("/"), trace.chat(""), trace.root(), agent=agent))
    assert watch.spawn("run", "--agent", agent, *option, "--", *command).wait() == 0
    run = ended(watch, agent)
    assert (run.state, run.via, run.turns) == ("silent_stop", "command", 2)


@pytest.mark.parametrize("has_usage", [True, False])
def test_a_call_that_a_leg_reports_too_counts_once(watch, tmp_path, has_usage):
    trace, agent = Trace(bare=True), f"adapted-{has_usage}"
    message, usage = (
        {"role": "assistant", "content": "It works."},
        {"prompt_tokens": 1000, "completion_tokens": 20},
    )
    reply = (
        {"id": "chatcmpl-0", "choices": [{"message": message}], "usage": usage} if has_usage else "It works."
    )
    steps = (
        OPEN_LEG.format(agent),
        export(trace.chat("It works.")),
        f"leg.turn({json.dumps(reply)})",
        CLOSE_LEG,
    )
    assert watch.spawn("run", "--agent", agent, "--otlp", "--", *exporter(tmp_path, *steps)).wait() == 0
    eventually(lambda: ended(watch, agent).tokens.input)
    run = ended(watch, agent)
    assert (run.state, run.turns, run.tokens.input) == ("done", 1, 1000)


@pytest.mark.parametrize(
    ("inside", "answer", "is_later", "state"),
    [
        ("leg.tool('fetch', {'url': '/'}, '200 OK')", "It works.", False, "done"),
        ("leg.finding('The cart is slow')", "", False, "silent_stop"),
        ("leg.done()", "", False, "done"),
        ("leg.done()", "", True, "silent_stop"),
    ],
)
def test_a_leg_answers_only_for_what_it_has_seen(watch, tmp_path, inside, answer, is_later, state):
    trace, agent = Trace(at=time.time() + (600 if is_later else -600)), tmp_path.name[-40:]
    spans = export(*trace.fetch("/"), trace.chat(answer), trace.root())
    steps = OPEN_LEG.format(agent), spans, inside, CLOSE_LEG
    assert watch.spawn("run", "--agent", agent, "--otlp", "--", *exporter(tmp_path, *steps)).wait() == 0
    run = ended(watch, agent)
    assert (run.state, run.turns, run.tool_calls) == (state, 2, 1)


@pytest.mark.parametrize("fate", ["SIGKILL", "SIGSTOP"])
def test_with_its_wrapper_gone_the_command_is_answered_and_the_users_endpoint_served(
    watch, tmp_path, monkeypatch, fate
):
    trace, go_on = Trace(), tmp_path / "go-on"
    steps = (
        export(*trace.fetch("/")),
        waiting_for(go_on),
        export(trace.chat("It works.")),
        export(trace.root()),
    )
    with Inbox() as theirs:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", theirs.url)
        with watch.spawn("run", "--agent", fate, "--otlp", "--", *exporter(tmp_path, *steps)) as wrapper:
            eventually(lambda: [run for run in runs_of(watch, fate) if run.turns])
            helpers = psutil.Process(wrapper.pid).children(recursive=True)
            wrapper.send_signal(signal.Signals[fate])
            go_on.touch()
            eventually(lambda: len(theirs.accepted) == 3)
            wrapper.send_signal(signal.SIGCONT)
    eventually(lambda: all(is_gone(each.pid) for each in helpers))
    if fate == "SIGSTOP":
        assert eventually(lambda: runs_of(watch, fate)[0].state == "done")


@pytest.mark.parametrize("order", [list, reversed])
def test_a_call_that_is_emitted_too_counts_once(watch, tmp_path, order):
    trace, agent = Trace(), f"emitted-{order.__name__}"
    ids = [{"gen_ai.response.id": f"chatcmpl-{number}"} for number in range(2)]
    spans = export(
        trace.chat(calls=["/"], more=ids[0]), trace.tool("/"), trace.chat("", more=ids[1]), trace.root()
    )
    usages = [
        {"tokens": {"input": 1000, "output": 20}, "message": each["gen_ai.response.id"]} for each in ids
    ]
    events = [
        {"type": "turn", "turn": {"kind": "tools", "tools": [{"name": "fetch"}], "usage": usages[0]}},
        {"type": "tool", "call": {"name": "fetch", "result": "200 OK"}},
        {"type": "turn", "turn": {"kind": "empty", "usage": usages[1]}},
    ]
    lines = "\n".join(map(json.dumps, events)).encode()
    emit = f"import subprocess; subprocess.run({[*COMMAND, 'emit']!r}, input={lines!r}, check=True)"
    assert (
        watch.spawn(
            "run", "--agent", agent, "--otlp", "--", *exporter(tmp_path, *order([spans, emit]))
        ).wait()
        == 0
    )
    run = ended(watch, agent)
    assert (run.state, run.turns, run.tool_calls, run.tokens.input) == ("silent_stop", 2, 1, 2000)


def test_a_process_that_outlives_the_run_still_reaches_the_users_endpoint(watch, tmp_path, monkeypatch):
    go_on = tmp_path / "go-on"
    daemon = exporter(tmp_path, waiting_for(go_on), export(Trace().chat("It works.")))
    start = f"import subprocess; subprocess.Popen({daemon!r}, start_new_session=True)"
    with Inbox() as theirs:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", theirs.url)
        assert watch.spawn("run", "--agent", "parent", "--otlp", "--", *exporter(tmp_path, start)).wait() == 0
        go_on.touch()
        assert eventually(lambda: theirs.accepted)


def test_a_job_reads_its_telemetry(watch, tmp_path):
    trace = Trace()
    command = exporter(tmp_path, export(trace.chat(""), trace.root()))
    watch.configure(f"{CONFIG}[agents.nightly]\ncommand = {json.dumps(command)}\notlp = true\n")
    watch.cli("config", "apply")
    watch.cli("agents", "start", "nightly")
    assert ended(watch, "nightly").state == "silent_stop"


def test_what_was_acknowledged_survives_a_kill_and_the_address_stays(watch):
    trace, before = Trace(), watch.json("status")
    post(watch, body := export(*trace.fetch("/"), trace.chat(""), trace.root(), agent="killed"))
    psutil.Process(before["service_pid"]).kill()
    eventually(lambda: watch.json("status", status=None)["service_pid"] is None)
    assert watch.json("status", status=1)["otlp_url"] is None
    watch.up()
    post(watch, body)
    run = ended(watch, "killed")
    assert (run.state, run.turns, watch.json("status")["otlp_url"]) == ("silent_stop", 2, before["otlp_url"])


def test_a_receiver_that_cannot_listen_needs_the_operator(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = f'{QUICK}[otlp]\nlisten = "127.0.0.1:{taken.getsockname()[1]}"\n'
        with watching(tmp_path, config) as watch:
            assert "the OTLP receiver cannot listen" in watch.cli("report", status=1).stdout
            watch.configure(QUICK)
            watch.cli("config", "apply")
            eventually(lambda: watch.cli("report", status=None).exit_code == 0)
