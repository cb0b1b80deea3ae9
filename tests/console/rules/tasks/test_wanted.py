"""Work is done only while it is wanted: by the operator, by its sensor and by its finding."""

from itertools import count

import pytest

from ops_bus.events.findings import (
    FindingDecided,
    FindingRaised,
    FindingResolved,
    FindingsMerged,
    ScanCompleted,
)
from ops_bus.events.runs import StopOrdered
from ops_bus.events.tasks import SensorBid, SensorRan, TaskAdded, TaskDecided
from ops_console.rules.findings.rows import Finding
from ops_console.rules.tasks.rows import Task
from tests.support.task_queue import Queue
from tests.support.timeline import SLOW, incidents

LINK = TaskAdded(subject="Mend the link", key="link")
AUDIT = TaskAdded(subject="Audit", key="audit")
PAGE = TaskAdded(subject="Mend the page", parent="audit")
_scans = (f"s-{number}" for number in count())


@pytest.fixture
def queue():
    findings = '[findings]\nfile_when = "at-once"\n[tasks]\nfrom_findings = true\n'
    return Queue(SLOW + findings + '[sensors.links]\nevery = "1m"\n')


def sense(queue, *printed, after="1m"):
    queue.wait(after)
    queue.sidecar("one", SensorBid(sensor="links", bid=(scan := next(_scans))))
    for event in (*printed, ScanCompleted(scan=scan)):
        assert queue.agent("links", event) is None
    assert queue.sidecar("one", SensorRan(bid=scan)) is None


def tasks(queue):
    return sorted(queue.rows(Task), key=lambda task: task.position)


def states(queue):
    return [task.state for task in tasks(queue)]


@pytest.mark.parametrize("leg", [None, 1])
@pytest.mark.parametrize("outcome", ["stopped", "failed", "done"])
def test_the_operators_stop_holds_until_they_retry(queue, leg, outcome):
    task, attempt = queue.add(), queue.start()
    queue.operator(StopOrdered(run=attempt.id, leg=leg, reason="wrong bucket"))
    assert queue.task(task).state == "running"
    queue.end(attempt, outcome)
    queue.wait("10m")
    assert (queue.task(task).state, queue.task(task).failures, queue.bid()) == ("blocked", 0, None)
    assert "wrong bucket" in queue.task(task).reason
    queue.decide(task, "retry")
    queue.work()
    assert queue.task(task).state == "done"


@pytest.mark.parametrize("has_next_attempt", [False, True])
def test_so_does_a_stop_of_a_lost_run(queue, has_next_attempt):
    task, lost = queue.add(), queue.start()
    queue.wait("70m")
    following = has_next_attempt and queue.start()
    assert queue.operator(StopOrdered(run=lost.id)) is None
    if following:
        queue.end(following, "failed")
    assert queue.task(task).state == "blocked"


def test_a_stop_by_a_signal_is_only_a_failure(queue):
    task = queue.add()
    queue.work("stopped")
    assert (queue.task(task).state, queue.task(task).failures) == ("deferred", 1)


def test_a_sensor_that_wavers_undoes_no_stop(queue):
    sense(queue, LINK)
    queue.operator(StopOrdered(run=(attempt := queue.start()).id))
    queue.end(attempt, "stopped")
    sense(queue)
    sense(queue, LINK)
    assert states(queue) == ["dropped", "blocked"]


@pytest.mark.parametrize("how", ["add", "retry"])
def test_a_drop_holds_for_the_whole_tree_until_the_operator_asks_again(queue, how):
    keyed = TaskAdded(subject="Mend the form", key="form", parent="audit", once=True)
    sense(queue, AUDIT, PAGE, keyed)
    queue.decide(root := tasks(queue)[0].id, "drop")
    sense(queue, AUDIT, PAGE, keyed, TaskAdded(subject="New", parent="form"))
    assert set(states(queue)) == {"dropped"}
    queue.add("Audit", key="audit") if how == "add" else queue.decide(root, "retry")
    sense(queue, AUDIT, PAGE, keyed)
    assert [task.subject for task in tasks(queue) if task.is_open] == ["Audit", PAGE.subject, keyed.subject]


