"""The provider's trouble holds a worker's queue, and is charged to no task."""

import pytest

from ops_bus.endings import Evidence
from ops_bus.events.runs import TurnTaken
from ops_bus.events.turns import Turn
from ops_bus.events.watch import IncidentAcknowledged
from ops_console.queries.needs import needs_you
from ops_console.queries.tasks import task_views
from ops_console.report.failures import failures_among
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.pauses import MAX_RELAPSES, MAX_SETBACKS, Pause
from tests.support.task_queue import WORK, Queue
from tests.support.timeline import SLOW, incidents, notices

CONFIG = SLOW + "[workers.wide]\nconcurrency = 3\n"


@pytest.fixture
def queue():
    return Queue(CONFIG)


def meet(queue, trouble, attempt=None, resets_in=None):
    attempt = attempt or queue.start()
    until = resets_in and queue.now + resets_in
    assert queue.end(attempt, "failed", reason=f"provider: {trouble}", trouble=trouble, until=until) is None
    return attempt


def wait_out(queue):
    (pause,) = queue.world.open(Pause)
    waited = pause.due_at - queue.now
    queue.wait(waited - 0.5)
    assert queue.bid(worker=pause.worker) is None
    queue.wait(0.5)
    return waited


def needs(queue):
    return [need.kind for need in needs_you(queue.commit())]


def test_a_usage_limit_holds_that_hosts_queue_until_the_reset_and_then_needs_nobody(queue):
    first, second = queue.add("One"), queue.add("Two")
    meet(queue, "limit", resets_in=7200)
    assert (queue.task(first).state, queue.task(first).failures) == ("open", 0)
    assert needs(queue) == ["worker_paused"]
    assert "fixer on one waits until 22:00" in task_views(queue.commit(), [queue.task(second)])[0]["reason"]
    queue.end(queue.start("two"))
    assert queue.task(first).state == "done"
    assert wait_out(queue) == 7200
    queue.work()
    assert (queue.task(second).state, needs(queue)) == ("done", [])


def test_attempts_under_way_share_one_pause_and_one_probe_goes_first(queue):
    for name in "ABCD":
        queue.add(name)
    for attempt in [queue.start(worker="wide") for _ in range(3)]:
        meet(queue, "outage", attempt)
    assert wait_out(queue) == 60
    probe = queue.start(worker="wide")
    assert (queue.task(probe.task).subject, queue.bid(worker="wide")) == ("D", None)
    queue.agent("wide", TurnTaken(run=probe.id, turn=Turn(kind="tools")))
    assert queue.bid(worker="wide")
    assert needs(queue) == []


def test_a_limit_that_a_straggler_meets_outlasts_the_outage(queue):
    queue.add("A"), queue.add("B")
    first, second = queue.start(worker="wide"), queue.start(worker="wide")
    meet(queue, "outage", first)
    meet(queue, "limit", second, resets_in=3600)
    assert (needs(queue), wait_out(queue)) == (["worker_paused"], 3600)


@pytest.mark.parametrize(("trouble", "resets_in"), [("outage", None), ("limit", -5)])
def test_the_pause_grows_and_stays_one_line_and_one_notice(queue, trouble, resets_in):
    tasks, waits = [queue.add(name) for name in "AB"], []
    for _ in range(8):
        meet(queue, trouble, resets_in=resets_in)
        waits.append(wait_out(queue))
    assert waits == [60, 120, 240, 480, 960, 1800, 1800, 1800]
    assert {(queue.task(each).state, queue.task(each).failures) for each in tasks} == {("open", 0)}
    assert (needs(queue), len(notices(queue))) == (["worker_paused"], 1)
    assert [each.standing for each in failures_among(queue.commit(), queue.rows(Run))] == [{"requeued": 8}]


def test_two_workers_that_meet_one_trouble_are_one_line(queue):
    queue.add()
    for worker in ("fixer", "wide"):
        attempt = queue.start(worker=worker)
        said = Evidence(witness="exit", sign="failed", reason="It failed", cause="API Error: 529")
        queue.end(attempt, "failed", trouble="outage", inferred=True, evidence=(said,))
    assert needs(queue) == ["worker_paused"]


