"""The line that explains a failure, in the output of real programs."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.intake import cause_of_exception, cause_of_exit
from ops_agents.intake.causes.choice import MAX_CAUSE
from tests.support.paths import ROOT

FAILURES = tomllib.loads((ROOT / "tests/recordings/failures.toml").read_text())
BEFORE = "ERROR: the mirror timed out, retrying\n" + "".join(f"fetched page {n}\n" for n in range(40))
AFTER = "".join(f"closed worker {n}: 0 errors, log in /var/log/error.log\n" for n in range(40))


@pytest.mark.parametrize("name", FAILURES)
def test_a_real_failure_shows_its_line_also_among_other_output(name):
    status, output, cause = (FAILURES[name][key] for key in ("status", "output", "cause"))
    assert cause_of_exit(status, output) == cause
    assert cause_of_exit(status, output + AFTER) == cause
    if name != "make-silent":  # Only an echo, which an earlier error would explain.
        assert cause_of_exit(status, BEFORE + output) == cause


@pytest.mark.parametrize(
    "status, output, cause",
    [
        (1, "", ""),
        (3, "copying a\ncopying b\n", "copying b (last output; exit status 3)"),
        (1, "not ok 1 - rounds\n# Subtest: throws an error\nok 2 - throws an error\n", "not ok 1 - rounds"),
        (1, "--- FAIL: TestSum\n=== RUN   Test/bad input\n--- PASS: Test/bad input\n", "--- FAIL: TestSum"),
        (1, "Parse error: no column a\n  select a\n         ^--- error here\n", "Parse error: no column a"),
        (2, "the key is missing\nmake: [Makefile:5: clean] Error 1 (ignored)\n", "the key is missing"),
        (137, "error: retrying\nbatch 7\n", ""),
        (124, "error: retrying\nbatch 7\n", ""),
        (139, "batch 7\n", ""),
        (134, "FATAL ERROR: Reached heap limit\n", "FATAL ERROR: Reached heap limit"),
        (1, "the disk is full\nwarning: cannot remove the lock\nBackup failed\n", "the disk is full"),
        (1, '{"type":"user","result":"Error: no such file"}\nerror: unknown flag\n', "error: unknown flag"),
        (1, '{"type":"user","result":"Error: no such file"}\n', ""),
    ],
)
def test_what_is_no_cause_is_not_shown_as_one(status, output, cause):
    assert cause_of_exit(status, output) == cause


@pytest.mark.parametrize(
    "trap",
    [
        "Backup failed, see log",
        "ERROR: nightly backup failed. Check /var/log/backup.log",
        "Error on line 12",
        "An error occurred in backup.sh at line 4",
        "Something went wrong, exiting.",
    ],
)
def test_a_scripts_trap_only_passes_the_failure_on(trap):
    error = "cp: cannot stat 'db.sql': No such file or directory"
    assert cause_of_exit(1, f"{error}\n{trap}\n") == error
    assert cause_of_exit(1, f"copying\n{trap}\n") == trap


def test_other_failing_tests_are_named():
    verdicts = "".join(f"FAILED t.py::Cart::test_{name}[x::y] - no\n" for name in "abbcde")
    assert cause_of_exit(1, verdicts).endswith("::test_a[x::y]; also test_b, test_c, test_d, and 2 more")


def test_an_exception_is_placed_in_the_users_own_code():
    with pytest.raises(ValueError) as caught:
        json.loads("")
    place = f"(test_causes.py:{caught.tb.tb_lineno})"
    assert cause_of_exception(caught.value).endswith(f"line 1 column 1 (char 0) {place}")
    assert cause_of_exception(ExceptionGroup("all", [caught.value])) == cause_of_exception(caught.value)


def test_an_installed_program_is_a_better_place_than_the_standard_library():
    output = """Traceback (most recent call last):
  File "<frozen runpy>", line 88, in _run_code
  File "/opt/job/lib/python3.11/site-packages/job/cli.py", line 17, in main
    print(os.environ["REGION"])
  File "<frozen os>", line 679, in __getitem__
KeyError: 'REGION'
"""
    assert cause_of_exit(1, output) == "KeyError: 'REGION' (cli.py:17)"


_LINES = sorted({line for each in FAILURES.values() for line in each["output"].splitlines()})


@given(st.lists(st.sampled_from([*_LINES, "{", "{}", "x" * 2000]) | st.text(max_size=20), max_size=30))
def test_any_output_gives_one_short_line(lines):
    cause = cause_of_exit(1, "\n".join(lines))
    assert len(cause.splitlines()) <= 1 and len(cause) <= MAX_CAUSE + len(" (last output; exit status 1)")
