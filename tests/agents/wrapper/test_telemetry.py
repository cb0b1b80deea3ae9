"""`run --otlp` around a real process that posts its spans, with no service."""

import os
import threading

import pytest

from ops_agents.telemetry.batches import COUNTED
from ops_bus.events.runs import MessageReturned, TryFailed
from ops_console.rules.runs.rows import Run
from tests.support.commands import cli
from tests.support.processes import eventually
from tests.support.telemetry import Trace, export, exporter, pulse
from tests.support.timeline import Timeline
from tests.support.web import Inbox
from tests.support.wrapper import overheard, wrap

KILL = "os.kill(os.getpid(), 9)"


class Night:
    def __init__(self, folder, monkeypatch):
        self.folder, self.seen = folder, overheard(monkeypatch)
        monkeypatch.chdir(folder)

    def play(self, *steps, **terms):
        self.status = wrap(exporter(self.folder, *steps), agent="checker", otlp=True, **terms)
        timeline = Timeline()
        assert timeline.agent("checker", *self.seen.events) is None
        (run,) = timeline.rows(Run)
        return run


@pytest.fixture
def night(tmp_path, monkeypatch):
    return Night(tmp_path, monkeypatch)


def whole(answer, trace=None, **options):
    trace = trace or Trace()
    return export(*trace.fetch("/", **options), trace.chat(answer, **options), trace.root())


@pytest.mark.parametrize(("answer", "state"), [("It works.", "done"), ("", "silent_stop")])
def test_the_spans_are_the_runs_turns_and_decide_its_ending(night, answer, state):
    run = night.play(body := whole(answer), body)
    assert (run.state, run.turns, run.tool_calls, run.tokens.input, night.status) == (state, 2, 1, 2000, 0)


@pytest.mark.parametrize(("end", "cause"), [(KILL, "killed by signal 9"), ([0], "stops in mid-run")])
def test_a_command_that_ends_before_its_agent_has_failed(night, end, cause):
    run = night.play(export(*Trace().fetch("/")), end)
    assert (run.state, run.turns) == ("failed", 1)
    assert cause in run.cause


def test_a_crash_after_the_answer_is_still_a_failure(night):
    assert night.play(whole("It works."), [3]).state == "failed"


@pytest.mark.parametrize(
    ("second_task", "state"), [("Check the login.", "silent_stop"), ("Check the cart.", "done")]
)
def test_an_earlier_silent_stop_counts_unless_its_task_was_tried_again(night, second_task, state):
    first = whole("", earlier := Trace("Check the cart."))
    assert night.play(first, whole("It works.", Trace(second_task, at=earlier.now))).state == state


def test_two_agents_with_one_prompt_are_not_tries_of_each_other(night):
    one, other = Trace(at=1e9), Trace(at=1e9 + 60)
    spans = one.chat("", more={"gen_ai.system_instructions": "Review its security."}), one.root()
    more = (
        other.chat("It reads well.", more={"gen_ai.system_instructions": "Review its style."}),
        other.root(),
    )
    assert night.play(export(*spans, *more)).state == "silent_stop"


def test_a_later_agent_does_not_make_up_for_one_that_ran_out_of_steps(night):
    first = export(*(one := Trace(at=1e9)).fetch("/"), one.root())
    assert (
        night.play(first, whole("It works.", Trace("Check the login.", at=1e9 + 60))).state == "silent_stop"
    )


def test_a_parent_that_is_never_sent_is_no_failure(night):
    trace = Trace()
    assert (
        night.play(export(*trace.fetch("/"), trace.chat("It works."), trace.root(parent="ab" * 8))).state
        == "done"
    )


