from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.legs.endings import inferred_end
from ops_bus.endings import Evidence
from ops_bus.events.runs import HandedOff, Heartbeat, LegEnded, LegStarted, UsageReported
from ops_bus.events.tasks import AttemptEnded, LeaseHeld, Listing, TaskAdded, TaskListed, WorkerUnfit
from ops_bus.events.turns import Tokens, Usage
from ops_console.queries.tasks import task_views
from ops_console.rules.inbox import inbox_of
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Attempt, Task
from tests.support.task_queue import Queue
from tests.support.timeline import incidents


def spend(queue, attempt, usd):
    usage = Usage(model="m", tokens=Tokens(input=100), cost_usd=usd, message=attempt.id)
    assert queue.agent(attempt.worker, UsageReported(run=attempt.id, usage=usage)) is None


def test_the_most_urgent_task_goes_first_and_then_the_oldest():
    queue = Queue()
    low, old, new, top = (queue.add(str(n), priority=p) for n, p in enumerate((5, 2, 2, 1)))
    assert [queue.work().task for _ in range(4)] == [top, old, new, low]


def test_of_two_bids_for_one_task_the_first_in_the_stream_wins():
    queue = Queue()
    queue.add()
    assert queue.bid("two").host == "two"
    assert queue.bid("one") is None


def test_a_worker_takes_no_more_than_its_concurrency_on_one_host():
    queue = Queue("[workers.pair]\nconcurrency = 2")
    for subject in "abcd":
        queue.add(subject)
    assert [bool(queue.bid(host, "pair")) for host in ("one", "one", "one", "two")] == [
        True,
        True,
        False,
        True,
    ]


def test_a_lists_tasks_go_only_to_a_worker_that_names_the_list():
    queue = Queue('[workers.clerk]\nsources = ["backlog"]')
    queue.operator(TaskListed(source="backlog", task="7", listing=Listing(subject="Old")))
    assert queue.bid() is None
    queue.add(priority=1)
    assert queue.bid(worker="clerk").task == "7"


def test_the_runs_heartbeats_hold_the_lease_across_a_handoff():
    queue = Queue()
    task = queue.add()
    attempt = queue.start()
    queue.wait("10m", lambda: queue.agent("fixer", Heartbeat(run=attempt.id)))
    queue.agent("fixer", HandedOff(run=attempt.id))
    queue.wait("80s")
    queue.restart()
    queue.wait("10m", lambda: queue.agent("fixer", Heartbeat(run=attempt.id, leg=2)))
    assert queue.bid("two") is None
    queue.end(attempt, leg=2)
    assert (queue.task(task).state, queue.task(task).attempts) == ("done", 1)


@pytest.mark.parametrize(("sign", "state"), [("exited", "succeeded"), ("crashed", "failed")])
def test_a_part_of_the_command_does_not_complete_the_task(sign, state):
    queue = Queue()
    task = queue.add()
    attempt = queue.start()
    queue.agent("fixer", inferred_end(attempt.id, 1, [Evidence(witness="part", sign="done")], 0))
    queue.wait("2m", lambda: queue.agent("fixer", Heartbeat(run=attempt.id)))
    assert queue.task(task).is_open
    queue.agent("fixer", inferred_end(attempt.id, 1, [Evidence(witness="exit", sign=sign)], 0))
    queue.wait("3s")
    assert (queue.get(Attempt, attempt.id).state, queue.task(task).is_open) == (state, state == "failed")


def test_a_lease_without_a_run_lapses_at_its_deadline_unless_the_worker_holds_it():
    queue = Queue()
    task = queue.add()
    attempt = queue.bid()
    queue.wait("5m", lambda: queue.agent("fixer", LeaseHeld(lease=attempt.id)))
    queue.wait(89)
    assert queue.task(task).state == "running"
    queue.wait(1)
    assert queue.task(task).state == "deferred"


def test_a_revived_worker_does_not_get_its_lease_back_and_its_completion_is_refused():
    queue = Queue()
    task = queue.add()
    first = queue.start()
    queue.wait("3m")
    second = queue.start("two")
    queue.agent("fixer", Heartbeat(run=first.id))
    assert [(each.kind, each.run) for each in inbox_of(queue.world, "fixer").messages] == [("stop", first.id)]
    queue.end(first)
    assert "attempt 1" in queue.agent("fixer", AttemptEnded(lease=first.id, step="after"))
    assert (queue.task(task).state, second.number) == ("running", 2)
    queue.end(second)
    assert [each.state for each in queue.rows(Attempt)] == ["failed", "succeeded"]


@pytest.mark.parametrize("ending", ["silent_stop", "failed", "out_of_time", None])
def test_a_run_that_does_not_end_done_is_retried_and_then_goes_to_the_operator(ending):
    queue = Queue()
    task = queue.add()
    for _ in range(3):
        attempt = queue.start()
        if ending:
            queue.end(attempt, ending)
        queue.wait("3m")
    assert (queue.task(task).state, queue.bid()) == ("blocked", None)
    (incident,) = incidents(queue, "task_blocked")
    assert (ending or "lost") in incident.reason
    queue.decide(task, "retry")
    assert queue.bid().number == 4
    assert incidents(queue, "task_blocked")[0].state == "cleared"


