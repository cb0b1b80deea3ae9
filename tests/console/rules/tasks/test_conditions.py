"""Every check that a condition names counts, and a worker's own word does not stand in for them."""

import pytest

from ops_bus.events.tasks import TaskAdded, TaskDecided
from ops_console.rules.tasks.conditions import checks_in, doubtful_in, with_checks
from tests.support.task_queue import WORK, Queue

DEFINED = ("tests", "lint")


@pytest.mark.parametrize(
    ("done_when", "names"),
    [
        ("check:tests and check:lint both pass", ("tests", "lint")),
        ("Lint passes (check: lint)", ("lint",)),
        ("CHECK:Lint, Check : `tests`, check:lint.", ("lint", "tests")),
        ("checks: tests, lint", ("tests", "lint")),
        ("check:tests and the page loads", ("tests",)),
        ("checks: tests; lint", DEFINED),
        ("check: tests && lint", DEFINED),
        ("checks: [tests, lint]", DEFINED),
        ("checks: tests lint", DEFINED),
        ("**Checks:**\n\n- `tests` pass\n- the page loads\n- [ ] lint", DEFINED),
        ("Checks:\n1. tests\n2. lint", DEFINED),
        ("check: tests. Lint is for later", ("tests",)),
        ("check:unknown", ("unknown",)),
        ("check: the page loads", ()),
        ("spell-check:lint, healthcheck: tests", ()),
    ],
)
def test_what_names_a_check(done_when, names):
    assert checks_in(done_when, DEFINED) == names


def test_a_lone_word_that_names_no_check_may_be_a_slip():
    assert doubtful_in("(check: lnit), check: the page loads, check: lint.", DEFINED) == ["lnit"]
    assert doubtful_in("checks: tst, lint; lnt", DEFINED) == ["tst", "lnt"]
    assert doubtful_in("check:tests passes and the page loads, quickly", DEFINED) == []


def test_a_duplicate_brings_its_checks_along():
    queue = Queue("[checks.lint]")
    task = queue.add(done_when="It works")
    for _ in range(2):
        queue.add(done_when="check:lint passes")
        queue.agent("scout", TaskAdded(subject="Fix it", done_when="check: health"))
    assert queue.task(task).done_when == "It works (check:lint) (check:health)"


def test_a_check_is_added_to_those_that_are_named_unless_it_is_to_replace_them():
    assert with_checks("", ["lint"]) == "check:lint passes"
    assert with_checks("check:tests", ["lint", "tests"]) == "check:tests (check:lint)"
    assert with_checks("Green (check: Tests)", ["lint"], instead_of=["tests"]) == "Green (check:lint)"


def test_all_checks_must_pass_in_one_round():
    queue = Queue("[checks.lint]")
    task = queue.add(done_when="check:health and check: LINT")
    queue.work()
    queue.run_check()
    queue.run_check("3 errors", name="lint")
    assert (queue.task(task).state, queue.task(task).failures) == ("deferred", 1)
    queue.wait("1m")
    queue.work()
    assert not queue.begin_check("lint")
    queue.run_check()
    queue.restart()
    queue.run_check(name="lint")
    assert queue.task(task).verified_by == "check health on one; check lint on one"


def test_a_second_check_that_does_not_exist_is_refused():
    assert "no check 'lint'" in Queue().operator(TaskAdded(subject="It", done_when="check:health check:lint"))


def test_a_check_counts_from_when_it_is_defined_and_is_not_lost_with_its_table():
    queue = Queue()
    task = queue.add(done_when="check: lint")
    queue.configure(WORK + "[checks.lint]")
    queue.configure(WORK)
    queue.work()
    assert queue.task(task).state == "checking"


def test_a_workers_close_is_only_its_word():
    queue = Queue()
    task, other, attempt = queue.add("Mine"), queue.add("Other"), queue.start()
    assert queue.agent("fixer", TaskDecided(task=task, decision="close")) is None
    for agent, target, decision in (("fixer", other, "close"), ("fixer", task, "drop"), ("x", task, "close")):
        assert "only the operator" in queue.agent(agent, TaskDecided(task=target, decision=decision))
    queue.end(attempt, "failed")
    assert queue.task(task).state == "deferred"
