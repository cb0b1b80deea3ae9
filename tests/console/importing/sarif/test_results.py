"""What the results of a SARIF file become."""

import codecs

import pytest

from tests.support.sarif import checkout, log, result, run, sample, scan


def only(data):
    (finding,) = scan(data).findings
    return finding


@pytest.mark.parametrize(
    ("name", "expected", "skipped"),
    [
        ("ruff", "F401 low, F401 low, F821 medium, F811 low", 0),
        ("bandit", "B404 low, B602 high, B101 low, B101 low, B307 medium", 0),
        ("semgrep", "shell critical, no-assert medium, no-assert medium", 1),
        ("eslint", "no-unused-vars low, no-undef medium", 1),
    ],
)
def test_real_tools(name, expected, skipped):
    found = scan(codecs.BOM_UTF8 + sample(name))
    assert ", ".join(f"{each.cause.split()[-1]} {each.severity}" for each in found.findings) == expected
    assert len({each.key for each in found.findings}) == len(found.findings)
    assert (found.skipped, found.gaps) == (skipped, [])


def test_a_finding_says_what_and_where(tmp_path):
    finding = scan(sample("ruff"), root=checkout(tmp_path / "shop")).findings[2]
    assert (finding.tool, finding.cause) == ("ruff", "ruff F821")
    assert finding.title == "F821: Undefined name `total` (app/pay.py:8)"
    assert finding.evidence.splitlines() == [
        "app/pay.py:8",
        "return total",
        "Undefined name `total`",
        "https://docs.astral.sh/ruff/rules/undefined-name",
    ]


@pytest.mark.parametrize(
    ("score", "severity"),
    [("9.0", "critical"), (8.9, "high"), (4, "medium"), ("0", "low"), ("nan", "medium"), ([], "medium")],
)
def test_a_security_score_goes_before_the_level(score, severity):
    rules = [{"id": "R1", "properties": {"security-severity": score}}]
    assert only(log(run(result(level="error"), rules=rules))).severity == severity


def test_the_level_is_the_results_then_the_invocations_then_the_rules():
    rules = [{"id": "R1", "defaultConfiguration": {"level": "error"}}]
    override = {"descriptor": {"index": 0}, "configuration": {"level": "note"}}
    runs = [
        run(result(), rules=rules),
        run(result(ruleId="R1/case"), rules=rules),
        run(result(level="warning"), rules=rules),
        run(result(kind="review"), rules=rules),
        run(result(), rules=rules, invocations=[{"ruleConfigurationOverrides": [override]}]),
    ]
    assert [only(log(each)).severity for each in runs] == ["medium", "medium", "low", "low", "low"]


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"kind": "pass"}, 0),
        ({"kind": "notApplicable"}, 0),
        ({"kind": "informational"}, 0),
        ({"baselineState": "absent"}, 0),
        ({"suppressions": [{"status": "accepted"}]}, 0),
        ({"suppressions": [{"status": "accepted"}, {"status": "rejected"}]}, 1),
        ({"suppressions": [{"status": "underReview"}]}, 1),
        ({"baselineState": "unchanged", "kind": "open", "suppressions": None}, 1),
    ],
)
def test_which_results_are_live(fields, count):
    assert len(scan(log(run(result(**fields)))).findings) == count


def test_a_message_and_a_rule_may_be_given_by_reference():
    rules = [{"id": "X9", "messageStrings": {"m": {"text": "{1} is not {{{0}}} {7}"}}}]
    message = {"id": "m", "arguments": ["a", "b"]}
    in_driver = run({"ruleIndex": 0, "message": message}, rules=rules)
    in_extension = run({"rule": {"index": 0, "toolComponent": {"index": 0}}, "message": message})
    in_extension["tool"]["extensions"] = [{"name": "pack", "rules": rules}]
    assert only(log(in_driver)).title == only(log(in_extension)).title == "X9: b is not {a} {7}"


def test_results_with_no_file_are_told_apart_by_their_symbol_or_address():
    symbols = [result(locations=[{"logicalLocations": [{"name": name}]}]) for name in ("f", "g")]
    found = scan(log(run(*symbols, result(), result("https://shop.example/cart", 0))))
    places = [each.title.removeprefix("R1: wrong") for each in found.findings]
    assert places == [" (f)", " (g)", "", " (https://shop.example/cart)"]
    assert all(each.key.endswith("-1") for each in found.findings)


def test_several_runs_are_one_scan():
    found = scan(log(run(result()), run(result(), name="Other"), run(result()), run(name="Clean")))
    assert (found.tools, len({each.key for each in found.findings})) == (["lint", "other", "clean"], 3)
