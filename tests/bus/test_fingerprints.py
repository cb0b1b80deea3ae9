import pytest

from ops_bus.fingerprints import fingerprint


@pytest.mark.parametrize(
    "one, other",
    [
        ("2026-12-24T23:59:01Z ERROR db is down", "2027-01-02T00:00:15.120+01:00 ERROR db is down"),
        ("Thu Dec 24 11:02:03 PM UTC 2026: no route", "Sat Jan  2 01:02:03 AM UTC 2027: no route"),
        ("timed out after 301 ms with 0 bytes", "timed out after 1.5s with 4096 bytes"),
        ("1 file was not copied", "1,204 files was not copied"),
        ("error: 3 rows are invalid", "error: 17 rows are invalid"),
        ("no job 0b9f2c1e-aaaa-4bcd-8def-abcdefabcdef", "no job 11111111-2222-4333-8444-555555555555"),
        ("bad object a3f9c1d", "bad object deadbe1"),
        ("Overloaded, request req_iuwYayZRsUHZQrkwmeiXTD", "Overloaded, request req_04qFmy2ivSvyXvF3jEpt"),
        ("order-1042 was refused", "order-7 was refused"),
        ("cannot open /tmp/tmpab_cdefg/out.csv", "cannot open /tmp/tmpzz99x1k2/out.csv"),
        ("cannot open '/tmp/tmp.AbCdEfGhIj'", "cannot open '/var/tmp/job.xYzXyZ'"),
        ("cannot open /srv/build/tmp.AbCdEfGhIj/x", "cannot open /srv/build/tmp.k3JdUw9QpL/x"),
        ("connect to 127.0.0.1:48727 failed", "connect to 127.0.0.1:39001 failed"),
        ("OSError: db is down (sync.py:12)", "OSError: db is down (backup.py:80)"),
        ("a.c:2:9: error: 'x' undeclared", "a.c:14:3: error: 'x' undeclared"),
        (
            "KeyError: 'k' in t.py::a; also b, c, d, and 2 more",
            "KeyError: 'k' in t.py::a; also b, c, d, and 7 more",
        ),
        ("You've hit your limit, try again at 8:19 PM.", "You've hit your limit, try again at 11:00 AM."),
    ],
)
def test_times_ids_counts_and_temporary_paths_do_not_count(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    "one, other",
    [
        ("The requested URL returned error: 404", "The requested URL returned error: 500"),
        ("HTTP 401", "HTTP 503"),
        ("API Error: 401", "API Error: 529"),
        ("The command exited with status 75.", "The command exited with status 9."),
        ("KeyError: 'price' (a.py:2)", "KeyError: 'name' (a.py:2)"),
        ("AssertionError (a.py:2)", "AssertionError (b.py:2)"),
        ("ZeroDivisionError: division by zero (a.py:2)", "ZeroDivisionError: division by zero (b.py:9)"),
        ("KeyError: 'k' in t.py::test_a", "KeyError: 'k' in t.py::test_a; also test_b"),
        ("db1 is down", "db2 is down"),
        ("cannot reach 10.0.0.5", "cannot reach 10.0.0.6"),
        ("connect to db.internal:5432 failed", "connect to db.internal:6379 failed"),
        ("connect to 127.0.0.1 port 5432 failed", "connect to 127.0.0.1 port 6379 failed"),
        ("cannot open /tmp/x1/users.csv", "cannot open /tmp/x1/orders.csv"),
        ("cannot open /srv/a/users.csv", "cannot open /srv/b/users.csv"),
        ("the template is empty", "the temperature is empty"),
        ("ディスクがいっぱいです", "接続できません"),
    ],
)
def test_what_names_the_trouble_does(one, other):
    assert fingerprint(one) != fingerprint(other)
