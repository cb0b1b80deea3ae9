import json
from datetime import UTC, datetime

from ops_bus.events.tasks import ListRegistered, PatternDismissed, PatternFound, TaskAdded
from ops_console.queries.patterns import WINDOW, patterns_before
from ops_console.rules.tasks.rows import Task
from ops_console.task_lists.changes import changes_in
from ops_console.task_lists.files import ListFile
from tests.support.commands import cli
from tests.support.task_queue import Queue


def found(queue):
    return [(each.occurrences, each.title) for each in patterns_before(queue.commit(), queue.now + 1)]


def proposals(queue):
    return [task for task in queue.rows(Task) if task.source == "workflow-review"]


def test_subjects_that_differ_only_in_their_particulars_are_one_pattern():
    queue = Queue()
    for subject in (
        "Deploy a1b2c3 to staging",
        "deploy 9f8e7d to staging",
        "Deploy v2.1 to staging",
        "Deploy the docs by hand",
        *(f'Review "{title}" for tone' for title in ("On cats", "Dogs", "Why birds sing", "Fish")),
        "Renew 1 certificate",
        "Renew 2 certificate",
    ):
        queue.add(subject)
    assert found(queue) == [(4, "Review … for tone"), (3, "Deploy … to staging")]


def test_only_the_last_seven_days_count():
    queue = Queue()
    for number in range(3):
        queue.add(f"Rotate key {number}")
    assert patterns_before(queue.commit(), queue.now + WINDOW)
    assert not patterns_before(queue.commit(), queue.now + WINDOW + 1)


def test_a_chain_of_sources_counts_once_for_each_root():
    queue = Queue()
    for animal in ("cat", "dog", "owl"):
        assert not found(queue)
        queue.agent("scout", TaskAdded(subject=animal, key=animal))
        queue.agent(
            "fixer",
            *(TaskAdded(subject=f"{verb} {animal}", parent=animal) for verb in ("feed", "pet", "tag")),
        )
    assert found(queue) == [(3, "scout → fixer")]


def test_patterns_are_proposed_once_and_a_few_at_a_time():
    queue = Queue()
    seen = [PatternFound(pattern=f"p-{name}", title=name, count=3) for name in "abcde"]
    queue.service(*seen)
    assert [(task.key, task.priority) for task in proposals(queue)] == [("p-a", 5), ("p-b", 5), ("p-c", 5)]
    assert not found(queue)
    queue.decide(proposals(queue)[0].id, "close")
    queue.service(*seen)
    assert sorted(task.key for task in proposals(queue)) == ["p-a", "p-b", "p-c", "p-d"]


def test_a_dismissed_pattern_stays_dismissed():
    queue = Queue()
    queue.operator(PatternDismissed(pattern="p-a"))
    queue.service(PatternFound(pattern="p-b", title="b", count=3))
    queue.operator(PatternDismissed(pattern="p-b"))
    queue.restart()
    queue.service(*(PatternFound(pattern=f"p-{name}", title=name, count=9) for name in "ab"))
    assert [(task.key, task.state) for task in proposals(queue)] == [("p-b", "dropped")]


def test_the_leading_patterns_of_a_real_agents_week(shared_data, home):
    queue = Queue(path=home.database, start=datetime(2026, 9, 1, tzinfo=UTC).timestamp())
    queue.operator(
        *changes_in(
            ListRegistered(name="agent", path=""), ListFile(shared_data / "tasks.csv"), [], everything=True
        )
    )
    queue.commit()
    rows = json.loads(cli("tasks", "patterns", "--as-of", "2026-08-20", "--json", status=None).stdout)
    assert [(row["count"], row["pattern"]) for row in rows[:2]] == [
        (164, "Sync x402 honored entries from Worker"),
        (82, "housekeeping: … issue(s) detected"),
    ]
