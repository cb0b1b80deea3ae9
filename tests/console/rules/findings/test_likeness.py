import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus.events.findings import FindingRaised
from ops_console.queries.findings import similar_to
from ops_console.rules.findings.causes import marks_of
from ops_console.rules.findings.known import known_findings, one_finding
from ops_console.rules.findings.rows import Finding
from ops_console.rules.findings.sameness import gist
from tests.support.findings import decide, finding, found, id_of
from tests.support.timeline import Timeline
from tests.support.twins import ENTRIES, outcomes

QUERY = "cursor.execute('SELECT * FROM t WHERE id = ' + given)"
TRACE = "Traceback (most recent call last):\n  File \"{}.py\", line {}, in main\nKeyError: 'currency'"


def second_is(one, other, **keys):
    """Each is a title, or a title and its evidence."""
    night = Timeline()
    for said, key in zip((one, other), keys.get("keys", ("", "")), strict=True):
        title, evidence = (said, "") if isinstance(said, str) else said
        night.agent("scout", FindingRaised(title=title, evidence=evidence, key=key))
    *_, last = found = night.rows(Finding)
    return "merged" if len(found) == 1 else {"admitted": "apart"}.get(last.state, last.state)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Checkout returns 500", "checkout returns 500!"),
        ("The hero image is 9.1 MB", "Hero image is 9.3MB."),
        ("Broken links on /pricing", "Broken link on /pricing"),
        ("Sign-up form drops e-mail addresses", "Signup form drops email addresses"),
        ("7 tests fail in the nightly build", "12 tests fail in the nightly build"),
        ("The queue has 1,200 stuck jobs", "The queue has 90 stuck jobs"),
        ("Deploy of 3fa9c21 failed on 2026-03-01", "Deploy of 9be04d7 failed on 2026-03-02"),
        ("The backup is 26h old, with 2.1G free", "The backup is 50h old, with 1.8G free"),
        ("Error count: 120", "Error count: 133"),
        ("The build takes 41s", "The build takes 58s"),
        (("SQL injection in db/find.go:88", QUERY), ("SQL injection in db/find.go:91", QUERY)),
        (("SQL injection, lines 8-9 of find.py", QUERY), ("SQL injection, lines 12-14 of find.py", QUERY)),
        (("Crash at ui.ts:10:11", TRACE.format("a", 3)), ("Crash at ui.ts:19:11", TRACE.format("a", 9))),
        (("The 01:30 export fails", "no route to sftp"), ("The 01:45 export fails", "no route to sftp")),
        (
            ("Sync fails", "Mar 3 02:11:09 gave up after 3 tries"),
            ("Sync fails.", "Mar 4 02:12:44 gave up after 5 tries"),
        ),
    ],
)
def test_the_same_but_for_lines_hashes_dates_and_counts_is_merged(one, other):
    assert second_is(one, other) == "merged"


def test_keys_that_differ_give_way_only_to_evidence_that_agrees():
    assert second_is(("Injection in a.py", QUERY), ("Injection in a.py", QUERY), keys="xy") == "merged"
    assert second_is("The disk is 90% full", "The disk is 90% full", keys="xy") == "grouped"


@pytest.mark.parametrize("changes", "ab")
def test_twins_are_parted_once_their_words_differ(changes):
    night, same = Timeline(), {"title": "Health check fails", "evidence": "no answer"}
    for key in "ab":
        found(night, key, **same)
    for key in "ab":
        found(night, key, **({"title": "The certificate has expired"} if key == changes else same))
    assert sorted((each.state, each.title, each.sightings) for each in night.rows(Finding)) == [
        ("admitted", "Health check fails", 2),
        ("admitted", "The certificate has expired", 2),
    ]


def test_nothing_is_merged_into_what_a_finding_used_to_say():
    night, outage = Timeline(), {"title": "Orders time out", "evidence": "no answer"}
    found(night, "a", **outage)
    found(night, "a", title="An index is unused", evidence="0 scans")
    decide(night, "a", "dismiss")
    found(night, "b", **outage)
    assert finding(night, "b").state == "admitted"


