"""Each call counts once, and is judged for loops and spend as any other."""

import sys
from types import SimpleNamespace

import pytest

from ops_agents.hooks.spool import SESSIONS, Spool
from ops_agents.legs.told import ToldCalls
from ops_agents.telemetry import batches
from ops_agents.telemetry.batches import COUNTED, mark_of
from ops_agents.telemetry.endings import MAX_THREADS
from ops_agents.telemetry.otlp.records import Refusal
from ops_bus.events.runs import NudgeOrdered, StopOrdered, TurnTaken
from ops_bus.events.turns import Tokens, Turn, Usage
from ops_bus.home import Home
from ops_console.rules.inbox import InboxMessage
from tests.support.telemetry import Trace, attributes, export
from tests.support.timeline import incidents

UNIQUE = {"gen_ai.response.id": "chatcmpl-0123456789abcdefgh"}
UNMETERED = {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": ["stop"]}
TURN = TurnTaken(run="r", turn=Turn(kind="text", usage=Usage(tokens=Tokens(input=1000, output=20))))


def files_with(home, text):
    return [path for path in home.folder.rglob("*") if path.is_file() and text in path.read_bytes()]


def twin_of(span, **changes):
    return span | {"spanId": "ef" * 8} | changes


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("place", ["inside", "bare"])
@pytest.mark.parametrize("more", [UNIQUE, {"gen_ai.response.id": "chatcmpl-0"}, {}])
def test_two_instrumentations_of_one_call_are_one_turn_of_one_run(standing, more, place, order):
    trace = Trace()
    call = trace.chat("It works.", more=more)
    where = (
        {"parentSpanId": call["spanId"]} if place == "inside" else {"traceId": "12" * 16, "parentSpanId": ""}
    )
    standing.post(*order([export(twin_of(call, **where), scope="sdk"), export(call)]), export(trace.root()))
    assert (standing.run.state, standing.run.turns, standing.run.tokens.input) == ("done", 1, 1000)


def test_a_bare_twin_that_comes_first_does_not_double_the_tool_calls(standing):
    trace = Trace()
    for number in range(4):
        call = trace.chat(calls=["/cart"], more={"gen_ai.response.id": f"chatcmpl-0123456789abcdefg{number}"})
        standing.send(twin_of(call, traceId=f"{number + 1}2" * 16, parentSpanId=""), scope="sdk")
        standing.send(call, trace.tool("/cart"))
    assert (standing.run.turns, standing.run.tool_calls, standing.incidents) == (4, 4, [])


def test_runs_side_by_side_with_the_same_ids_and_counts_are_not_twins(standing):
    traces, same = [Trace(), Trace()], {"gen_ai.response.id": "chatcmpl-0"}
    standing.send(*(span for each in traces for span in (each.chat("It works.", more=same), each.root())))
    assert [(run.state, run.tokens.input) for run in standing.runs] == [("done", 1000)] * 2


def test_tries_inside_one_model_span_count_as_they_were(standing):
    trace, outer = Trace(), "ab" * 8
    tries = [trace.chat(error="Error code: 500", parent=outer), trace.chat("It works.", parent=outer)]
    standing.send(*tries, trace.chat("It works.", id=outer, start=trace.began), trace.root())
    assert (standing.run.state, standing.run.turns, standing.run.tokens.input) == ("done", 1, 1000)


def test_the_cache_is_taken_out_of_the_input_and_priced(standing_with):
    standing = standing_with('[prices."gpt-4o-mini"]\ninput = 1000\noutput = 0\ncache_read = 100')
    standing.send(Trace().chat("It works.", more={"gen_ai.usage.cache_read.input_tokens": 600}))
    assert standing.run.tokens == Tokens(input=400, cache_read=600, output=20)
    assert standing.run.cost_usd == pytest.approx(0.46)


@pytest.mark.parametrize(("dropped", "tokens"), [(40, 2100), (0, 1000)])
def test_the_roots_total_counts_only_for_calls_that_have_lost_their_own(standing, dropped, tokens):
    trace = Trace()
    spans = (
        *trace.fetch("/"),
        trace.span(UNMETERED) | {"droppedAttributesCount": dropped},
    )
    standing.send(*spans, trace.root({"gen_ai.usage.input_tokens": 2100}))
    assert (standing.run.turns, standing.run.tokens.input) == (2, tokens)


def test_a_call_that_comes_after_the_roots_total_is_in_it_already(standing):
    trace = Trace()
    late, damaged = trace.chat(calls=["/"]), trace.span(UNMETERED)
    standing.send(damaged | {"droppedAttributesCount": 40}, trace.root({"gen_ai.usage.input_tokens": 2100}))
    standing.send(late)
    assert (standing.run.turns, standing.run.tokens.input) == (2, 2100)


def test_services_with_names_in_other_scripts_stay_apart(standing):
    for name in ("日本語", "中文"):
        standing.send(Trace().chat("It works."), agent=name)
    assert len({run.agent for run in standing.runs}) == 2


def test_a_password_on_the_command_line_is_kept_nowhere(standing, home):
    body = export(Trace().chat("It works."))
    argv = {"process.command_args": ["agent", "--password", "hunter2ZZpw"]}
    body["resourceSpans"][0]["resource"]["attributes"] += attributes(argv)
    standing.post(body)
    assert standing.run.command.startswith("agent --password")
    assert files_with(home, b"hunter2") == []


def test_a_request_that_takes_too_long_to_read_is_refused(standing, monkeypatch):
    monkeypatch.setattr(batches, "MAX_SECONDS", -1)
    with pytest.raises(Refusal, match="seconds to read"):
        standing.send(Trace().chat("It works."))


def test_spans_of_no_agent_are_counted_and_make_no_run(standing):
    trace = Trace()
    standing.send(trace.span({"db.system": "sqlite"}), trace.span({"gen_ai.operation.name": "embeddings"}))
    standing.send(trace.span({"http.route": "/"}, id=trace.root_id, parent="", error="500"))
    standing.send(Trace().tool("/"))  # As from a server of tools.
    standing.wait("20s")
    assert (standing.runs, standing.arrivals.agents["checker"].other_spans) == ([], 3)


def test_with_text_off_no_words_are_kept(standing_with, home):
    standing, trace = standing_with("[record]\ntext = false"), Trace("The secret plan.")
    standing.send(*trace.fetch("/the-secret-plan", "The secret plan."), trace.chat("The secret plan."))
    assert standing.run.turns == 2
    assert files_with(home, b"secret") == []


@pytest.mark.parametrize("has_spans", [True, False])
def test_one_call_again_and_again_is_a_loop(standing, has_spans):
    trace = Trace(bare=not has_spans)
    for _ in range(7):
        standing.send(
            trace.chat(calls=["/cart"]),
            *filter(None, [trace.tool("/cart") if has_spans else trace.answer("500")]),
        )
    assert standing.incidents == ["loop"]
    assert standing.run.calls_returned == (7 if has_spans else 6)


def test_calls_with_hidden_arguments_are_no_loop(standing):
    trace = Trace()
    standing.send(*(span for page in range(30) for span in trace.fetch(f"/{page}", hidden=True)))
    assert (standing.run.turns, standing.run.tool_calls, standing.incidents) == (30, 30, [])


def test_many_tasks_that_each_make_the_same_call_once_are_no_loop(standing):
    traces = [Trace(f"Sort ticket {number}.", bare=True, at=1e9 + number / 100) for number in range(12)]
    standing.send(*(each.chat(calls=["/rules"]) for each in traces))
    standing.send(*(each.answer("Billing is team 4.") or each.chat("Billing.") for each in traces))
    assert (standing.run.turns, standing.incidents) == (24, [])


def test_a_silent_stop_is_remembered_through_many_later_tasks(standing):
    answers = ["", *(f"Ticket {number} is about billing." for number in range(3 * MAX_THREADS))]
    standing.send(
        *(Trace(f"Sort {at}.", bare=True, at=1e9 + 2 * at).chat(each) for at, each in enumerate(answers))
    )
    (followed,) = standing.follower._runs.values()
    assert len(followed.witness.threads.all) <= MAX_THREADS
    standing.wait("15m")
    assert standing.run.state == "silent_stop"


@pytest.mark.parametrize("order", [NudgeOrdered, StopOrdered])
def test_an_order_is_undelivered_and_says_why(standing, order):
    standing.send(*Trace().fetch("/"))
    standing.timeline.operator(order(run=standing.run.id))
    standing.wait("5s")
    (mail,) = standing.timeline.rows(InboxMessage)
    assert (mail.state, standing.run.state, standing.run.nudges) == ("undelivered", "running", 0)
    assert "no way back" in mail.reason


def test_a_run_that_goes_on_past_its_spend_limit_is_an_incident(standing_with):
    standing = standing_with("[spend]\ntokens_per_run = 1000")
    standing.send(*Trace().fetch("/"))
    standing.wait("5s")
    (incident,) = incidents(standing.timeline, "spend")
    assert incident.state == "open"
    assert "1,020 of the 1,000 tokens allowed, and goes on" in incident.reason


@pytest.mark.parametrize(("is_own", "runs"), [(True, 0), (False, 1)])
def test_what_a_wrapper_passes_on_counts_only_in_another_home(standing, home, tmp_path, is_own, runs):
    standing.post(
        export(*Trace().fetch("/")), headers={COUNTED: mark_of(home if is_own else Home.at(tmp_path))}
    )
    assert len(standing.runs) == runs


def test_an_attached_clis_spans_are_left_to_its_hooks(standing, home):
    Spool(home.folder).write(SESSIONS, "s-1", {})
    standing.send(Trace().chat("It works.", more={"session.id": "s-1"}))
    assert (standing.runs, standing.arrivals.agents["checker"].told_elsewhere) == ([], 1)


@pytest.fixture
def told(home, monkeypatch):
    """That of an open leg in the process."""
    resource = SimpleNamespace(attributes={"service.instance.id": "p-1"})
    api = SimpleNamespace(get_tracer_provider=lambda: SimpleNamespace(resource=resource))
    monkeypatch.setitem(sys.modules, "opentelemetry.trace", api)
    (told := ToldCalls.of_this_process(home)).open_leg()
    return told


@pytest.mark.parametrize("bare", [True, False])
def test_a_legs_calls_are_left_to_it_though_their_spans_come_first(standing, told, bare):
    trace = Trace(bare=bare)
    standing.send(
        trace.chat(error="Error code: 500"),
        *trace.fetch("/"),
        trace.chat(""),
        *[] if bare else [trace.root()],
    )
    assert told.admits(TURN)
    assert told.admits(TURN)
    standing.wait("20s")
    assert (standing.runs, standing.arrivals.agents["checker"].told_elsewhere) == ([], 2)


def test_calls_after_a_leg_are_published_at_once(standing, told):
    told.close_leg()
    standing.send(Trace().chat("It works."))
    assert standing.run.turns == 1
