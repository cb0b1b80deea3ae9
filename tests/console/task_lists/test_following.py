"""Which task a list's row is, and what comes of each edit to it."""

import pytest

from ops_bus.events.tasks import Listing, ListRegistered, TaskEdited, TaskListed
from ops_console.rules.tasks.rows import Task
from ops_console.task_lists.sources import Sources
from tests.support.task_lists import events_of, import_list
from tests.support.task_queue import Queue
from tests.support.timeline import incidents

HEADER = "id,subject,status"
UUID = "3f2b8c1e-9a4d-4e6f-8b7a-0c1d2e3f4a5b"


class Lists(Queue):
    def __init__(self, folder):
        super().__init__('[workers.clerk]\nsources = ["a"]')
        self.folder = folder

    def put(self, name, header, *rows, **options):
        return import_list(self, self.folder / f"{name}.csv", "\n".join([header, *rows, ""]), **options)

    def states(self):
        return {task.id: task.state for task in self.rows(Task)}

    def after(self, *statuses):
        """The state of one task after each status. None leaves its row out."""
        seen = []
        for status in statuses:
            self.put("a", "id,subject,status", *([] if status is None else [f"1,Mend it,{status}"]))
            seen.append(self.task("1").state)
        return seen

    def attempt(self, outcome="done"):
        self.end(self.start(worker="clerk"), outcome)

    def fills(self):
        return [(each.source, each.task, each.field, each.value) for each in Sources(self.commit()).fills()]


@pytest.fixture
def lists(tmp_path):
    return Lists(tmp_path)


def test_two_lists_that_count_from_1_close_and_fill_nothing_of_each_other(lists):
    site = ["1,Mend the form,open,,", "2,Translate the help,open,,", "3,,open,,"]
    lists.put("a", "id,subject,status,parent,done_when", *site)
    infra = ["1,Drop the database,open,,Gone", "2,Renew the key,done,1,", "3,Patch,done,,"]
    lists.put("b", "id,subject,status,parent,done_when", *infra)
    assert lists.states() == {
        "1": "open",
        "2": "open",
        "3": "open",
        "b:1": "open",
        "b:2": "done",
        "b:3": "done",
    }
    assert (lists.task("b:2").parent, lists.fills()) == ("b:1", [])
    lists.put("c", "id,subject,done_when", "1,Drop the database,")
    assert lists.fills() == [("c", "b:1", "done_when", "Gone")]


@pytest.mark.parametrize(
    ("task_id", "subject", "is_same"),
    [
        ("T-1", "fix signup form.", True),
        ("T-1", "", True),
        ("T-1", "Fix the sign-up form on phones", False),
        ("T-1", "Fix the sign-in form", False),
        ("migration-checklist-1", "Order pizza", False),
        (UUID, "Registration is broken", True),
    ],
)
def test_the_subject_tells_whether_an_id_is_the_same_task(lists, task_id, subject, is_same):
    lists.put("a", "id,subject", "7,Renew the key", "8,Buy milk", f"{task_id},Fix the sign-up form")
    lists.put("b", "id,subject", "7,Renew the key", "8,Buy milk", f"{task_id.lower()},{subject}")
    assert list(lists.task(task_id).listings) == (["a", "b"] if is_same else ["a"])


def test_a_row_keeps_its_task_however_it_is_reworded(lists):
    lists.put("a", "id,subject", "2,Fix the sign-up form")
    lists.put("b", "id,subject", "2,Fix the sign-up form")
    lists.put("b", "id,subject,done_when", "2,Registration is broken,It loads")
    assert lists.fills() == [("a", "2", "done_when", "It loads")]


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    ("column", "still", "closed"),
    [("subject", "open", "done"), ("subject", "", "cancelled"), ("what", "open", "failed")],
)
def test_a_guess_closes_nothing_that_another_list_has_open(lists, order, column, still, closed):
    for name in order:
        remarks = lists.put(name, f"id,{column},status", f"1,Set up CI,{still if name == 'a' else closed}")
    assert lists.states() == {"1": "open"}
    assert ["stays open for list a" in each and f"import {order[1]} with" in each for each in remarks] == [
        True
    ]
    lists.put("a", f"id,{column},status", f"1,Set up CI,{closed}")
    assert not lists.task("1").is_open


