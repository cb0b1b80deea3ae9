"""With no wrapper, only silence tells that a process has gone. An outage of the receiver tells nothing."""

import pytest

from ops_agents.telemetry.otlp.records import Refusal
from ops_agents.telemetry.standing import follower
from ops_bus.outbox import Outbox
from tests.support.telemetry import Trace, export, pulse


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
    standing.send(*trace.fetch("/cart"))
    assert states_after(standing, "15m20s") == ["lost"]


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
    with pytest.raises(Refusal, match="which is the limit") as refusal:
        standing.send(*Trace().fetch("/"), agent="other")
    assert refusal.value.status == status
    standing.send(trace.chat("It works."), trace.root())
    assert standing.run.state == "done"
