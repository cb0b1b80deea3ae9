import csv
import json

import pytest

from tests.support.watch import QUICK

CONFIG = QUICK + '[tasks]\nboilerplate = ["The task is complete."]\n'

# (in the sheet, in the tracker), and how many tasks are like that.
KINDS = {
    ("It loads", ""): 20,
    ("", "=SUM(A1) is right"): 12,
    ("It loads", "It is fast"): 19,
    ("", ""): 5,
    ("the task is complete", ""): 4,
    ("It loads", "it  loads"): 40,
}
PAIRS = [pair for pair, count in KINDS.items() for _ in range(count)]
COUNTS = ("examined", "no_condition", "boilerplate", "empty_in_one", "differ")


@pytest.fixture
def lists(watch, tmp_path, request):
    """Two registered lists, with ids of this test's own."""
    ids = [f"{request.node.name[5:25]}-{number}" for number in range(len(PAIRS))]
    sheet, tracker = tmp_path / "sheet.csv", tmp_path / "tracker.jsonl"
    with sheet.open("w", newline="") as file:
        rows = [
            [task, "Mend it", pair[0], f"{2020 - n % 40}-01-01"]
            for n, (task, pair) in enumerate(zip(ids, PAIRS, strict=True))
        ]
        csv.writer(file, delimiter=";").writerows([["ID", "Title", "Done when", "Created"], *rows])
    records = [{"id": task.upper(), "done_when": pair[1]} for task, pair in zip(ids, PAIRS, strict=True)]
    tracker.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert watch.json("tasks", "import", sheet, "--source", "sheet")["new"] == 100
    assert watch.json("tasks", "import", tracker, "--source", "tracker")["new"] == 0
    yield ids, sheet, tracker
    for name in ("sheet", "tracker"):
        watch.cli("tasks", "forget", name)


def counts(watch):
    report = watch.json("tasks", "check", status=1)
    return [report[name] for name in COUNTS]


def test_check_counts_each_kind_apart_and_lists_the_oldest_open_tasks(watch, lists):
    report = watch.json("tasks", "check", status=1)
    assert [report[name] for name in COUNTS] == [100, 5, 4, 32, 19]
    assert len({task["id"] for task in report["tasks"]}) == len(report["tasks"]) == 60
    assert report["oldest_open"][0]["id"] == lists[0][39]
    assert "Examined 100 tasks" in watch.cli("tasks", "check", status=1).stdout


def test_sync_fills_32_overwrites_none_and_a_second_sync_changes_nothing(watch, lists, tmp_path):
    ids, sheet, tracker = lists
    before = [sheet.read_bytes(), tracker.read_bytes()]
    assert f"+ {ids[0]} done_when: It loads  (from sheet)" in watch.cli("tasks", "sync").stdout
    watch.cli("tasks", "sync", "--output", tmp_path, status=2)
    watch.cli("tasks", "sync", "--output", tmp_path / "out")
    assert [sheet.read_bytes(), tracker.read_bytes()] == before

    synced = watch.json("tasks", "sync", "--write")
    after = [sheet.read_bytes(), tracker.read_bytes()]
    assert (synced["filled"], counts(watch)) == (32, [100, 5, 4, 0, 19])
    assert [path.read_bytes() for path in sorted(tmp_path.glob("*.bak"))] == before
    assert [path.read_bytes() for path in sorted(tmp_path.glob("out/*"))] == after
    assert after[0].count(b";'=SUM(A1) is right;") == 12
    assert [each["done_when"] for each in watch.json("tasks", "show", ids[0])["lists"]] == ["It loads"] * 2

    assert watch.json("tasks", "sync", "--write")["filled"] == 0
    assert ([sheet.read_bytes(), tracker.read_bytes()], len(list(tmp_path.glob("*.bak")))) == (after, 2)


def test_sync_writes_the_list_of_a_files_type_to_that_file(watch, lists, tmp_path):
    out = tmp_path / "new" / "synced.csv"
    assert watch.json("tasks", "sync", "--output", out)["output"] == {"sheet": str(out)}
    assert out.read_text().count("=SUM(A1)") == 12
    assert "--write" in watch.cli("tasks", "sync", "--output", lists[1], status=2).stderr
    assert "give a folder" in watch.cli("tasks", "sync", "--output", tmp_path / "a.json", status=2).stderr


def test_settling_overwrites_one_difference(watch, lists):
    ids, sheet, _ = lists
    watch.cli("tasks", "settle", ids[32], "--use", "tracker")
    assert (counts(watch)[-1], sheet.read_text().count("It is fast")) == (18, 1)
    assert watch.json("tasks", "show", ids[32])["done_when"] == "It is fast"
    assert "no effect" in watch.cli("tasks", "settle", ids[32], "--use", "sheet", status=1).stderr


def test_edits_that_do_not_take_effect_say_so(watch, lists):
    ids, sheet, tracker = lists
    edited = watch.cli("tasks", "edit", ids[99], "--done-when", "Mine")
    assert "no effect on the file of sheet, tracker" in edited.stderr
    sheet.write_text(sheet.read_text().replace(f"{ids[99]};Mend it;It loads", f"{ids[99]};Mend it;Theirs"))
    assert (
        "the new done_when has no effect" in watch.cli("tasks", "import", sheet, "--source", "sheet").stderr
    )
    watch.cli("tasks", "settle", ids[99], "--use", "console")
    assert "Mine" in sheet.read_text() and "Mine" in tracker.read_text()


def test_a_list_that_cannot_be_read_is_an_error_and_not_a_clean_result(watch, lists):
    lists[2].unlink()
    assert "tracker.jsonl: No such file" in watch.cli("tasks", "check", status=2).stderr


def test_two_lists_that_count_from_1_are_kept_apart_until_told_otherwise(watch, tmp_path):
    site, infra = tmp_path / "site.csv", tmp_path / "infra.csv"
    site.write_text("id,subject,done_when\n1,Mend the form,\n")
    infra.write_text("id,subject,done_when\n1,Drop the database,It is gone\n")
    watch.cli("tasks", "import", site, "--source", "site")
    assert "kept apart: infra:1" in watch.cli("tasks", "import", infra, "--source", "infra").stderr
    assert watch.json("tasks", "sync")["filled"] == 0
    watch.cli("tasks", "import", infra, "--source", "infra", "--same-ids")
    watch.cli("tasks", "import", infra, "--source", "infra")
    assert watch.json("tasks", "sync")["filled"] == 1
    for name in ("site", "infra"):
        watch.cli("tasks", "forget", name)


def test_a_condition_with_a_masked_secret_is_not_settled_into_a_file(watch, lists):
    ids, sheet, _ = lists
    watch.cli("tasks", "edit", ids[98], "--done-when", "It takes password=hunter22")
    assert "masked" in watch.cli("tasks", "settle", ids[98], "--use", "console", status=1).stderr
    assert "masked" not in sheet.read_text()


def test_commands_keep_what_was_typed_or_say_why_not(watch):
    claim = ("--agent", "stats", "--method", "asked", "--counts", "It")
    values = [watch.json("claims", "add", f"k{each}", each, *claim)["value"] for each in ("3.10", "412")]
    assert values == ["3.10", 412]
    assert "3m for minutes or 3mo" in watch.cli("tasks", "add", "Wait", "--not-before", "3M", status=2).stderr
    added = watch.json("tasks", "add", "Log in with password=hunter22")
    assert added["subject"].startswith("Log in with password=[masked]")
