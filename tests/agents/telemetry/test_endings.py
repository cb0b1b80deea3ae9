"""How the spans of a trace decide the ending of its run."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ops_bus.home import Home
from ops_console.queries.nights import span_tonight
from ops_console.rules.runs.rows import Leg
from tests.support.reports import report_of
from tests.support.telemetry import Standing, Trace


def ending(standing, *spans, **options):
    standing.send(*spans, **options)
    standing.wait("5s")
    return standing.run.state


@pytest.mark.parametrize(
    ("text", "reason", "state"),
    [
        ("The cart works.", "stop", "done"),
        ("", "stop", "silent_stop"),
        ("Now I will look at the cart:", "stop", "silent_stop"),
        ("The cause is in the", "length", "silent_stop"),
        ("The cart works.", "other", "silent_stop"),
        ("", "content-filter", "failed"),
    ],
)
def test_the_last_reply_decides_once_the_root_has_come(standing, text, reason, state):
    trace = Trace()
    standing.send(*trace.fetch("/"), trace.chat(text, more={"gen_ai.response.finish_reasons": [reason]}))
    assert standing.run.state == "running"
    assert ending(standing, trace.root()) == state
    assert standing.incidents == ([] if state == "done" else [state])


def test_an_empty_reply_that_the_framework_got_over_is_only_counted(standing):
    trace = Trace()
    assert ending(standing, trace.chat(""), trace.chat("It works."), trace.root()) == "done"
    assert standing.run.empty_replies == 1


def test_a_failed_call_is_no_turn_and_a_retry_mends_it(standing):
    trace = Trace()
    assert (
        ending(standing, trace.chat(error="Error code: 529"), trace.chat("It works."), trace.root()) == "done"
    )
    assert standing.run.turns == 1


def test_an_error_at_the_root_is_the_cause_with_its_place_and_without_secrets(standing):
    trace = Trace()
    spans = [trace.chat("It works."), trace.root(error="KeyError")]
    said = "no row for password=hunter2hunter2"
    stack = f'Traceback (most recent call last):\n  File "/srv/shop.py", line 7, in main\nKeyError: {said}'
    thrown = {"exception.type": "KeyError", "exception.message": said, "exception.stacktrace": stack}
    spans[-1]["events"] = [{"name": "exception", "attributes": trace.span(thrown)["attributes"]}]
    assert ending(standing, *spans) == "failed"
    assert standing.run.cause == "KeyError: no row for password=[masked] (shop.py:7)"


def test_a_providers_trouble_is_told_as_such(standing):
    trace = Trace()
    assert ending(standing, trace.chat(error="Error code: 401"), trace.root()) == "failed"
    assert standing.timeline.rows(Leg)[0].trouble == "key"


@pytest.mark.parametrize(
    ("returned", "state"),
    [({}, "silent_stop"), ({"final_result": '{"pages": 1}'}, "done"), ({"output.value": ""}, "silent_stop")],
)
def test_a_last_tool_call_is_an_answer_only_if_the_agent_returned_one(standing, returned, state):
    trace = Trace()
    assert ending(standing, *trace.fetch("/"), trace.root(returned)) == state


def test_an_agent_that_fails_before_its_first_call_is_a_run(standing):
    assert ending(standing, Trace().root(error="no such model")) == "failed"


def test_an_agent_whose_calls_are_not_traced_is_not_done(standing):
    assert ending(standing, Trace().root()) == "unknown"


def with_subagent(trace, its_answer):
    asked, inner = trace.chat(calls=["/count"]), Trace("Count the pages.", at=trace.now)
    inner.id, tool_id = trace.id, "ab" * 8
    spans = [asked, inner.chat(its_answer), inner.root(parent=tool_id)]
    trace.now = inner.now
    return [*spans, trace.tool("/count", id=tool_id, start=inner.began)]


def test_a_subagents_empty_reply_is_its_callers_business(standing):
    trace = Trace()
    assert ending(standing, *with_subagent(trace, ""), trace.chat("Three pages."), trace.root()) == "done"
    assert standing.run.turns == 3


def test_a_subagents_answer_is_not_the_runs(standing):
    trace = Trace()
    standing.send(*with_subagent(trace, "Three."))
    assert standing.run.state == "running"
    assert ending(standing, trace.root()) == "silent_stop"


@pytest.mark.parametrize(("last", "state"), [({"text": "It works."}, "done"), ({"error": "Boom"}, "failed")])
def test_calls_inside_a_tool_decide_if_no_model_called_that_tool(standing, last, state):
    trace, tool = Trace(), "ab" * 8
    spans = trace.chat(**last, parent=tool), trace.tool("/", id=tool, start=trace.began)
    assert ending(standing, *spans, trace.span({"http.route": "/mcp"}, id=trace.root_id, parent="")) == state


@pytest.mark.parametrize("has_input", [True, False])
def test_a_call_that_was_cancelled_is_no_turn_and_no_hidden_reply(standing, has_input):
    trace = Trace()
    given = {"gen_ai.input.messages": json.dumps(trace.history)} if has_input else {}
    spans = *trace.fetch("/"), trace.span({"gen_ai.operation.name": "chat"} | given)
    assert ending(standing, *spans, trace.root()) == "failed"
    assert (standing.run.turns, "cancelled" in standing.run.cause) == (1, True)


@pytest.mark.parametrize("reasons", ["length", '["length"]'])
def test_values_that_come_as_text_are_read(standing, reasons):
    trace, more = Trace(), {"gen_ai.response.finish_reasons": reasons, "gen_ai.usage.input_tokens": "700"}
    assert ending(standing, trace.chat("The cause is in the", more=more), trace.root()) == "silent_stop"
    assert standing.run.tokens.input == 700


def under(workflow, task, at):
    agent = Trace(task, at=at)
    agent.id = workflow.id
    return agent


def test_of_agents_side_by_side_in_one_trace_the_worst_counts(standing):
    flow = Trace()
    one, other = under(flow, "Check the cart.", flow.now), under(flow, "Check the login.", flow.now)
    spans = [one.chat(""), one.root(parent=flow.root_id), *other.fetch("/"), other.chat("It works.")]
    flow.now = other.now + 1
    assert ending(standing, *spans, other.root(parent=flow.root_id), flow.root()) == "silent_stop"


def test_an_agent_that_hands_off_by_a_tool_call_has_not_stopped(standing):
    flow = Trace()
    first = under(flow, "Sort the ticket.", flow.now)
    spans = [*first.fetch("/transfer"), first.root(parent=flow.root_id)]
    second = under(flow, "Answer the ticket.", first.now)
    spans += [second.chat("Your refund is on its way."), second.root(parent=flow.root_id)]
    flow.now = second.now
    assert ending(standing, *spans, flow.root()) == "done"


def test_a_parent_in_another_process_is_not_waited_for(standing):
    trace = Trace()
    assert ending(standing, trace.chat("It works."), trace.root(parent="cd" * 8) | {"flags": 0x301}) == "done"


def test_spans_that_are_each_others_parents_do_no_harm(standing):
    trace = Trace()
    standing.send(trace.chat("It works."), trace.root(parent=trace.root_id))
    assert standing.run.turns == 1


def test_a_span_that_comes_after_the_root_corrects_the_ending_and_withdraws_the_alarm(standing):
    trace = Trace()
    first, last, root = trace.chat(""), trace.chat("It works."), trace.root()
    assert ending(standing, first, root) == "silent_stop"
    assert (ending(standing, last), standing.incidents, standing.run.legs) == ("done", [], 1)


@settings(max_examples=25)
@given(st.randoms(), st.sampled_from(["", "It works."]))
def test_the_order_and_the_batches_do_not_matter(tmp_path_factory, dice, answer):
    standing, trace = Standing(Home.at(tmp_path_factory.mktemp("home"))), Trace()
    spans = [*trace.fetch("/"), *with_subagent(trace, "Three."), trace.chat(answer), trace.root()]
    spans = dice.sample(spans * 2, 2 * len(spans))
    while spans:
        standing.send(*(spans.pop() for _ in range(min(dice.randint(1, 3), len(spans)))))
    standing.wait("5s")
    standing.close()
    run = standing.run
    assert (run.state, run.turns, run.tokens.input) == ("done" if answer else "silent_stop", 4, 4000)
    assert standing.incidents == ([] if answer else ["silent_stop"])


def replying(*parts):
    return {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}


@pytest.mark.parametrize(
    ("more", "remedy"),
    [
        ({}, "CAPTURE_MESSAGE_CONTENT=span_only"),
        (replying(), "CAPTURE_MESSAGE_CONTENT=span_only"),
        (replying({"type": "text"}), "CAPTURE_MESSAGE_CONTENT=span_only"),
        (replying({"type": "text", "content": "__REDACTED__"}), "CAPTURE_MESSAGE_CONTENT=span_only"),
        ({"gen_ai.output.messages": '[{"role": "assistant", "par'}, "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
    ],
)
def test_hidden_content_is_no_empty_reply_and_no_answer(standing, more, remedy):
    trace = Trace()
    assert ending(standing, trace.chat(hidden=True, more=more), trace.root()) == "unknown"
    assert (standing.run.empty_replies, standing.incidents) == (0, [])
    assert remedy in standing.run.reason
    assert remedy in standing.arrivals.agents["checker"].how_to_show


def test_a_reply_that_is_left_out_is_empty_where_others_were_shown(standing):
    trace = Trace()
    spans = trace.fetch("/")
    last = trace.chat(hidden=True, more={"gen_ai.input.messages": json.dumps(trace.history)})
    assert ending(standing, *spans, last, trace.root()) == "silent_stop"


def test_a_reply_lost_to_the_limit_on_attributes_is_hidden(standing):
    trace = Trace()
    spans = trace.fetch("/")
    last = trace.chat(hidden=True, more={"gen_ai.input.messages": json.dumps(trace.history)})
    assert ending(standing, *spans, last | {"droppedAttributesCount": 9}, trace.root()) == "unknown"
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in standing.run.reason


def test_the_report_has_an_unknown_ending_as_a_blind_spot(standing):
    trace = Trace()
    ending(standing, trace.chat(hidden=True), trace.root())
    report = report_of(standing.timeline, span_tonight)
    assert any("1 run of checker ended unknown" in each.text for each in report.blind_spots)
