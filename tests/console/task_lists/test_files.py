import csv
import io
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ops_bus.events.tasks import Listing
from ops_console.task_lists.dates import moment_of
from ops_console.task_lists.files import ListFile
from ops_console.task_lists.sheet import BadList
from ops_console.task_lists.values import text_of

AUGUST_3, AUGUST_14 = 1785715200, 1786665600
CLEAN = {
    "1": Listing(subject="Fix, now", state="open", priority=2, done_when="It loads", created_at=AUGUST_14),
    "2": Listing(subject="Café", state="done", priority=1, created_at=AUGUST_3),
}
RECORDS = [
    {
        "id": 1,
        "title": "Fix, now",
        "status": "todo",
        "priority": "P2",
        "doneWhen": "It loads",
        "created": AUGUST_14,
    },
    {
        "id": 2.0,
        "title": "Café",
        "status": "Closed",
        "priority": 1,
        "doneWhen": None,
        "created": AUGUST_3 * 1000,
    },
]


@pytest.mark.parametrize(
    "text",
    [
        'id,subject,state,priority,done_when,created_at\n1,"Fix, now",open,2,It loads,2026-08-14\n'
        "2,Café,done,1,,2026-08-03T00:00:00Z\n",
        "\ufeffOur tasks;;\r\n\r\nID;Title;STATUS;Prio;Done When;Created\r\n"
        "1;Fix,\xa0now;OPEN;2.0;It loads;14.08.2026\r\n"
        ";;;;;\r\n---\r\n2;Cafe\u0301;Completed;1;;03.08.2026\r\nTotal;;;3;;\r\n",
        "id\tsubject\tstate\tpriority\tdone_when\tcreated_at\t\r"
        "1\tFix, now\tTo do\thigh\tIt loads\t8/14/2026\t\r"
        "2\tCafé \tdone\turgent\t\t8/3/26",
        "sep=,\nid, subject, state, priority, done_when, created_at\n"
        '1, "Fix, now", open, 2, It loads, 14 Aug 2026\n'
        "2, Café, done, 1, , 46237\n",
        "# Our tasks\n\n| Id | Subject | State | Prio | Done when | Created |\n|:--|---|---|--:|---|---|\n"
        "| 1 | Fix, now | open | 2 | It loads | 2026-08-14 |\n\n## Older | done\n\n"
        "Id | Created | Subject | Done | Prio\n--|--|--|--|--\n2 | 2026-08-03 | Café | x | 1\n\nThe end.\n",
        json.dumps(RECORDS),
        json.dumps(RECORDS).encode("utf-16"),
        json.dumps(RECORDS[:1]) + json.dumps(RECORDS[1:]),
        json.dumps({"exported": "today", "items": RECORDS}, indent=2),
        "\n\n".join(map(json.dumps, RECORDS)),
        json.dumps(
            {str(n): {k: v for k, v in each.items() if k != "id"} for n, each in enumerate(RECORDS, 1)}
        ),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(saved, text):
    assert {key: replace(entry.listing, other={}) for key, entry in saved(text).entries.items()} == CLEAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,created\n1,03/08/2026\n", "line 2: created_at '03/08/2026' could have .* --day-first"),
        ("id,created\n1,14/08/2026\n2,08/15/2026\n3,01/02/2026\n", "line 4: .* --day-first"),
        ("id,created\n1,14 Aug\n", "line 2: created_at '14 Aug' is not a date"),
        ("id,created\n1,2026-08-14 09:00 EST\n", "line 2: created_at .* is not a date"),
        ("id,priority\n1,soon\n", "line 2: priority 'soon'"),
        ("id,subject\n1,a\n1,b\n", "line 3: id 1 is also in line 2"),
        ("id,subject\n,a\n", "line 2: a task needs an id"),
        ("id,subject\n1,a,b\n", "line 2 has 3 cells"),
        ('id,subject\n1,"a\n2,b\n', "line 2: .* quotation mark"),
        (f"id,subject\n1,{'x' * 3000}\n", "line 2: a value is too long"),
        ("subject,state\na,open\n", "header with id"),
        ('{"id": 1}\n{"id": 2,}\n', "line 2, column 10 is not valid JSON"),
        ('[{"id": 1}, 7]', "record 2 is not an object"),
        pytest.param('[{"id":' * 100_000, "nested too deeply", id="deep"),
        (b"id,subject\n1,caf\xe9\n", "line 2 is not UTF-8"),
        ("\n", "it is empty"),
    ],
)
def test_a_bad_list_is_refused_with_its_place_and_cause(saved, text, cause):
    with pytest.raises(BadList, match=f"list.txt: .*{cause}"):
        saved(text)