@pytest.mark.parametrize(
    ("header", "row"), [("id", UUID), ("number,url", "1,https://github.com/o/site/issues/1")]
)
def test_one_list_closes_a_task_that_is_surely_its_own_too(lists, header, row):
    lists.put("a", f"{header},status", f"{row},open")
    assert lists.put("b", f"{header},status", f"{row},done") == []
    assert list(lists.states().values()) == ["done"]


def test_same_ids_lets_a_held_closing_through_but_not_past_a_third_list(lists):
    lists.put("a", HEADER, "1,Set up CI,open", "2,Write it,open")
    lists.put("c", HEADER, "2,Write it,open")
    for same_ids in (None, True):
        lists.put("b", HEADER, "1,Set up CI,done", "2,Write it,done", same_ids=same_ids)
    assert lists.states() == {"1": "done", "2": "open"}
    lists.put("c", HEADER)
    assert lists.task("2").state == "done"


@pytest.mark.parametrize("status", ["done", "cancelled", "blocked"])
def test_a_list_that_lets_go_of_a_task_takes_its_word_with_it(lists, status):
    lists.put("a", HEADER, "1,Bill them,open", "2,Ship it,done")
    for same_ids in (True, False):
        lists.put("b", HEADER, f"1,Search,{status}", f"2,Index,{status}", same_ids=same_ids)
    assert [lists.task(each).state for each in "12"] == ["open", "done"]


def test_a_task_that_another_list_holds_open_is_not_offered_for_the_list_that_closed_it(lists):
    lists.put("a", HEADER, "1,Set up CI,done")
    lists.put("b", HEADER, "1,Set up CI,open")
    assert [lists.world.queue_length(Task, f"from {name}") for name in "ab"] == [0, 1]


def test_an_open_row_is_not_lost_in_work_that_is_over(lists):
    lists.after("open")
    lists.attempt()
    lists.put("b", HEADER, "1,Mend it,open")
    assert lists.states() == {"1": "done", "b:1": "open"}


def test_a_forgotten_lists_closing_does_not_stand_for_a_new_list(lists):
    lists.after("done", None)
    lists.put("b", "id,subject", "1,Mend it")
    assert lists.states() == {"1": "open"}


@pytest.mark.parametrize(("same_ids", "state"), [(None, "open"), (True, "done")])
def test_one_lists_subtasks_do_not_close_anothers_task_on_a_guess(lists, same_ids, state):
    lists.put("a", f"{HEADER},parent", "E,Launch,open,", "1,Release,open,E")
    for status in ("open", "done"):
        lists.put("b", f"{HEADER},parent", "1,Release,open,", f"2,Tag it,{status},1", same_ids=same_ids)
    assert (lists.task("1").state, lists.task("E").is_open) == (state, state == "open")


@pytest.mark.parametrize("status", ["", "Needs rework", "open"])
@pytest.mark.parametrize("column", ["closed_at", "closed"])
def test_a_changed_status_counts_although_the_closing_date_stays(lists, status, column):
    for each in ("done", status):
        lists.put("a", f"id,status,{column}", f"1,{each},2026-12-01")
    assert lists.states() == {"1": "open"}


def test_a_row_that_is_struck_out_is_dropped_and_can_come_back(lists, tmp_path):
    seen = []
    for row in ("b3 | three", "~~b3~~ | ~~three~~", "**b3** | three"):
        import_list(lists, tmp_path / "a.md", f"| id | task | status |\n|-|-|-|\n| {row} | open |\n")
        seen.append(lists.states())
    assert seen == [{"b3": "open"}, {"b3": "dropped"}, {"b3": "open"}]


def test_issues_go_by_their_address(lists):
    lists.put("a", "number,title,url", "1,Update the README,https://github.com/o/site/issues/1")
    lists.put("b", "number,title,state,url", "1,Update the README,closed,https://github.com/o/api/issues/1")
    lists.put("c", "Title,URL,Status", "Renamed,https://github.com/o/site/issues/1,Blocked")
    assert lists.states() == {"1": "blocked", "b:1": "done"}


