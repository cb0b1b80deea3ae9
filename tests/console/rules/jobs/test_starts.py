"""When a job starts, and on which host."""

from datetime import UTC, datetime
from itertools import count

import pytest

from ops_bus.events.findings import ChallengeAnswered, ChallengeRaised, FindingRaised
from ops_bus.events.jobs import ResumeOrdered, RetryOrdered, StartBid, StartOrdered
from ops_bus.events.runs import (
    Heartbeat,
    LegEnded,
    LegStarted,
    SidecarAlive,
    StopOrdered,
    TryFailed,
    UsageReported,
)
from ops_bus.events.turns import Tokens, Usage
from ops_bus.events.watch import Tick
from ops_bus.ids import finding_id
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.challenges.turns import awaiting_job
from ops_console.rules.inbox import inbox_of
from ops_console.rules.incidents import Incident
from ops_console.rules.jobs.requests import ANSWERS_A_NIGHT
from ops_console.rules.jobs.rows import Start
from ops_console.rules.jobs.starts import offers_to, start_won
from ops_console.rules.runs.rows import Run
from tests.support.timeline import Timeline, incidents

HOURLY = '[agents.fixer]\ncron = "0 * * * *"\n'
_ids = count()


def bid(timeline, host="a"):
    """As a sidecar does, but also for what is not on offer. Returns what it has won, or None."""
    offer, mine = offers_to(timeline.world, host).get("fixer"), f"r-{next(_ids)}"
    timeline.sidecar(host, StartBid(agent="fixer", bid=mine, start=offer.start if offer else ""))
    won = start_won(timeline.world, None, mine, "fixer")
    return won if won["state"] == "taken" else None


def begin(timeline, host="a"):
    if won := bid(timeline, host):
        timeline.agent("fixer", LegStarted(run=won["run"], leg=won["leg"], via="command", recovers=True))
    return won and won["run"]


def end(timeline, run, outcome="done", leg=1):
    timeline.agent("fixer", LegEnded(run=run, leg=leg, outcome=outcome))
    return run


def serve(timeline, duration):
    """Two sidecars bid at each tick, and each run ends at once."""
    began = []

    def look():
        for host in "ab":
            if run := begin(timeline, host):
                began.append(timeline.now)
                end(timeline, run)

    timeline.wait(duration, look)
    return began


def work(timeline, run, duration, leg=1):
    timeline.wait(duration, lambda: timeline.agent("fixer", Heartbeat(run=run, leg=leg)))


def hourly():
    timeline = Timeline(f'{HOURLY}[legs]\nno_progress_after = "1d"')
    timeline.wait("1h")
    return timeline


def test_each_due_time_is_won_once_and_not_before_its_time():
    timeline = Timeline(HOURLY)
    began = timeline.now
    assert serve(timeline, "3h") == [began + 3600 * hours for hours in (1, 2, 3)]
    assert timeline.rows(Incident) == []


def test_an_interval_does_not_drift_by_the_delay_of_each_start():
    assert len(serve(Timeline("[agents.fixer]\nevery = 62"), 62 * 50 + 5)) == 50


@pytest.mark.parametrize("day", [(2027, 3, 27), (2027, 10, 30)])
@pytest.mark.parametrize(("cron", "runs"), [("30 2 * * *", 1), ("30 * * * *", 8)])
def test_a_change_of_the_clocks_neither_skips_nor_repeats_a_start(day, cron, runs):
    config = f'[legs]\nheartbeat = "3m"\nlost_after = "9m"\n[agents.fixer]\ncron = "{cron}"\n'
    start = datetime(*day, 21, tzinfo=UTC).timestamp()
    timeline = Timeline(config + 'timezone = "Europe/Berlin"', start=start)
    assert (len(serve(timeline, "8h")), timeline.rows(Incident)) == (runs, [])


def test_starts_that_were_slept_through_are_made_up_once_with_no_incident():
    timeline = Timeline(HOURLY)
    timeline.sleep("5h30m")
    timeline.service(Tick())
    assert (len(serve(timeline, "25m")), incidents(timeline, "missed_run")) == (1, [])


def test_starts_that_no_sidecar_took_are_told_and_made_up_once():
    timeline = Timeline(HOURLY)
    timeline.wait("3h20m")
    assert [each.state for each in incidents(timeline, "missed_run")] == ["open"]
    assert len(serve(timeline, "30m")) == 1
    assert [each.state for each in incidents(timeline, "missed_run")] == ["cleared"]


def test_a_sidecar_that_dies_with_a_start_loses_it_to_another():
    timeline = hourly()
    assert bid(timeline, "a") and not bid(timeline, "b")
    timeline.restart()
    assert len(serve(timeline, "5m")) == 1 and timeline.rows(Incident) == []


def test_a_job_waits_for_its_open_run_and_says_so_once_it_is_late():
    timeline = hourly()
    run = begin(timeline)
    work(timeline, run, "2h30m")
    assert not bid(timeline) and "never overlaps" in timeline.operator(StartOrdered(agent="fixer", run="r-x"))
    assert incidents(timeline, "missed_run")[0].reason.endswith(f"its run {run} is still open")
    end(timeline, run)
    assert len(serve(timeline, "20m")) == 1


