"""With no wrapper, only silence tells that a process has gone. An outage of the receiver tells nothing."""

import pytest

from ops_agents.telemetry.otlp.records import Refusal, Refused
from ops_agents.telemetry.standing import follower
from ops_agents.telemetry.standing.serving import turn_off
from ops_bus.outbox import Outbox
from tests.support.telemetry import Trace, export, pulse
from tests.support.timeline import incidents


def states_after(standing, *waits, **options):
    return [standing.wait(each, **options) or standing.run.state for each in waits]


def test_without_metrics_a_run_is_lost_only_after_no_progress_after(standing):
    standing.send(*Trace().fetch("/"))
    assert states_after(standing, "14m55s", "25s") == ["running", "lost"]
    assert standing.incidents == ["lost"]
    assert "its telemetry stopped in mid-run" in standing.run.cause


def test_one_export_of_metrics_is_no_heartbeat_however_often_it_comes(standing):
    standing.post(export(*Trace().fetch("/")), pulse(1e9), pulse(1e9))
    assert states_after(standing, "10m") == ["running"]


@pytest.mark.parametrize(("period", "alive_for"), [(10, "75s"), (60, "85s")])
def test_with_periodic_metrics_a_kill_shows_soon(standing, period, alive_for):
    standing.send(*Trace().fetch("/"))
    standing.wait("3m", pulse_every=period)
    assert states_after(standing, alive_for, "85s") == ["running", "lost"]


def test_metrics_that_go_on_through_a_hang_make_it_no_progress(standing):
    standing.send(*Trace().fetch("/"))
    assert states_after(standing, "16m", pulse_every=60) == ["running"]
    assert standing.incidents == ["no_progress"]


def test_a_lost_run_that_speaks_again_is_back(standing):
    trace = Trace()
    standing.send(trace.chat(calls=["/slow"]))
    assert states_after(standing, "16m") == ["lost"]
    standing.send(trace.tool("/slow"))
    assert standing.run.state == "running"
    standing.send(trace.chat("It works."), trace.root())
    assert (standing.run.state, standing.run.legs) == ("done", 1)


@pytest.mark.parametrize(
    ("last", "state"),
    [({"text": "It works."}, "done"), ({"text": ""}, "silent_stop"), ({"error": "Boom"}, "failed")],
)
@pytest.mark.parametrize("pulse_every", [0, 60])
def test_bare_calls_are_one_run_whose_ending_is_inferred(standing, last, state, pulse_every):
    trace = Trace(bare=True)
    standing.send(trace.chat(calls=["/"]))
    trace.answer("200 OK")
    standing.send(trace.chat(**last))
    assert states_after(standing, "14m", "70s", pulse_every=pulse_every) == ["idle", state]
    assert "inferred" in standing.run.reason
    assert standing.incidents == ([] if state == "done" else [state])


def test_bare_calls_that_stop_at_a_tool_call_are_lost(standing):
    standing.send(Trace(bare=True).chat(calls=["/"]))
    assert states_after(standing, "15m20s") == ["lost"]


def test_a_later_bare_call_begins_the_next_leg_and_another_process_another_run(standing):
    standing.send(Trace(bare=True).chat("It works."))
    standing.wait("16m")
    standing.send(Trace(bare=True, at=standing.timeline.now).chat("It still works."))
    assert (standing.run.state, standing.run.legs, standing.run.turns) == ("running", 2, 2)
    standing.send(Trace(bare=True).chat("It works."), process="p-2")
    assert len(standing.runs) == 2


@pytest.mark.parametrize(
    ("each", "state"), [({"text": ""}, "silent_stop"), ({"error": "Error code: 401"}, "failed")]
)
def test_a_worker_that_never_falls_silent_is_judged_too(standing, each, state):
    for number in range(5):
        standing.send(Trace(f"Sort ticket {number}.", bare=True, at=standing.timeline.now).chat(**each))
        standing.wait("4m")
    assert sorted(run.state for run in standing.runs) == sorted([state, "idle"])
    assert standing.incidents == [state]


def test_an_agent_that_ends_badly_under_a_span_that_stays_open_is_told_as_such(standing):
    trace = Trace()
    standing.send(trace.chat(""), trace.root(parent="ab" * 8))
    assert states_after(standing, "15m5s", pulse_every=60) == ["silent_stop"]


def test_work_that_goes_on_after_its_request_has_ended_is_not_over_at_each_turn(standing):
    trace = Trace()
    standing.send(trace.span({"http.route": "/start"}, id=trace.root_id, parent=""))
    for page in range(3):
        standing.send(trace.chat(calls=[f"/{page}"]))
        standing.wait("10s")
    standing.send(trace.chat("It works."))
    assert (states_after(standing, "15m5s"), standing.run.legs, standing.incidents) == (["done"], 1, [])