def test_the_operator_can_say_that_ids_are_shared_or_not(lists):
    lists.put("a", "id,subject", "1,Tidy up")
    lists.put("b", "id,subject,status", "1,Tidy up,done", same_ids=False)
    lists.put("c", "id,subject", "1,Aufräumen")
    lists.put("c", "id,subject,status", "1,Aufräumen,blocked", same_ids=True)
    assert lists.states() == {"1": "blocked", "b:1": "done", "c:1": "dropped"}


def test_imports_that_wait_for_the_service_are_kept_apart_too(lists, tmp_path):
    texts = {"a": "1,Mend the form,open,", "b": "1,Drop the database,open,\n2,Copy it,open,1"}
    texts["c"] = "1,Mend the form,blocked,"
    for name, rows in texts.items():
        lists.operator(
            *events_of(tmp_path / f"{name}.csv", f"id,subject,status,parent\n{rows}", [], everything=True)
        )
    assert lists.states() == {"1": "blocked", "b:1": "waiting", "2": "open"}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_parent_that_a_list_lacks_is_not_a_strangers_task(lists, order):
    rows = {"a": "5,Mend the form,open,", "b": "9,Copy the data,open,5"}
    for name in order:
        lists.put(name, "id,subject,status,parent", rows[name])
    lists.put("b", "id,subject,status,parent", "9,Copy the data,done,5")
    assert sorted(lists.states().values()) == ["done", "open"]


def test_a_task_that_was_imported_under_its_trackers_inner_id_keeps_it(lists):
    lists.operator(TaskListed(source="a", task="10001", listing=Listing(subject="Coupons")))
    lists.put("a", "Summary,Issue key,Issue id,Status", "Coupons,SHOP-1,10001,Done")
    assert lists.states() == {"10001": "done"}


def test_subtasks_may_come_before_their_parents_and_circles_are_cut(lists):
    remarks = lists.put("a", "id,parent", "b,A", "a,", "x,y", "y,x", "z,z")
    assert (lists.task("b").parent, lists.task("a").state, lists.task("z").parent) == ("a", "waiting", "")
    assert "" in (lists.task("x").parent, lists.task("y").parent)
    assert ["circle" in remark for remark in remarks] == [True, True]


def test_a_task_keeps_each_lists_values_and_says_which_stands(lists):
    lists.put("a", "id,subject,done_when", "7,Mend it,")
    lists.put("b", "id,subject,done_when", "7,Mend it,It loads")
    (remark,) = lists.put("b", "id,subject,done_when", "7,Mend it now,It loads")
    assert (lists.task("7").subject, lists.task("7").done_when) == ("Mend it", "It loads")
    assert "another list's value stands" in remark
    lists.operator(TaskEdited(task="7", subject="Mine"))
    assert "console's own" in lists.put("a", "id,subject", "7,Changed")[0]
    assert lists.task("7").subject == "Mine"


@pytest.mark.parametrize(
    ("statuses", "states"),
    [
        (["open", "done", "open", "blocked", "open"], "open done open blocked open"),
        (["", None, "", None, "open"], "open dropped open dropped open"),
        (["done", "", "blocked", ""], "done open blocked open"),
        (["done", "cancelled", "failed", "done", "blocked"], "done dropped failed done blocked"),
        (["open", None, "done", None, ""], "open dropped done done open"),
    ],
)
def test_a_task_follows_its_row(lists, statuses, states):
    assert lists.after(*statuses) == states.split()
    assert not incidents(lists, "task_blocked")


@pytest.mark.parametrize("statuses", [["done", "open"], ["reopened"]])
def test_a_list_reopens_what_a_worker_did(lists, statuses):
    lists.after("open")
    lists.attempt()
    assert lists.after(*statuses)[-1] == "open"
    lists.attempt()
    assert lists.after(statuses[-1]) == ["done"]


