"""Exports in the shapes that trackers give them. The issues are invented."""

import json

import pytest

from ops_console.task_lists.sheet import BadList

AUGUST_3, AUGUST_14 = 1785715200, 1786665600
REPO = "https://github.com/shop/site"
API = "https://api.github.com/repos/shop/site"


def read(file, *fields):
    return {
        each.id: tuple(getattr(each.listing, field) for field in fields) for each in file.entries.values()
    }


def test_jira_cloud(saved):
    file = saved(
        "Summary,Issue key,Issue id,Issue Type,Status,Priority,Resolution,Created,Resolved,Labels,Labels,"
        "Description,Custom field (Acceptance Criteria),Comment,Comment,Parent,Parent summary,"
        "Status Category\n"
        'Checkout,SHOP-1,10001,Epic,In QA,Highest,,03/Aug/26 12:00 AM,,web,pay,"h2. Why\n|id|a|\n|-|-|",'
        "It pays,,,,,In Progress\n"
        "Coupons,SHOP-2,10002,Story,Shipped,Medium,Done,03/Aug/26 1:30 PM,14/Aug/26 12:00 AM,"
        ",,,,,,10001,Checkout,Done\n"
        "Fax,SHOP-3,10003,Story,Done,Someday,Won't Do,03/Aug/26 12:00 AM,14/Aug/26 12:00 AM,"
        ",,,,,,10 001,Checkout,Done\n"
        "Cart,SHOP-4,10004,Bug,Fixed,Low,,03/Aug/26 12:00 AM,,,,,,,,,,In Progress\n"
    )
    assert read(file, "state", "priority", "parent", "created_at", "closed_at") == {
        "SHOP-1": ("open", 1, "", AUGUST_3, None),
        "SHOP-2": ("done", 3, "SHOP-1", AUGUST_3 + 13.5 * 3600, AUGUST_14),
        "SHOP-3": ("dropped", None, "SHOP-1", AUGUST_3, AUGUST_14),
        "SHOP-4": ("open", 4, "", AUGUST_3, None),
    }
    epic = file.entries["shop-1"].listing
    assert (epic.done_when, epic.other["Labels"], epic.other["Labels (column 11)"]) == (
        "It pays",
        "web",
        "pay",
    )
    assert file.unknown == {"priority": {"Someday"}}


def test_jira_server(saved):
    file = saved(
        "Summary,Issue key,Issue id,Parent id,Status,Priority,Resolution,Created,Custom field (Epic Link)\n"
        "Epic,OLD-1,501,n/a,Open,Blocker,Unresolved,03/Aug/26 00:00,\n"
        "Story,OLD-2,502,,Reopened,Major,,03/Aug/26 00:00,OLD-1\n"
        "Step,OLD-3,503,502,Verified,Minor,Fixed,03/Aug/26 00:00,\n"
        "Twin,OLD-4,504,502,Closed,Trivial - P5,Duplicate,03/Aug/26 00:00,\n"
        "Total,,,,,,,,\n"
    )
    assert read(file, "state", "priority", "parent") == {
        "OLD-1": ("open", 1, ""),
        "OLD-2": ("open", 2, "OLD-1"),
        "OLD-3": ("done", 4, "OLD-2"),
        "OLD-4": ("dropped", 5, "OLD-2"),
    }


@pytest.mark.parametrize("parent", ["1.0001e+04", "1,0001E+04", "1.000100e4"])
def test_a_parent_that_a_spreadsheet_wrote_as_a_power_of_ten(saved, parent):
    text = "Issue key;Issue id;Parent\nSHOP-1;10001;\nSHOP-2;10002;{}\n"
    assert read(saved(text.format(parent)), "parent")["SHOP-2"] == ("SHOP-1",)
    with pytest.raises(BadList, match=r"line 3: parent .* may have lost digits"):
        saved(text.format("1.00E+04"))


def test_jiras_api(saved):
    fields = {
        "summary": "Coupons",
        "status": {"name": "Shipped", "statusCategory": {"key": "done", "name": "Done"}},
        "priority": {"id": "2", "name": "High"},
        "parent": {"id": "10001", "key": "SHOP-1"},
        "created": "2026-08-03T02:00:00.000+0200",
        "description": {"type": "doc", "content": [{"type": "paragraph", "content": [{"text": "Ten off"}]}]},
    }
    file = saved(json.dumps({"total": 1, "issues": [{"id": "10002", "key": "SHOP-2", "fields": fields}]}))
    assert read(file, "subject", "state", "priority", "parent", "created_at", "detail") == {
        "SHOP-2": ("Coupons", "done", 2, "SHOP-1", AUGUST_3, "Ten off")
    }