def test_a_dropped_subtask_stays_dropped_under_its_parents_next_episodes(queue):
    sense(queue, AUDIT, PAGE)
    queue.decide(tasks(queue)[1].id, "drop")
    for _ in range(2):
        queue.work()
        sense(queue, AUDIT, PAGE)
    assert {task.state for task in tasks(queue) if task.parent_task} == {"dropped"}


def test_a_task_that_has_failed_is_dropped_when_its_sensor_lacks_it(queue):
    sense(queue, LINK)
    queue.work("failed")
    sense(queue)
    assert states(queue) == ["dropped"]


@pytest.mark.parametrize(("outcome", "state"), [("done", "done"), ("failed", "dropped")])
def test_an_attempt_under_way_may_finish_but_none_follows_it(queue, outcome, state):
    sense(queue, LINK)
    attempt = queue.start()
    sense(queue)
    queue.end(attempt, outcome)
    assert states(queue) == [state]


def find(queue, key="disk", **fields):
    queue.agent("scout", FindingRaised(title=f"The {key} is broken", key=key, evidence=key, **fields))
    return next(each.id for each in queue.rows(Finding) if each.key == key)


@pytest.mark.parametrize("decision", ["dismiss", "resolve"])
def test_no_work_is_done_for_a_finding_that_is_gone(queue, decision):
    finding = find(queue)
    queue.work("failed")
    queue.operator(FindingDecided(finding=finding, decision=decision))
    assert states(queue) == ["dropped"]
    find(queue, severity="critical")
    assert states(queue) == ["dropped", "open"]


def test_a_dismissal_stops_the_worker_but_its_own_resolution_does_not(queue):
    dismissed, _ = find(queue), find(queue, "queue")
    attempts = [queue.start(host) for host in ("one", "two")]
    queue.operator(FindingDecided(finding=dismissed, decision="dismiss"))
    queue.agent("fixer", FindingResolved(key="queue", run=attempts[1].id))
    queue.end(attempts[1])
    assert states(queue) == ["dropped", "done"]


def test_merged_findings_have_one_task(queue):
    queue.operator(FindingsMerged(finding=find(queue), into=find(queue, "volume")))
    assert states(queue) == ["dropped", "open"]


def test_a_drop_holds_against_a_finding_that_comes_back_no_worse(queue):
    find(queue)
    queue.decide(tasks(queue)[0].id, "drop")
    for severity, expected in (("medium", ["dropped"]), ("critical", ["dropped", "open"])):
        queue.wait("1m")
        queue.agent("scout", FindingResolved(key="disk"))
        find(queue, severity=severity)
        assert states(queue) == expected


def go_round(queue, *printed, rounds=3, **options):
    for _ in range(rounds):
        sense(queue, *printed, **options)
        queue.work()
    sense(queue, *printed, **options)
    return tasks(queue)[-1]


@pytest.mark.parametrize("printed", [[LINK], [AUDIT, PAGE]])
def test_work_that_is_done_with_no_effect_goes_to_the_operator(queue, printed):
    task = go_round(queue, *printed)
    assert (task.state, len(incidents(queue, "task_blocked"))) == ("blocked", 1)
    queue.decide(task.id, "retry")
    task = go_round(queue, *printed)
    assert task.state == "blocked"
    queue.operator(TaskDecided(task=task.id, decision="retry", recurring=True))
    assert go_round(queue, *printed, rounds=6).state == "open"


def test_routine_work_is_not_taken_for_that(queue):
    assert go_round(queue, LINK, after="6h").state == "open"
    queue.work()
    assert go_round(queue, TaskAdded(subject="Tidy up", recurring=True)).state == "open"