def test_a_run_that_waits_out_a_limit_raises_nothing_for_the_starts_that_it_holds_up():
    timeline = hourly()
    run = begin(timeline)
    timeline.agent("fixer", TryFailed(run=run, trouble="limit", cause="Limit reached", pause=3 * 3600))
    work(timeline, run, "3h")
    assert timeline.get(Run, run).state == "rate_limited"
    work(timeline, run, "40m")
    end(timeline, run)
    assert (len(serve(timeline, "10m")), timeline.rows(Incident)) == (1, [])


def test_a_stop_is_not_undone_by_a_start_that_waited_for_the_run():
    timeline = hourly()
    run = begin(timeline)
    work(timeline, run, "1h5m")
    timeline.operator(StopOrdered(run=run))
    end(timeline, run, "stopped")
    assert (len(serve(timeline, "50m")), len(serve(timeline, "10m"))) == (0, 1)


def test_after_a_lost_run_its_host_goes_first_and_the_run_is_stopped_if_it_returns():
    timeline = hourly()
    lost = begin(timeline, "a")
    timeline.wait("1h", lambda: timeline.sidecar("a", SidecarAlive()))
    assert not bid(timeline, "b") and offers_to(timeline.world, "a")["fixer"].lost == (lost,)
    assert begin(timeline, "a")
    timeline.agent("fixer", Heartbeat(run=lost))
    assert [(each.kind, each.run) for each in inbox_of(timeline.world, "fixer").messages] == [("stop", lost)]


def test_a_start_on_request_moves_no_schedule_and_is_not_too_often():
    timeline = Timeline(HOURLY)
    for number in range(8):
        assert timeline.operator(StartOrdered(agent="fixer", run=f"asked-{number}")) is None
        assert "about to start" in timeline.operator(StartOrdered(agent="fixer", run="twice"))
        assert end(timeline, begin(timeline)) == f"asked-{number}"
        timeline.wait(445)
    assert (len(serve(timeline, "5m")), timeline.rows(Incident)) == (1, [])


def test_a_request_that_no_sidecar_takes_is_an_incident_and_never_starts_later():
    timeline = Timeline("[agents.fixer]")
    assert "no job" in timeline.operator(StartOrdered(agent="other", run="r1"))
    timeline.operator(StartOrdered(agent="fixer", run="r1"))
    timeline.wait("2m")
    assert "no sidecar started it" in incidents(timeline, "missed_run")[0].reason and not bid(timeline)


def test_a_request_that_no_sidecar_took_still_holds_after_the_config_is_applied_again():
    timeline = Timeline("[agents.fixer]")
    timeline.operator(StartOrdered(agent="fixer", run="r1"))
    timeline.wait("2m")
    timeline.configure("[agents.fixer]\n[agents.mender]")
    assert [each.state for each in incidents(timeline, "missed_run")] == ["open"]


def test_a_retry_is_a_new_run_and_a_resume_the_next_leg(timeline):
    timeline.agent("fixer", LegStarted(run="r1", via="command"))
    assert "stop it first" in timeline.operator(ResumeOrdered(run="r1"))
    end(timeline, "r1", "failed")
    timeline.operator(RetryOrdered(of="r1", run="r2"))
    assert not offers_to(timeline.world, "a")["fixer"].is_job
    assert timeline.get(Run, end(timeline, begin(timeline))).retry_of == "r1"
    timeline.operator(ResumeOrdered(run="r1"))
    run = timeline.get(Run, end(timeline, begin(timeline), leg=2))
    assert (run.id, run.legs, run.state, run.retry_of) == ("r1", 2, "done", "")


def test_a_short_pause_excuses_no_more_than_its_own_length():
    timeline = hourly()
    run = begin(timeline)
    work(timeline, run, "1h5m")
    timeline.agent("fixer", TryFailed(run=run, trouble="crash", pause=1))
    work(timeline, run, "6m")
    assert [each.state for each in incidents(timeline, "missed_run")] == ["open"]


def test_a_run_at_its_spend_limit_is_resumed_only_under_a_higher_one_which_then_binds():
    timeline, spent = Timeline("spend.per_run = 1"), Usage(tokens=Tokens(output=9), cost_usd=1.2)
    timeline.agent("fixer", LegStarted(run="r1", via="command"), UsageReported(run="r1", usage=spent))
    end(timeline, "r1", "over_spend")
    assert "raise the limit" in timeline.operator(ResumeOrdered(run="r1"))
    timeline.configure("spend.per_run = 2")
    assert timeline.operator(ResumeOrdered(run="r1")) is None and begin(timeline)
    timeline.agent("fixer", UsageReported(run="r1", leg=2, usage=spent))
    assert [each.kind for each in inbox_of(timeline.world, "fixer").messages] == ["wrap_up"]