@pytest.mark.parametrize("text", ["id;subject;Cost, EUR\n1;a;2,5\n", "id\tsubject\tprio\n1\ta\n"])
def test_neither_a_comma_in_a_name_nor_a_short_row_hides_the_separator(saved, text):
    assert saved(text).entries["1"].listing.subject == "a"


def test_the_operator_says_which_way_round_an_ambiguous_date_goes(saved):
    assert saved("id,created\n1,03/08/2026\n", day_first=True).entries["1"].listing.created_at == AUGUST_3


@pytest.mark.parametrize(
    "text", ["2026/08/03", "20260803", "Aug 3, 2026 2:00 AM GMT+0200", "2026-08-02 19:00-0500"]
)
def test_a_date_that_leads_with_its_year_or_names_its_month_is_never_turned_round(text):
    assert moment_of(text, day_first=True) == AUGUST_3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            'Tasks\r\n\r\nID;Done When;x\r\n"1";a;=1+1\r\n2;;007\r\n;;\r\n',
            'Tasks\r\n\r\nID;Done When;x\r\n"1";a;=1+1\r\n2;"é;";007\r\n;;\r\n',
        ),
        ('"id","subject"\n"1","a"\n"2","b"', '"id","subject","done_when"\n"1","a",""\n"2","b","é;"'),
        (
            '{"id": 1,   "n": 1.50}\n\n{"id":2,"s":"}"}\n',
            '{"id": 1,   "n": 1.50}\n\n{"id":2,"s":"}","done_when":"é;"}\n',
        ),
        (
            '{\n\t"tasks": [\n\t\t{\n\t\t\t"id": 2,\n\t\t\t"doneWhen": null\n\t\t}\n\t]\n}',
            '{\n\t"tasks": [\n\t\t{\n\t\t\t"id": 2,\n\t\t\t"doneWhen": "é;"\n\t\t}\n\t]\n}',
        ),
    ],
)
def test_a_written_list_keeps_its_own_format(saved, before, after):
    assert saved(before).text_with({"2": {"done_when": "é;"}}) == after


JUNK = [*'",\n\r\0{}[-:/ ²', "1e999", "9" * 30, "\\ud800", "null", "+99:99"]


@pytest.mark.parametrize(
    "text", [json.dumps(RECORDS), 'id,subject,prio,created\n1,"a, b",2,3 Aug 2026\n2,c,P1,\n']
)
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 4), st.sampled_from(JUNK)), max_size=3))
def test_a_mangled_list_is_refused_or_can_be_filled_in(tmp_path_factory, text, edits):
    for place, cut, junk in edits:
        text = text[: place % len(text)] + junk + text[place % len(text) + cut :]
    path = tmp_path_factory.mktemp("list") / "list"
    path.write_bytes(text.encode())
    try:
        file = ListFile(path)
    except BadList as error:
        assert str(error).startswith(str(path))
        return
    path.write_bytes(file.encoded(file.text_with({key: {"done_when": "X"} for key in file.entries})))
    filled = {key: entry.listing.done_when for key, entry in ListFile(path).entries.items()}
    assert filled == dict.fromkeys(file.entries, "X")


@given(st.text(st.sampled_from("=+-@'\",;\n\r\t{}\\ aé"), min_size=1).map(text_of).filter(bool))
def test_a_written_value_reads_back_and_is_no_formula(tmp_path_factory, value):
    path = tmp_path_factory.mktemp("list") / "list"
    for text in ('[{"id": 1}]', "id,done_when\n1,\n"):
        path.write_text(text)
        written = ListFile(path).text_with({"1": {"done_when": value}})
        path.write_bytes(written.encode())
        assert ListFile(path).entries["1"].listing.done_when == text_of(value)
    assert list(csv.reader(io.StringIO(written, newline="")))[1][1][0] not in "=+-@"