@pytest.mark.parametrize(
    ("sign", "state"), [("gone", "open"), ("check", "open"), ("count", "open"), ("time", "blocked")]
)
def test_what_shows_an_effect(queue, sign, state):
    for number in range(4):
        detail = {"count": f"{9 - number} errors", "time": f"seen at 2026-12-24T20:0{number}:00Z"}.get(
            sign, ""
        )
        done_when = "check:health" if sign == "check" else ""
        sense(queue, TaskAdded(subject="Lint", detail=detail, done_when=done_when))
        if number < 3:
            queue.work()
            if sign == "check":
                queue.run_check()
            if sign == "gone":
                sense(queue)
    assert states(queue) == ["done", "done", "done", state]


def test_a_sensor_drops_nothing_that_the_operator_added(queue):
    queue.add("Mine", source="links")
    sense(queue, AUDIT)
    queue.agent("scout", TaskAdded(subject="Part", key="part", parent="audit"))
    queue.add("Mine too", source="other", parent="part")
    sense(queue)
    assert "dropped" not in states(queue)


@pytest.mark.parametrize(("outcome", "state"), [("done", "done"), ("failed", "dropped")])
def test_an_unlisted_parent_goes_with_the_subtask_under_way(queue, outcome, state):
    sense(queue, AUDIT, PAGE)
    attempt = queue.start()
    queue.agent("scout", TaskAdded(subject="Also", parent="audit"))
    sense(queue)
    queue.end(attempt, outcome)
    assert states(queue) == [state, state, "dropped"]


def test_a_subtask_that_comes_after_its_parent_was_dropped_is_dropped(queue):
    finding, attempt = find(queue), queue.start()
    queue.operator(FindingDecided(finding=finding, decision="dismiss"))
    queue.agent("fixer", TaskAdded(subject="Late", run=attempt.id))
    assert states(queue) == ["dropped", "dropped"]


@pytest.mark.parametrize(("decision", "state"), [("retry", "open"), ("drop", "dropped")])
def test_a_stop_holds_the_agents_subtasks_until_the_operator_decides(queue, decision, state):
    parent, attempt = queue.add(), queue.start()
    queue.agent("fixer", TaskAdded(subject="Early", key="early", run=attempt.id))
    queue.operator(StopOrdered(run=attempt.id))
    queue.agent("fixer", TaskAdded(subject="Late", run=attempt.id))
    queue.end(attempt, "stopped")
    queue.agent("fixer", TaskAdded(subject="Deeper", parent="early"))
    queue.restart()
    assert (queue.bid(), len(incidents(queue, "task_blocked"))) == (None, 1)
    queue.decide(parent, decision)
    assert states(queue) == [state, "waiting" if state == "open" else state, state, state]


def test_the_operator_may_let_one_held_subtask_go_and_their_own_is_not_held(queue):
    parent, attempt = queue.add(), queue.start()
    queue.add("Mine", parent=parent)
    queue.operator(StopOrdered(run=attempt.id))
    queue.agent("fixer", TaskAdded(subject="Late", run=attempt.id))
    queue.end(attempt, "stopped")
    queue.decide(tasks(queue)[-1].id, "retry")
    assert states(queue) == ["blocked", "open", "open"]


@pytest.mark.parametrize(
    ("detail", "figures", "state"),
    [
        ("HTTP 500 after {} ms", (400, 300, 200, 100), "blocked"),
        ("{} errors", (5, 7, 6, 9), "blocked"),
        ("request req_{}a8f3k2m9x7q1", (4, 3, 2, 1), "blocked"),
        ("errors: {}", ("1,200", 900, 800, 20), "open"),
        ("word " * 200 + "{}", ("alpha", "beta", "gamma", "delta"), "open"),
    ],
    ids=["duration", "wavering count", "id", "falling count", "long text"],
)
def test_figures_that_merely_change_show_no_effect(queue, detail, figures, state):
    for figure in figures:
        if states(queue):
            queue.work()
        sense(queue, TaskAdded(subject="Mend it", detail=detail.format(figure)))
    assert states(queue)[-1] == state