def test_with_a_sampler_nothing_is_concluded(night, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    run = night.play()
    assert (run.state, "OTEL_TRACES_SAMPLER" in run.reason) == ("unknown", True)


def test_side_by_side_with_one_task_neither_is_the_others_next_try(night):
    run = night.play(whole("", Trace(at=1e9)), whole("It works.", Trace(at=1e9 + 1)))
    assert (run.state, run.turns, run.tokens.input) == ("silent_stop", 4, 4000)


@pytest.mark.parametrize(("check", "state"), [((), "unknown"), ("true", "done"), ("false", "failed")])
def test_with_hidden_replies_only_a_check_can_tell(night, check, state):
    assert night.play(whole("", hidden=True), check=check).state == state
    assert "CAPTURE_MESSAGE_CONTENT=span_only" in cli("doctor", status=None).stdout


def test_a_command_that_sends_nothing_is_judged_by_its_status_and_that_is_said(night):
    run = night.play()
    assert (run.state, "no model call arrived" in run.reason) == ("done", True)
    assert "the latest run of checker sent nothing" in cli("doctor", status=None).stdout


def test_a_refused_key_is_not_tried_again(night):
    run = night.play(export(Trace(bare=True).chat(error="authentication_error")), [1], retries=2)
    assert (run.state, run.legs, night.seen.of(TryFailed)) == ("failed", 1, [])


def test_a_nudge_is_given_back_and_a_stop_is_obeyed(night):
    def operate():
        eventually(lambda: night.seen.events[2:])
        night.seen.send("nudge", "Go on.")
        eventually(lambda: night.seen.of(MessageReturned))
        night.seen.send("stop", "Enough.")

    (operator := threading.Thread(target=operate)).start()
    wrap(exporter(night.folder, export(*Trace().fetch("/")), 60), agent="checker", otlp=True)
    operator.join()
    assert (night.seen.outcome, "no way back" in night.seen.of(MessageReturned)[0].reason) == (
        "stopped",
        True,
    )


def test_the_port_takes_nothing_from_those_who_lack_its_path(night):
    without_path = (
        "name = 'OTEL_EXPORTER_OTLP_ENDPOINT'; os.environ[name] = os.environ[name].rpartition('/')[0]"
    )
    run = night.play(without_path, whole("It works."))
    assert (run.turns, "404" in run.cause) == (0, True)


class Slow(Inbox):
    def __init__(self):
        super().__init__()
        self.status, self.may_answer = 503, threading.Event()

    def answer(self, request):
        self.may_answer.wait(60)
        answer, self.status = super().answer(request), 200
        return answer


def test_the_users_endpoint_gets_everything_though_it_is_slow_and_fails_once(night, monkeypatch):
    bodies = [whole("It works."), export(Trace().span({"db.system": "sqlite"})), pulse(1e9)]
    with Slow() as theirs:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{theirs.url}/otel")
        assert night.play(*bodies).state == "done"
        theirs.may_answer.set()
        eventually(lambda: len(theirs.accepted) == 3)
    assert all(body in [each.json for each in theirs.accepted] for body in bodies)
    assert {each.path for each in theirs.accepted} == {"/otel/v1/traces", "/otel/v1/metrics"}
    headers = {name.lower(): value for name, value in theirs.accepted[0].headers.items()}
    assert (headers["x-api-key"], COUNTED in headers) == ("theirs", True)


@pytest.mark.parametrize(("language", "spared"), [("Python", "127.0.0.0/8"), ("JavaScript", "")])
def test_proxies_apply_as_they_would_in_the_exporter(night, monkeypatch, language, spared):
    with Inbox() as proxy, Inbox() as theirs:
        for name, value in {
            "http_proxy": proxy.url,
            "all_proxy": f"socks5://{proxy.address}",
            "no_proxy": spared,
        }.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", theirs.url)
        night.play(
            f"opener.addheaders = [('User-Agent', 'OTel-OTLP-Exporter-{language}')]", whole("It works.")
        )
        eventually(lambda: theirs.accepted)
    assert proxy.requests == []


@pytest.mark.parametrize(("answer", "state"), [("It works.", "unknown"), ("", "silent_stop")])
def test_if_the_gateway_is_killed_only_a_bad_ending_is_certain(night, answer, state):
    kill = f"""
import psutil
for each in psutil.Process({os.getpid()}).children():
    if each.status() != "zombie" and "gateway.main" in str(each.cmdline()):
        each.kill()
"""
    assert night.play(whole(answer), kill).state == state


def test_an_endpoint_that_takes_grpc_is_left_alone(night, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://collector.example:4317")
    assert night.play("assert os.environ['OTEL_EXPORTER_OTLP_ENDPOINT'].endswith(':4317')").state == "done"
    assert "gRPC" in caplog.text