def test_a_row_that_comes_back_undoes_no_work_and_says_so(lists):
    lists.after("open")
    lists.attempt()
    lists.after(None)
    (remark,) = lists.put("a", "id,subject,status", "1,Mend it,open")
    assert "the list has it as open, but it is done" in remark and lists.task("1").state == "done"


def test_a_tried_task_outlives_its_row_and_says_so(lists):
    lists.after("open")
    lists.attempt("failed")
    assert "a worker has tried it" in lists.put("a", "id,subject")[0]


def test_a_lists_word_does_not_close_a_task_that_has_a_check_and_can_be_taken_back(lists):
    lists.put("a", "id,status,done_when", "1,open,check:health")
    assert "waiting for check health" in lists.put("a", "id,status,done_when", "1,done,check:health")[0]
    lists.put("a", "id,status,done_when", "1,open,check:health")
    assert (lists.task("1").state, lists.task("1").verified_by) == ("open", "")


def test_a_moved_subtask_counts_for_its_new_parent_only(lists):
    for status, parent in [("open", "E1"), ("open", "E2"), ("done", "E2")]:
        lists.put("a", "id,status,parent", "E1,open,", "E2,open,", f"c,{status},{parent}")
    assert lists.states() == {"E1": "open", "E2": "done", "c": "done"}


def test_a_parent_reopens_with_its_subtask_which_then_no_longer_counts_as_done(lists):
    seen = []
    for status in ("open", "done", "open", "cancelled"):
        lists.put("a", "id,status,parent", "E,open,", f"c,{status},E")
        seen.append(lists.task("E").state)
    assert seen == ["waiting", "done", "waiting", "open"]


def test_the_source_and_the_dates_follow_the_list(lists):
    header = "id,source,created,not before"
    lists.put("a", header, "1,mail,2026-01-01,")
    lists.attempt("failed")
    lists.wait("61s")
    assert lists.put("a", header, "1,phone,2026-08-03,2030-01-01") == []
    assert (lists.task("1").source, lists.task("1").at, lists.task("1").state) == (
        "phone",
        1785715200,
        "deferred",
    )


def test_a_description_of_any_length_is_imported_once_and_copied_whole(lists, tmp_path):
    text = f"id,detail\n1,{'word ' * 30_000}end\n"
    import_list(lists, tmp_path / "a.csv", text)
    assert [type(each) for each in events_of(tmp_path / "a.csv", text, lists.rows(Task))] == [ListRegistered]
    lists.put("b", "id,detail", "1,")
    assert [len(value) for *_, value in lists.fills()] == [150_003]


def test_sync_leaves_a_cell_that_says_there_is_no_value(lists):
    lists.put("a", "id,priority", "1,2", "2,2")
    lists.put("b", "id,priority", "1,No priority", "2, ")
    assert lists.fills() == [("b", "2", "priority", 2)]


@pytest.mark.parametrize(("column", "link"), [("title", ": "), ("title", "="), ("detail", "=")])
def test_entries_that_differ_only_in_what_is_masked_are_two_tasks(lists, column, link):
    for name, service, status in (("a", "github", "open"), ("b", "slack", "done"), ("c", "github", "open")):
        lists.put(name, f"id,{column},status", f"1,Renew token{link}{service},{status}")
    found = {task.id: (task.state, sorted(task.listings)) for task in lists.rows(Task)}
    assert found == {"1": ("open", ["a", "c"]), "b:1": ("done", ["b"])}


def test_a_masked_secret_is_no_edit_no_difference_and_never_written(lists, tmp_path):
    text = "id,subject,done_when\n1,Log in with password=hunter22,It takes password=hunter22\n2,Rotate,\n"
    import_list(lists, tmp_path / "a.csv", text)
    assert lists.task("1").subject.startswith("Log in with password=[masked]")
    assert [type(each) for each in events_of(tmp_path / "a.csv", text, lists.rows(Task))] == [ListRegistered]
    lists.operator(TaskEdited(task="1", done_when="it takes password=[masked]."))
    lists.operator(TaskEdited(task="2", done_when="It takes token=[masked]"))
    sources = Sources(lists.commit())
    assert (sources.problem_of(sources.tasks[0]), lists.fills()) == (None, [])