def test_metrics_that_are_deltas_are_no_heartbeat(standing):
    deltas = [pulse(1e9), pulse(1e9 + 10)]
    for each in deltas:
        each["resourceMetrics"][0]["scopeMetrics"][0]["metrics"][0]["sum"]["aggregationTemporality"] = 1
    standing.post(export(*Trace().fetch("/")), *deltas)
    assert states_after(standing, "10m") == ["running"]


def test_an_exporter_that_is_refused_is_one_blind_spot(standing):
    standing.follower.note_refusal(Refused("a scanner's noise"))
    assert standing.incidents == []
    for _ in range(3):
        standing.follower.note_refusal(Refused("the token is missing", is_a_loss=True))
    (incident,) = incidents(standing.timeline, "blind_spot")
    assert (incident.occurrences, "since the token is missing" in incident.reason) == (1, True)


def restart(standing, down_for):
    standing.stop()
    standing.wait(down_for)
    standing.start()


def test_a_run_goes_on_through_a_restart_and_a_resent_batch_counts_once(standing):
    trace = Trace()
    standing.send(*(spans := [*trace.fetch("/"), trace.chat("")]))
    restart(standing, "5m")
    assert standing.run.state == "unobserved"
    standing.send(*spans, trace.root())
    assert states_after(standing, "5s") == ["silent_stop"]
    assert (standing.run.turns, standing.run.tool_calls) == (2, 1)


@pytest.mark.parametrize("bare", [True, False])
def test_a_run_whose_end_may_have_been_missed_is_unknown(standing, bare):
    standing.send(Trace(bare=bare).chat(calls=["/"]))
    restart(standing, "10s")
    assert states_after(standing, "16m") == ["unknown"]
    assert ("receiver was down" in standing.run.reason, standing.incidents) == (True, [])


def test_calls_that_an_outage_swallowed_are_no_silent_stop(standing):
    trace = Trace()
    standing.send(*trace.fetch("/"))
    restart(standing, "10s")
    standing.send(trace.root())
    assert states_after(standing, "5s") == ["unknown"]


def test_a_death_after_an_outage_is_seen_again(standing):
    trace = Trace()
    standing.send(*trace.fetch("/"))
    restart(standing, "10s")
    standing.send(trace.tool("/cart"))
    assert states_after(standing, "15m20s") == ["lost"]


def test_a_hang_after_an_outage_is_still_no_progress(standing):
    standing.send(*Trace().fetch("/"))
    restart(standing, "5s")
    assert (states_after(standing, "16m", pulse_every=60), standing.incidents) == (
        ["running"],
        ["no_progress"],
    )


def test_an_outage_does_not_hide_an_ending_that_came_long_before_it(standing):
    standing.send(Trace(bare=True).chat(""))
    standing.wait("5m")
    restart(standing, "5s")
    assert states_after(standing, "16m") == ["silent_stop"]


def test_a_receiver_that_is_turned_off_leaves_no_run_to_be_lost(standing):
    standing.send(*Trace().fetch("/"))
    standing.stop()
    turn_off(standing)
    assert (states_after(standing, "5m"), standing.incidents) == (["unknown"], [])


def test_a_sidecar_that_was_frozen_gives_no_verdict(standing):
    standing.send(*Trace().fetch("/"))
    standing.timeline.sleep("2h")
    assert states_after(standing, "5s", "16m") == ["running", "unknown"]


def test_a_kill_among_the_events_of_a_request_loses_none_and_doubles_none(standing, monkeypatch):
    trace, append, room = Trace(), Outbox.append, iter([True, True, False])
    spans = [*trace.fetch("/"), *trace.fetch("/cart")]

    def until_killed(*args, **options):
        if not next(room):
            raise KeyboardInterrupt
        return append(*args, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Outbox, "append", until_killed)
        standing.send(*spans)
    restart(standing, "5s")
    standing.send(*spans)
    assert (standing.run.turns, standing.run.calls_returned) == (2, 2)


def test_a_damaged_store_costs_only_the_memory_of_earlier_runs(standing, home):
    standing.stop()
    (home.folder / "otlp/runs.db").write_bytes(b"not a database" * 100)
    standing.start()
    standing.send(*Trace().fetch("/"))
    assert standing.run.turns == 1


def test_runs_that_are_over_are_forgotten(standing):
    trace = Trace()
    standing.send(trace.chat("It works."), trace.root())
    standing.wait("11m")
    restart(standing, "5s")
    assert standing.follower._runs == {}


@pytest.mark.parametrize(("limit", "status"), [("MAX_AGENTS", 400), ("MAX_RUNS", 503)])
def test_past_a_limit_a_request_is_refused_whole(standing, monkeypatch, limit, status):
    monkeypatch.setattr(follower, limit, 1)
    trace = Trace()
    standing.send(*trace.fetch("/"))
    with pytest.raises(Refusal, match="the limit") as refusal:
        standing.send(*Trace().fetch("/"), agent="other")
    assert refusal.value.status == status
    standing.send(trace.chat("It works."), trace.root())
    assert standing.run.state == "done"