def test_exit_status_0_does_not_complete_a_task_whose_silent_stop_is_reported_just_after():
    queue = Queue()
    task = queue.add()
    attempt = queue.start()
    queue.end(attempt, inferred=True)
    queue.end(attempt, "silent_stop")
    queue.wait(10)
    assert queue.task(task).state == "deferred"


def test_a_late_error_leaves_a_finished_task_finished():
    queue = Queue()
    task = queue.add()
    attempt = queue.start()
    queue.end(attempt, inferred=True)
    queue.wait(10)
    queue.end(attempt, "failed")
    assert queue.agent("fixer", AttemptEnded(lease=attempt.id, step="after", error="late"))
    assert queue.task(task).state == "done"


def test_with_verify_only_the_workers_report_after_a_good_run_completes_the_task():
    queue = Queue()
    task = queue.add()
    attempt = queue.start(verifies=True, follows_up=True)
    report = AttemptEnded(lease=attempt.id, step="verify")
    assert "is working" in queue.agent("fixer", report)
    queue.end(attempt)
    assert "belongs to fixer" in queue.agent("intruder", report)
    assert queue.task(task).state == "running"
    queue.agent("fixer", report)
    assert queue.task(task).verified_by == "the verify command of fixer (attempt 1)"


def test_dropping_a_running_task_stops_its_run():
    queue = Queue()
    task = queue.add()
    attempt = queue.start()
    queue.decide(task, "drop")
    assert [message.kind for message in inbox_of(queue.world, "fixer").messages] == ["stop"]
    queue.end(attempt)
    assert queue.task(task).state == "dropped"


def test_past_the_nights_spend_only_urgent_tasks_start():
    queue = Queue("[spend]\nper_night = 1")
    queue.add("Costly")
    ordinary = queue.add("Ordinary", priority=3)
    attempt = queue.start()
    spend(queue, attempt, 1.5)
    queue.end(attempt)
    assert queue.bid() is None
    urgent = queue.add("Outage", priority=1)
    attempt = queue.start()
    spend(queue, attempt, 1)
    assert (attempt.task, queue.get(Run, attempt.id).order) == (urgent, None)
    queue.end(attempt)
    queue.end_night()
    assert queue.bid().task == ordinary


def test_a_parents_effort_includes_failed_attempts_and_says_what_is_unknown():
    queue = Queue()
    parent = queue.add("Audit")
    queue.add("One", parent=parent)
    for outcome, usd in (("failed", 0.25), ("silent_stop", None), ("done", 0.5)):
        attempt = queue.start()
        queue.wait(20)
        if usd:
            spend(queue, attempt, usd)
        queue.end(attempt, outcome)
        queue.wait("1m")
    for row in task_views(queue.commit(), queue.rows(Task)):
        assert [row[name] for name in ("cycles", "elapsed_seconds", "cost_usd", "runs_without_cost")] == [
            3,
            60,
            0.75,
            1,
        ]


def test_an_unfit_worker_is_one_incident_until_it_takes_a_task():
    queue = Queue()
    queue.sidecar("one", *[WorkerUnfit(worker="fixer", error="no key")] * 2)
    queue.add()
    queue.bid()
    assert [incident.state for incident in incidents(queue, "worker_unfit")] == ["cleared"]


MOVES = [
    "add",
    "subtask",
    "bid",
    "bid",
    "start",
    "beat",
    "done",
    "done",
    "failed",
    "report",
    "drop",
    "wait",
    "restart",
]


@given(st.lists(st.tuples(st.sampled_from(MOVES), st.integers(0, 5)), min_size=20, max_size=60))
def test_in_any_order_a_task_has_one_lease_at_most_and_is_completed_once(moves):
    queue = Queue("[tasks]\nretry_after = 1")
    tasks = [queue.add()]
    leases = [queue.bid().id]
    for move, number in moves:
        task, lease = tasks[number % len(tasks)], leases[-1 - number % len(leases)]
        reports = {
            "subtask": TaskAdded(subject=f"Part {number}", run=lease),
            "start": LegStarted(run=lease),
            "beat": Heartbeat(run=lease),
            "done": LegEnded(run=lease, outcome="done", inferred=number > 2),
            "failed": LegEnded(run=lease, outcome="failed"),
            "report": AttemptEnded(lease=lease, step="after"),
        }
        if move in reports:
            queue.agent("fixer", reports[move])
        elif move == "add":
            tasks.append(queue.add(f"Task {number}"))
        elif move == "bid":
            leases += [won.id for won in [queue.bid(f"host{number}", follows_up=number > 3)] if won]
        elif move == "drop":
            queue.decide(task, "drop")
        else:
            queue.wait(1 + 20 * number) if move == "wait" else queue.restart()
        running = [each.id for each in queue.world.open(Task) if each.state == "running"]
        assert sorted(attempt.task for attempt in queue.world.open(Attempt)) == running
    assert max(Counter(each.task for each in queue.rows(Attempt, state="succeeded")).values(), default=0) <= 1


@pytest.mark.parametrize("has_run", [False, True])
def test_a_lease_goes_by_its_workers_own_patience(has_run):
    queue = Queue('[agents.fixer.legs]\nheartbeat = "5m"\nlost_after = "15m"\n')
    task = queue.add()
    queue.end(queue.start(follows_up=True)) if has_run else queue.bid()
    queue.wait(899)
    assert queue.task(task).state == "running"
    queue.wait(1)
    assert "silent for 15m" in queue.task(task).reason