def test_a_resume_lifts_the_stop_of_a_lost_run_and_its_failure_is_told_once(timeline):
    timeline.agent("fixer", LegStarted(run="r1", via="command"))
    timeline.wait("2m")
    timeline.operator(StopOrdered(run="r1"), ResumeOrdered(run="r1"))
    assert begin(timeline) and not inbox_of(timeline.world, "fixer").messages
    end(timeline, "r1", "failed", leg=2)
    assert [(each.kind, each.state) for each in timeline.rows(Incident)] == [
        ("lost", "closed"),
        ("failed", "open"),
    ]


def test_a_run_with_no_command_is_not_retried(timeline):
    timeline.agent("fixer", LegStarted(run="r1", via="python"), LegEnded(run="r1", outcome="failed"))
    assert "command is not known" in timeline.operator(RetryOrdered(of="r1", run="r2"))


def challenge(timeline, key="cart"):
    timeline.agent("fixer", FindingRaised(title=f"The {key} is slow", key=key))
    raised = ChallengeRaised(target=finding_id("", key, ""), question="Cold?")
    assert timeline.agent(f"rival-{key}", raised) is None


def test_a_challenged_job_is_started_once_for_each_turn():
    timeline = Timeline("[agents.fixer]")
    challenge(timeline)
    (told,) = awaiting_job(timeline.world, None, "fixer")
    assert told["question"] == "Cold?" and f"challenges answer {told['challenge']}" in told["brief"]
    assert len(serve(timeline, "1h")) == 1


def test_a_challenge_during_a_run_waits_for_its_end_and_needs_no_start_if_that_answers():
    timeline = hourly()
    run = begin(timeline)
    challenge(timeline)
    assert not bid(timeline)
    timeline.agent("fixer", ChallengeAnswered(challenge=timeline.rows(Challenge)[0].id, text="It was warm."))
    end(timeline, run)
    assert serve(timeline, "10m") == []


def test_a_resumed_session_is_not_shown_a_challenge_so_a_start_for_that_follows():
    timeline = hourly()
    run = end(timeline, begin(timeline), "failed")
    challenge(timeline)
    timeline.operator(ResumeOrdered(run=run))
    assert end(timeline, begin(timeline), leg=2) == run
    assert len(serve(timeline, "10m")) == 1


def test_challenges_cannot_keep_a_job_running_all_night():
    timeline, starts = Timeline("[agents.fixer]"), 0
    for key in ("cart", "login", "search", "export", "mail", "feed", "upload"):
        challenge(timeline, key)
        starts += len(serve(timeline, "1m"))
    assert starts == ANSWERS_A_NIGHT


def test_a_wrapper_may_not_begin_so_late_that_its_start_could_lapse_meanwhile():
    timeline = hourly()
    run = bid(timeline)["run"]
    timeline.wait("65s")
    assert start_won(timeline.world, None, run, "fixer")["state"] == "taken"
    timeline.wait("5s")
    assert start_won(timeline.world, None, run, "fixer")["state"] == "over" and not bid(timeline, "b")


def test_a_run_that_is_first_heard_of_after_its_start_lapsed_counts_for_its_due_time():
    timeline = hourly()
    run = bid(timeline)["run"]
    timeline.wait("2m")
    timeline.agent("fixer", LegStarted(run=run, via="command"))
    assert timeline.get(Run, end(timeline, run)).is_job
    assert (serve(timeline, "50m"), timeline.rows(Incident)) == ([], [])


@pytest.mark.parametrize("take", [bid, begin])
def test_such_a_run_is_stopped_if_another_has_taken_its_place(take):
    timeline = hourly()
    late = bid(timeline, "a")["run"]
    timeline.wait("2m")
    assert take(timeline, "b")
    timeline.agent("fixer", LegStarted(run=late, via="command"))
    assert [(each.kind, each.run) for each in inbox_of(timeline.world, "fixer").messages] == [("stop", late)]


@pytest.mark.parametrize("is_taken", [False, True])
def test_a_request_ends_quietly_with_its_table(is_taken):
    timeline = Timeline("[agents.fixer]")
    timeline.operator(StartOrdered(agent="fixer", run="r1"))
    assert not is_taken or bid(timeline)
    timeline.configure("[agents.mender]")
    timeline.wait("5m")
    assert timeline.get(Start, "r1/1").reason == "[agents.fixer] was removed"
    assert (offers_to(timeline.world, "a"), timeline.rows(Incident)) == ({"mender": None}, [])


@pytest.mark.parametrize(
    ("cron", "back", "again"), [("0 21 * * *", 1800, 0), ("0 * * * *", 1800, 1), ("0 21 * * *", 4 * 3600, 1)]
)
def test_a_clock_that_is_set_back_a_little_repeats_no_fixed_time(cron, back, again):
    timeline = Timeline(f'[agents.fixer]\ncron = "{cron}"\ntimezone = "UTC"')
    assert len(serve(timeline, "1h1m")) == 1
    timeline.now -= back
    timeline.wait("6m", timeline.read_clock)
    assert len(serve(timeline, back)) == again
    assert incidents(timeline, "missed_run") == [] and serve(timeline, "1d")