def test_linear(saved):
    script = "Fri Aug 14 2026 02:00:00 GMT+0200 (Central European Summer Time)"
    file = saved(
        "ID,Team,Title,Description,Status,Priority,Created,Started,Completed,Canceled,Archived,"
        "Parent issue,Roadmaps\n"
        "ENG-1,Web,Search,'- by name,Triage,No priority,2026-08-03T00:00:00.000Z,,,,,\n"
        f"ENG-2,Web,Index,,Released,Urgent,2026-08-03T00:00:00.000Z,,{script},,{script},ENG-1,\n"
        f"ENG-3,Web,Rank,,Icebox,Low,2026-08-03T00:00:00.000Z,,,{script},,ENG-1,\n"
        f"ENG-4,Web,Spell,,Backlog,Medium,2026-08-03T00:00:00.000Z,,,,{script},,\n"
    )
    assert read(file, "state", "priority", "parent", "closed_at", "detail") == {
        "ENG-1": ("open", None, "", None, "- by name"),
        "ENG-2": ("done", 1, "ENG-1", AUGUST_14, ""),
        "ENG-3": ("dropped", 4, "ENG-1", AUGUST_14, ""),
        "ENG-4": ("dropped", 3, "", None, ""),
    }
    assert not file.unknown


def test_gh_issue_list(saved):
    closed = {"state": "CLOSED", "closed": True, "closedAt": "2026-08-14T00:00:00Z"}
    issues = [
        {"id": "I_kwDOa1", "number": 7, "state": "OPEN", "closed": False, "closedAt": "0001-01-01T00:00:00Z"},
        {"id": "I_kwDOa2", "number": 8, "stateReason": "COMPLETED", **closed},
        {"id": "MDU6SXNzdWUxMjM=", "number": 9, "stateReason": "NOT_PLANNED", **closed},
    ]
    assert read(saved(json.dumps(issues)), "state", "closed_at") == {
        "7": ("open", None),
        "8": ("done", AUGUST_14),
        "9": ("dropped", AUGUST_14),
    }


def rest_issue(number, repo=REPO, **fields):
    return {
        "id": len(repo) * 1000 + number,
        "number": number,
        "html_url": f"{repo}/issues/{number}",
        **fields,
    }


def test_githubs_api_in_pages(saved):
    child = rest_issue(2, state="closed", state_reason="duplicate", parent_issue_url=f"{API}/issues/1")
    file = saved(json.dumps([[rest_issue(1, state="open", body="x" * 65_000)], [child]]))
    assert read(file, "state", "parent") == {"1": ("open", ""), "2": ("dropped", "1")}


def test_issues_of_several_repositories_are_named_in_full(saved):
    file = saved(json.dumps({"items": [rest_issue(1), rest_issue(1, f"{REPO}-docs")]}))
    assert list(file.entries) == ["shop/site#1", "shop/site-docs#1"]


def test_github_projects(saved):
    file = saved(
        "Title\tURL\tAssignees\tStatus\tLabels\n"
        f"Search\t{REPO}/issues/4\tann, bo\tIn Progress\tweb\n"
        f"Add the index\t{REPO}/pull/5\t\tDone\t\n"
        "An idea\t\t\tTodo\t\n"
    )
    first, second, (draft, state) = read(file, "state").items()
    assert (first, second) == (("shop/site#4", ("open",)), ("shop/site#5", ("done",)))
    assert draft.startswith("draft-") and state == ("open",)


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ('[{"id": 1, "completed": true}, {"id": 2, "completed": false}, {"id": 3}]', ["done", "open", ""]),
        (
            "id,Done,status\n1,TRUE,todo\n2,no,\n3,2026-08-03,\n4,x,cancelled\n",
            ["done", "open", "done", "dropped"],
        ),
    ],
)
def test_a_yes_or_no_says_whether_it_is_done(saved, text, states):
    assert [each.listing.state for each in saved(text).entries.values()] == states