def test_a_file_that_changed_meanwhile_is_not_overwritten(saved):
    file = saved("id,subject\n1,a\n")
    file.path.write_text("id,subject\n1,edited\n")
    with pytest.raises(BadList, match="left alone"):
        file.replace_with("id,subject\n1,b\n")
    assert "edited" in file.path.read_text()


def test_copies_and_backups_keep_the_lists_mode(saved, tmp_path):
    file = saved("id,subject\n1,a\n")
    file.path.chmod(0o640)
    file.write_copy(tmp_path / "copy", file.text)
    file.replace_with("id,subject\n1,b\n")
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir() if path.is_file()] == [0o640] * 3


@pytest.mark.parametrize(
    ("start", "part", "times", "limit"),
    [
        ("id,subject\n", "\n", 3_000_000, "3,000,000 lines"),
        ("id,subject", ",", 10_001, "10,000 columns"),
        ("id,subject\n", "1,a\n", 250_001, "250,000 rows"),
        ("[", "{},", 2_500_000, "5,000,000 values"),
        ("id,subject\n", "x", 64 << 20, "64 MiB"),
    ],
)
def test_a_list_past_a_limit_is_refused(saved, start, part, times, limit):
    with pytest.raises(BadList, match=f"limit of {limit}"):
        saved(start + part * times)


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(BadList, match="not a regular file"):
        ListFile(tmp_path / "pipe")


def test_only_the_tables_of_tasks_in_a_page_are_read(saved):
    page = "| id | name |\n|-|-|\n| 1 | a |\n|-|-|\n| 2 | b |\n\n| sign | means |\n|-|-|\n| x | done |\n"
    assert list(saved(page, "plan.md").entries) == ["1", "2"]


@pytest.mark.parametrize(
    ("row", "subject", "state"),
    [
        ("**b_7** | a | ✅", "a", "done"),
        ("`b_7` | a | [x]", "a", "done"),
        ("[b_7](https://example.com/7) | a | ✔\ufe0f", "a", "done"),
        ("[**`b_7`**][seven] | a | **Done** (2026-12-01)", "a", "done"),
        ("_b_7_ | a `b` | [ ]", "a `b`", "open"),
        ("b_7 | a | ~~done~~ blocked", "a", "blocked"),
        ("b_7 | a | ~~done~~", "a", ""),
        ("~~b_6~~ b_7 | ~~a~~ b | open", "~~a~~ b", "open"),
        ("b_7 | ~~a~~ | open", "a", "dropped"),
        ("**~~b_7~~** | <del>a</del> | ~~done~~", "a", "done"),
    ],
)
def test_markdown_is_read_as_it_is_shown(saved, row, subject, state):
    file = saved(f"| **id** | task | status |\n|-|-|-|\n| {row} |\n", "plan.md")
    assert [(each.id, each.listing.subject, each.listing.state) for each in file.entries.values()] == [
        ("b_7", subject, state)
    ]
    assert not file.unknown


def test_a_status_that_another_column_disagrees_with_is_named(saved):
    rows = "1,todo,x,\n2,reopened,x,\n3,done,no,\n4,,,2026-12-01\n5,done,x,2026-12-01\n6,open,no,\n"
    assert saved(f"id,status,done,closed_at\n{rows}").disputed == {
        "todo (taken as done)",
        "reopened (taken as open)",
        "done (taken as done)",
        "(empty) (taken as open)",
    }


def test_a_closing_date_closes_a_row_that_has_no_status_column(saved):
    assert saved("id,closed_at\n1,2026-12-01\n").entries["1"].listing.state == "done"


@pytest.mark.parametrize("text", ["id,subject\n1,much longer\n", "id,subject\n"])
def test_a_hard_link_stays_the_list(saved, tmp_path, text):
    file = saved("id,subject\n1,a\n")
    (link := tmp_path / "link").hardlink_to(file.path)
    backup = file.replace_with(text)
    assert (link.samefile(file.path), link.read_text(), backup.read_text()) == (True, text, file.text)
