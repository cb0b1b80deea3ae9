import pytest

from ops_bus.events.findings import FindingRaised
from ops_bus.events.tasks import TaskAdded, TaskEdited
from ops_bus.ids import finding_id
from ops_console.rules.findings.rows import Finding
from ops_console.rules.tasks.conditions import checks_in
from ops_console.rules.tasks.editing import task_for
from ops_console.rules.tasks.rows import Task
from tests.support.task_queue import Queue
from tests.support.timeline import incidents

CHECKED = "The site is up (check:health)"
SLOW = '[legs]\nheartbeat = "5m"\nlost_after = "10m"\n'


def test_open_duplicates_merge_and_keep_the_higher_priority():
    queue = Queue()
    first = queue.add("Fix the  form", priority=4)
    assert queue.add("fix the form", priority=2, done_when="It submits") == first
    task = queue.task(first)
    assert (task.sightings, task.priority, task.done_when) == (2, 2, "It submits")


def test_a_duplicate_undoes_no_edit():
    queue = Queue()
    task = queue.add(priority=1)
    queue.operator(TaskEdited(task=task, priority=5))
    queue.add(priority=1)
    assert queue.task(task).priority == 5


def test_an_id_is_never_reused_even_after_a_restart():
    queue, ids = Queue(), set()
    for _ in range(3):
        ids.add(task := queue.add())
        queue.decide(task, "close")
        queue.restart()
    assert len(ids) == 3


def test_a_task_marked_once_is_not_added_again_after_it_closed():
    queue = Queue()
    task = queue.add(key="site#7", once=True)
    queue.work()
    assert queue.add("Retitled", key="site#7", once=True) == task
    assert len(queue.rows(Task)) == 1


def test_an_agents_task_bears_its_name_whatever_it_claims():
    queue = Queue()
    queue.agent("scout", TaskAdded(subject="Deploy", source="operator"))
    assert [task.source for task in queue.rows(Task)] == ["scout"]


def test_tasks_that_spawn_tasks_without_end_stop_at_the_depth_limit():
    queue = Queue("[tasks]\nmax_depth = 4")
    queue.add()
    refusals = []
    for _ in range(4):
        attempt = queue.start()
        refusals.append(queue.agent("fixer", TaskAdded(subject="Follow up", run=attempt.id)))
        queue.end(attempt)
    assert refusals[:3] == [None] * 3
    assert "max_depth" in refusals[3]
    assert sorted((task.depth, task.state) for task in queue.rows(Task)) == [
        (n, "done") for n in (1, 2, 3, 4)
    ]
    assert queue.bid() is None


def test_past_the_limit_of_open_tasks_new_ones_are_refused():
    queue = Queue("[tasks]\nmax_open = 1")
    queue.add()
    assert "max_open" in queue.operator(TaskAdded(subject="Another"))


def test_a_task_waits_until_the_instant_of_its_not_before_time():
    queue = Queue()
    task = queue.add(not_before=queue.now + 60)
    queue.wait(59)
    assert queue.bid() is None
    queue.wait(1)
    assert queue.bid().task == task


def test_an_edit_that_would_have_no_effect_says_so():
    queue = Queue()
    task = queue.add(priority=2)
    assert "no effect" in queue.operator(TaskEdited(task=task, priority=2))
    queue.decide(task, "close")
    assert "is done: an edit would have no effect" in queue.operator(TaskEdited(task=task, priority=1))


@pytest.mark.parametrize(
    ("sentence", "name"),
    [("It loads, check:home-page.", "home-page"), ("Health check: passes", ""), ("precheck:x is green", "")],
)
def test_a_sentence_names_a_check_only_in_so_many_words(sentence, name):
    assert checks_in(sentence, ()) == ((name,) if name else ())


def test_the_operator_cannot_name_a_check_that_is_not_defined():
    assert "no check 'helth'" in Queue().operator(TaskAdded(subject="Fix", done_when="check:helth"))


def test_a_task_with_a_check_closes_only_when_the_check_passes():
    queue = Queue()
    task = queue.add(done_when=CHECKED)
    queue.work()
    assert queue.task(task).state == "checking"
    queue.run_check("exit status 1: still down")
    assert queue.task(task).state == "deferred"
    queue.wait("1m")
    assert "still down" in queue.work().last_failure
    queue.run_check()
    assert (queue.task(task).state, queue.task(task).verified_by) == ("done", "check health on one")


