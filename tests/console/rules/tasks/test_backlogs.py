"""Tasks for which no sidecar bids are told, and a queue that has a reason to wait is not."""

import pytest

from ops_bus.events.tasks import WorkerUnfit
from tests.support.task_queue import Queue
from tests.support.timeline import SLOW, incidents


def overdue(queue):
    return [each.key for each in incidents(queue, "worker_overdue") if each.is_open]


@pytest.mark.parametrize("end", ["bid", "drop", "remove"])
def test_a_worker_that_no_sidecar_runs_is_told_while_tasks_wait(end):
    queue = Queue(SLOW)
    task = queue.add()
    queue.wait(3599)
    assert overdue(queue) == []
    queue.restart()
    queue.wait(1)
    assert overdue(queue) == ["fixer"]
    {"bid": queue.bid, "drop": lambda: queue.decide(task, "drop"), "remove": lambda: queue.configure("")}[
        end
    ]()
    assert overdue(queue) == []


def test_a_queue_that_another_worker_is_busy_with_is_told_only_when_that_stops():
    queue = Queue(SLOW + "[workers.spare]\n[agents.fixer.legs]\nlost_after = '9h'\n")
    queue.add("One"), queue.add("Two")
    attempt = queue.start()
    queue.wait("5h")
    queue.end(attempt)
    queue.wait("59m")
    assert incidents(queue, "worker_overdue") == []
    queue.wait("9h")
    assert sorted(overdue(queue)) == ["fixer", "spare"]


@pytest.mark.parametrize("why", ["paused", "unfit", "deferred", "for a person"])
def test_a_queue_with_a_reason_to_wait_is_not(why):
    queue = Queue(SLOW if why != "for a person" else "")
    if why == "for a person":
        queue.configure('[workers.fixer]\nsources = ["audit"]\n')
    queue.add(not_before=queue.now + 86400 * (why == "deferred"))
    if why == "paused":
        queue.end(queue.start(), "failed", trouble="limit", until=queue.now + 86400)
    if why == "unfit":
        queue.sidecar("one", WorkerUnfit(worker="fixer", error="no such program"))
    queue.wait("5h")
    assert incidents(queue, "worker_overdue") == []


def test_a_refused_key_does_not_cover_for_a_host_that_has_gone_since():
    queue = Queue(SLOW)
    queue.add()
    queue.end(queue.start(), "failed", trouble="key")
    queue.wait("5h")
    assert overdue(queue) == ["fixer"]