def test_an_analysers_keys_are_never_merged():
    night = Timeline()
    for key in "ab":
        found(night, key, title="Unused name in a.py:3", evidence="x = load()", tool="lint", cause="lint U1")
    assert [each.state for each in night.rows(Finding)] == ["admitted", "grouped"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Page /a is down", "Page /b is down"),
        ("Backup failed at 03:12", "Backup failed at 04:40"),
        ("Checkout times out under load", "Checkout times out under laod"),
        ("Crash at cart.js:7:1", "Crash at cart.js:90:12"),
        (
            "The certificate of shop.example.com has expired",
            "The certificate of mail.example.com has expired",
        ),
        (("Unused import in a/b.py", "import os"), ("Unused import in c.py", "import sys")),
        (("test_tax fails", "AssertionError: assert 1 == 2"), ("test_vat[eu] fails", "AssertionError")),
        (
            ("Prices are missing", TRACE.format("prices", 3)),
            ("The invoice job dies", TRACE.format("bill", 70)),
        ),
        (("No orders", "psql: could not connect to db:5432"), ("Login fails", "ECONNREFUSED 10.0.0.4:5432")),
        (("Uploads fail", "write: No space left on device"), ("Logs stop", "OSError: [Errno 28] ENOSPC")),
        (
            ("Mail is late", "relay rejects our sender address"),
            ("No receipts", "Relay rejects our sender address."),
        ),
        (("Job a.sh fails", "FileNotFoundError: 'a.csv'"), ("Job b.sh fails", "FileNotFoundError: 'b.csv'")),
        (("Job a.sh fails", "FileNotFoundError: 'a.csv'"), ("Job b.sh fails", "")),
        (("Job a.sh fails", ""), ("Job b.sh fails", "FileNotFoundError: 'a.csv'")),
        (("Undefined name in a.py:3", "`user`"), ("Undefined name in a.py:4", "`users`")),
        (("API fails", "got 404s"), ("API fails.", "got 500s")),
        (("Cache is off", "cache.internal:6379"), ("Cache is off.", "cache.internal:6380")),
    ],
)
def test_one_cause_or_one_title_but_for_the_place_is_a_group(one, other):
    assert second_is(one, other) == "grouped"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Checkout returns 500", "Checkout returns 404"),
        ("Search gives 502s", "Search gives 429s"),
        ("Search answers with 502 errors", "Search answers with 429 errors"),
        ("Port 443:443 is open", "Port 25:25 is open"),
        ("Python 3 breaks the build", "Python 2 breaks the build"),
        ("CVE-2026-1001 affects us", "CVE-2026-1002 affects us"),
        ("Decoder 1 is down", "Decoder 2 is down"),
        ("Volume vol-0a1b2c3d4e is lost", "Volume vol-09f8e7d6c5 is lost"),
        (
            ("Backup fails", "Error: Process completed with exit code 1."),
            ("No docs", "Error: Process completed with exit code 1."),
        ),
        (("No mail", "failed to connect to mail port 443"), ("No map", "failed to connect to maps port 443")),
        ("Cache is warm", "Cache is not warm"),
        ("The login test is failing", "The login test is passing"),
        ("Undefined name `item`", "Undefined name `items`"),
        (("The 02:00 job fails", "access denied"), ("The 14:00 job fails", "bad checksum")),
        (("Mail is late", "See the logs for details."), ("Prices are wrong", "See the logs for details.")),
        (
            ("Mail is late", "Command failed: exit status 1"),
            ("Prices are wrong", "Command failed: exit status 1"),
        ),
        (
            ("Mail is late", "AssertionError: assert False"),
            ("Prices are wrong", "AssertionError: assert False"),
        ),
        (("test_a fails", "KeyError: 'currency'"), ("test_b fails", "ImportError: no module named yaml")),
        (("No orders", "connection refused by db:5432"), ("Slow pages", "connection refused by cache:6379")),
    ],
)
def test_different_problems_stay_apart(one, other):
    assert second_is(one, other) == "apart"


@given(st.text(), st.text())
def test_any_text_has_a_gist_and_marks_that_ignore_spacing(title, evidence):
    assert gist(f" {title}\n", f"{evidence} ") == gist(title, evidence)
    assert marks_of("", f"{title} ", evidence) == marks_of("", title, evidence)


def test_look_alikes_are_at_most_three_of_the_scope_and_the_same_from_service_and_record():
    night = Timeline()
    titles = [
        "Migration tests expect a stale revision",
        "Footer contrast is poor",
        "Stale revision breaks migrations",
    ]
    titles += [f"Migration {name} is slow" for name in ("one", "two", "three")]
    for key, title in zip("abcdef", titles, strict=True):
        found(night, key, title=title)
    found(night, "x", title=titles[0], scope="other")
    decide(night, "a", "dismiss")
    similar = [each["id"] for each in one_finding(night.world, None, "c")["similar"]]
    assert (similar[0], len(similar)) == (id_of("a"), 3)
    assert [each.id for each in similar_to(night.commit(), finding(night, "c"))] == similar
    assert similar_to(night.record, finding(night, "b")) == []


def test_one_group_does_not_crowd_out_other_look_alikes():
    night = Timeline()
    for key in "abcd":
        found(night, key, title=f"Export of /{key} is slow")
    found(night, "x", title="Export mail is late")
    found(night, "z", title="Slow export")
    assert [each["key"] == "x" for each in one_finding(night.world, None, "z")["similar"]] == [False, True]


def test_agents_see_the_evidence_and_the_list_fits_one_message():
    night = Timeline()
    for number in range(400):
        found(night, str(number), evidence=f"{number} " + "🔥" * 3000)
    known = known_findings(night.world, None)
    assert known[0]["evidence"].startswith("0 🔥")
    assert 100 < len(known) < 250
    assert len(one_finding(night.world, None, id_of("0"))["evidence"]) == 3002


@pytest.mark.skipif(not ENTRIES.exists(), reason="the public entries are not here")
def test_most_reworded_twins_of_public_trackers_are_merged_grouped_or_suggested():
    reworded = [each.meets_twin for each in outcomes() if each.is_of_tracker and each.is_reworded]
    assert len(reworded) == 46
    assert sum(reworded) >= 0.8 * len(reworded)