def test_a_task_that_brings_the_outage_on_starves_nobody_and_goes_to_the_operator(queue):
    poison, others = queue.add("Poison", priority=1), [queue.add(f"Other {n}") for n in range(MAX_RELAPSES)]
    for other in others:
        assert meet(queue, "outage").task == poison
        wait_out(queue)
        assert queue.work().task == other
    meet(queue, "outage")
    assert queue.task(poison).state == "blocked"


def test_a_task_that_is_alone_does_not_go_round_for_ever(queue):
    task = queue.add()
    for _ in range(MAX_SETBACKS - 1):
        meet(queue, "outage")
        wait_out(queue)
    meet(queue, "outage")
    assert queue.task(task).state == "blocked"


def test_a_refused_key_is_told_once_and_tried_hourly(queue):
    task = queue.add()
    meet(queue, "key")
    queue.operator(IncidentAcknowledged(incident=incidents(queue, "worker_paused")[0].id))
    assert wait_out(queue) == 3600
    meet(queue, "key")
    assert needs(queue) == []
    wait_out(queue)
    queue.work()
    assert (queue.task(task).state, queue.world.open(Pause)) == ("done", [])


@pytest.mark.parametrize("trouble", ["limit", "outage", "key"])
@pytest.mark.parametrize("how", ["retry", "apply"])
def test_the_operator_ends_a_pause(queue, trouble, how):
    queue.add("One")
    other = queue.add("Two")
    meet(queue, trouble, resets_in=7200)
    queue.restart()
    assert (queue.decide(other, "retry") if how == "retry" else queue.configure(CONFIG + WORK)) is None
    assert queue.bid()


def test_the_next_attempt_still_learns_of_the_last_real_failure(queue):
    queue.add()
    queue.end(queue.start(), "failed", reason="the tests fail")
    queue.wait("1m")
    meet(queue, "outage")
    wait_out(queue)
    assert "the tests fail" in queue.bid().last_failure


def test_a_pause_with_nothing_left_to_hold_ends(queue):
    task = queue.add()
    meet(queue, "outage")
    queue.decide(task, "drop")
    queue.wait("1m")
    assert needs(queue) == []


def acknowledge(queue):
    queue.operator(IncidentAcknowledged(incident=incidents(queue, "worker_paused")[0].id))


@pytest.mark.parametrize(
    ("trouble", "resets_in", "is_news"),
    [("limit", 900, False), ("limit", 6 * 86400, True), ("key", None, True)],
)
def test_a_much_longer_wait_or_another_trouble_is_news(queue, trouble, resets_in, is_news):
    queue.add()
    meet(queue, "limit", resets_in=600)
    acknowledge(queue)
    wait_out(queue)
    meet(queue, trouble, resets_in=resets_in)
    assert needs(queue) == ["worker_paused"] * is_news


def test_so_are_short_waits_that_go_on_for_a_day(queue):
    queue.add()
    meet(queue, "limit", resets_in=5 * 3600)
    acknowledge(queue)
    for _ in range(6):
        assert needs(queue) == []
        wait_out(queue)
        meet(queue, "limit", resets_in=5 * 3600)
    assert needs(queue) == ["worker_paused"]


@pytest.mark.parametrize("has_others", [False, True])
def test_a_task_that_looks_like_a_refused_key_starves_nobody_and_is_not_blamed_alone(queue, has_others):
    poison = queue.add("Poison", priority=1)
    others = [queue.add(name) for name in "AB" * has_others]
    for _ in range(MAX_SETBACKS + len(others)):
        attempt = queue.start()
        if attempt.task == poison:
            meet(queue, "key", attempt)
            queue.wait("1h")
        else:
            queue.end(attempt)
    assert all(queue.task(each).state == "done" for each in others)
    assert queue.task(poison).state == ("blocked" if has_others else "open")


@pytest.mark.parametrize("trouble", ["limit", "outage", "key"])
def test_a_wait_that_is_over_is_not_told_as_one_when_another_host_did_the_work(queue, trouble):
    queue.add()
    meet(queue, trouble, resets_in=600)
    wait_out(queue)
    queue.end(queue.start("two"))
    queue.wait("5m")
    assert needs(queue) == ["worker_paused"] * (trouble == "key")
    assert "waits until" not in incidents(queue, "worker_paused")[0].reason
