"""A subtask is taken by its parent's workers, or else somebody is told."""

from ops_bus.events.tasks import TaskAdded
from tests.support.task_lists import import_list
from tests.support.task_queue import Queue
from tests.support.timeline import incidents

LISTER = '[workers.lister]\nsources = ["backlog"]\n'
EPIC = "id,subject,status\nE1,Epic,open\n"


def split_up(queue, attempt):
    queue.agent(attempt.worker, TaskAdded(subject="Part", run=attempt.id))
    queue.end(attempt)


def test_subtasks_at_any_depth_go_to_the_workers_of_their_parent(tmp_path):
    queue = Queue(LISTER)
    import_list(queue, tmp_path / "backlog.csv", EPIC)
    for _ in range(2):
        split_up(queue, queue.start(worker="lister"))
    queue.end(queue.start(worker="lister"))
    assert (queue.task("E1").state, incidents(queue, "no_worker")) == ("done", [])


def test_a_worker_that_asks_for_them_by_source_gets_them_instead(tmp_path):
    queue = Queue(LISTER + '[workers.second]\nsources = ["lister"]\n')
    import_list(queue, tmp_path / "backlog.csv", EPIC)
    split_up(queue, queue.start(worker="lister"))
    assert queue.bid(worker="lister") is None
    assert queue.bid(worker="second")


def test_a_subtask_that_has_lost_its_workers_is_told_until_it_has_one(tmp_path):
    queue = Queue(LISTER)
    import_list(queue, tmp_path / "backlog.csv", EPIC)
    split_up(queue, queue.start(worker="lister"))
    for _ in range(2):
        queue.configure("")
    assert [(each.state, each.occurrences) for each in incidents(queue, "no_worker")] == [("open", 1)]
    queue.configure(LISTER)
    assert [each.state for each in incidents(queue, "no_worker")] == ["cleared"]


def test_a_list_that_people_work_on_is_no_incident_but_a_stray_subtask_is(tmp_path):
    queue = Queue(LISTER)
    import_list(queue, tmp_path / "ours.csv", "id,subject,parent\nA,Plan,\nB,Step,A\n")
    assert not incidents(queue, "no_worker")
    import_list(queue, tmp_path / "backlog.csv", EPIC)
    import_list(queue, tmp_path / "other.csv", "id,subject,parent\nS1,Stray,E1\n")
    assert [each.key for each in incidents(queue, "no_worker")] == ["S1"]