def test_the_operators_close_only_asks_for_the_check():
    queue = Queue()
    task = queue.add(done_when=CHECKED)
    queue.decide(task, "close")
    queue.run_check("down")
    assert (queue.task(task).state, queue.task(task).failures) == ("open", 0)
    queue.decide(task, "close")
    queue.run_check()
    assert queue.task(task).state == "done"


def test_an_open_tasks_check_runs_again_daily():
    queue = Queue(SLOW)
    task = queue.add(done_when=CHECKED)
    for error, state in (("down", "open"), ("", "done")):
        queue.wait(86399)
        assert queue.begin_check() is None
        queue.restart()
        queue.wait(1)
        queue.run_check(error)
        assert queue.task(task).state == state


def test_a_check_that_began_before_the_work_ended_does_not_count():
    queue = Queue()
    task = queue.add(done_when=CHECKED)
    queue.decide(task, "close")
    early = queue.begin_check()
    queue.work()
    queue.sidecar("one", early)
    assert queue.task(task).state == "checking"


def test_a_check_whose_sidecar_dies_is_offered_again():
    queue = Queue()
    queue.add(done_when=CHECKED)
    queue.work()
    assert queue.begin_check()
    assert queue.begin_check() is None
    queue.wait("3m")
    assert queue.begin_check()


def test_a_check_that_nobody_runs_sends_its_task_to_the_operator():
    queue = Queue()
    task = queue.add(done_when=CHECKED)
    queue.work()
    queue.wait("15m")
    assert queue.task(task).state == "blocked"
    assert "no sidecar ran check health" in incidents(queue, "task_blocked")[0].reason


def test_a_parent_is_not_worked_and_closes_with_its_last_subtask_which_resolves_its_finding():
    queue = Queue('[findings]\nfile_when = "at-once"')
    queue.agent("scout", FindingRaised(title="Site is slow", key="slow", severity="high"))
    finding = queue.get(Finding, finding_id("", "slow", ""))
    queue.operator(task_for(finding))
    (parent,) = queue.rows(Task)
    subtasks = [queue.add(subject, parent=parent.id) for subject in ("Images", "Fonts")]
    assert "open subtasks" in queue.decide(parent.id, "close")
    assert queue.work().task == subtasks[0]
    assert (queue.task(parent.id).state, queue.get(Finding, finding.id).state) == ("waiting", "filed")
    queue.work()
    assert queue.task(parent.id).verified_by == "its subtasks: 2 done"
    assert queue.get(Finding, finding.id).state == "resolved"


def test_a_parent_with_a_check_still_needs_it():
    queue = Queue()
    parent = queue.add("Audit", done_when=CHECKED)
    queue.add(parent=parent)
    queue.work()
    assert queue.task(parent).state == "checking"


def test_dropping_every_subtask_does_not_complete_the_parent():
    queue = Queue()
    parent = queue.add("Audit")
    queue.decide(queue.add(parent=parent), "drop")
    assert queue.task(parent).state == "open"


def test_subtasks_do_not_complete_a_parent_whose_own_run_stopped_silently():
    queue = Queue()
    parent = queue.add("Audit")
    attempt = queue.start()
    queue.agent("fixer", TaskAdded(subject="Part", run=attempt.id))
    queue.end(attempt, "silent_stop")
    queue.work()
    assert queue.task(parent).state == "deferred"


def test_dropping_a_task_drops_those_below_it_and_resolves_no_finding():
    queue = Queue('[findings]\nfile_when = "at-once"\n[tasks]\nfrom_findings = true')
    queue.agent("scout", FindingRaised(title="Site is slow"))
    (parent,) = queue.rows(Task)
    queue.add(parent=queue.add(parent=parent.id))
    queue.decide(parent.id, "drop")
    assert [task.state for task in queue.rows(Task)] == ["dropped"] * 3
    assert queue.get(Finding, parent.finding).state == "filed"


def test_only_a_filed_finding_becomes_a_task():
    queue = Queue()
    queue.agent("scout", FindingRaised(title="Site is slow"))
    assert "is admitted" in queue.operator(task_for(queue.rows(Finding)[0]))
