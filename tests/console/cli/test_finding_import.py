"""`ops-console findings import`, with a service, or judged by what it leaves in the outbox."""

import json
import shutil

import pytest

from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised, ScanCompleted
from ops_bus.outbox import FileName, OutboxFolder, unframe
from ops_console.importing.sarif import shape
from ops_console.publishing import Publisher, PublishResult
from tests.support.commands import cli
from tests.support.sarif import SAMPLES, checkout, log, result, ruff, run, sample


def queued(home):
    folder = OutboxFolder(home)
    names = sorted(map(FileName.parse, folder.names()))
    return [
        codec.decode(body) for name in names for _, body in unframe((folder.path / str(name)).read_bytes())
    ]


@pytest.fixture
def load(tmp_path):
    def load(data, *options, **settings):
        (tmp_path / "night.sarif").write_bytes(data)
        return cli("findings", "import", tmp_path / "night.sarif", "--agent", "lint", *options, **settings)

    return load


def test_the_findings_share_a_scan_that_is_then_completed(home, load):
    done = load(sample("bandit"), "--scope", "shop", "--json", env={"OPS_AGENT": "lint", "OPS_RUN_ID": "r1"})
    said, (*findings, last) = json.loads(done.stdout), queued(home)
    assert (said["findings"], said["complete"], said["queued"]) == (len(findings), True, True)
    assert {(each.scope, each.run, each.scan) for each in findings} == {("shop", "r1", said["scan"])}
    assert last == ScanCompleted(scope="shop", scan=said["scan"], tools=("bandit",))


def test_a_clean_scan_from_standard_input_is_complete(home):
    done = cli("findings", "import", "-", "--agent", "lint", stdin=log(run()))
    assert done.stdout == "standard input: a complete scan by lint: no findings\n"
    assert [each.tools for each in queued(home)] == [("lint",)]


def test_a_second_import_is_another_sighting(watch):
    for _ in range(2):
        done = watch.cli("findings", "import", SAMPLES / "bandit.sarif", "--agent", "audit")
    assert done.output.endswith("bandit.sarif: a complete scan by bandit: 1 high, 1 medium, 3 low\n")
    assert [row["sightings"] for row in watch.json("findings", "list")] == [2] * 5


def test_text_is_masked_and_cut(home, load):
    token = "ghp_" + "a1B2" * 9
    load(log(run(result("a.py", text=f"found {token} " + "x" * 10**6))))
    finding, _ = queued(home)
    assert token not in finding.title + finding.evidence
    assert finding.title.endswith("(a.py:1)")


REFUSED = {
    "it is empty": b" \n",
    "not JSON": b"All checks passed!",
    "cut short": sample("ruff")[:-40],
    "UTF-8": sample("ruff").decode().encode("utf-16"),
    "Expected `object`": b"[]",
    "field `version`": b"{}",
    "version is '1.0.0'": b'{"version": "1.0.0", "runs": [{"tool": {"name": "old"}}]}',
    "no runs": log(),
    "it has no runs": b'{"version": "2.1.0", "runs": null}',
    "lint did not scan": log(run(result(), name="Good"), run(results=None)),
    "in result 2 of lint": log(run(result(), {"message": 3})),
    "executionSuccessful": log(run(result(), invocations=[{"executionSuccessful": False}])),
    "in other files": log(run(externalPropertyFileReferences={"results": [{}]})),
    "circle": log(run(result("a", base="A"), originalUriBaseIds={"A": {"uri": "a/", "uriBaseId": "A"}})),
    "nested too deeply": b'{"x":' + b"[" * 10**6,
    "limit is 200,000": log(run(*[0] * (shape.MAX_RESULTS + 1))),
    "4,000,000 objects": b"{" * (shape.MAX_OBJECTS + 1),
    "10,001 runs": b'{"version": "2.1.0", "runs": [%s{}]}' % (b"{}," * shape.MAX_RUNS),
    "10,000,000 values": b"," * (shape.MAX_VALUES + 1),
    "bandit reports that it failed: broken.py: syntax error": sample("bandit-broken"),
    "b.js: Parsing error": sample("eslint-broken"),
    "Invalid scanning root": sample("semgrep-no-path"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_by_name_and_publishes_nothing(home, load, cause):
    said = load(REFUSED[cause], status=2).stderr
    assert "night.sarif is refused" in said
    assert cause in said
    assert queued(home) == []


def test_a_file_past_the_limit_of_size_is_refused(load, monkeypatch):
    monkeypatch.setattr(shape, "MAX_BYTES", 100)
    assert "larger than the limit" in load(sample("ruff"), status=2).stderr


def test_ruff_on_a_path_that_does_not_exist_is_refused(home, load, tmp_path):
    data = ruff(checkout(tmp_path / "shop"), tmp_path / "missing")
    assert "missing: No such file" in load(data, status=2).stderr
    assert queued(home) == []


def test_a_syntax_error_is_a_finding_and_the_scan_resolves_nothing(home, load, tmp_path):
    (checkout(tmp_path / "shop", ".git") / "app/pay.py").write_text("def f(:\n")
    assert "ruff could not parse app/pay.py" in load(ruff(tmp_path / "shop"), status=1).stderr
    assert {type(each) for each in queued(home)} == {FindingRaised}
    assert ("ruff invalid-syntax", "medium") in {(each.cause, each.severity) for each in queued(home)}


def test_semgrep_giving_up_on_a_file_resolves_nothing(home, load):
    assert "Syntax error" in load(sample("semgrep-broken"), status=1).stderr
    assert [type(each) for each in queued(home)] == [FindingRaised]


def test_after_a_lost_or_refused_finding_the_scan_is_not_completed(home, load, monkeypatch):
    monkeypatch.setattr(Publisher, "result", lambda _: PublishResult(False, ["events were lost"]))
    assert "events were lost" in load(sample("bandit"), status=1).stderr
    assert [type(each) for each in queued(home)] == [FindingRaised] * 5


def completions(home):
    return sum(isinstance(each, ScanCompleted) for each in queued(home))


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (sample("bandit-empty"), 1),
        (sample("bandit-clean"), 0),
        (log(run(artifacts=[])), 1),
        (log(run(artifacts=[{"location": {"uri": "a.js"}}]), run(artifacts=[])), 0),
        (log(run(name="Bandit", properties={"metrics": [1]})), 0),
    ],
    ids=["bandit, empty", "bandit, clean", "no artifacts", "one run has artifacts", "other metrics"],
)
def test_a_scan_that_says_it_read_no_code_resolves_nothing(home, load, data, status):
    said = load(data, status=status).stderr
    assert ("read no code" in said, completions(home)) == (bool(status), 1 - status)


@pytest.fixture
def shop(load, tmp_path):
    """A checkout whose findings have been imported."""
    shop = checkout(tmp_path / "shop", ".git")
    load(ruff(shop))
    return shop


def mend(shop):
    for file in shop.glob("app/*.py"):
        file.write_text("")


@pytest.mark.parametrize("path", ["empty", "missing"])
def test_ruff_on_the_wrong_folder_resolves_nothing_however_often(home, load, shop, tmp_path, path):
    (tmp_path / "empty").mkdir()
    (shop / "app/café menu.py").write_text("")
    data = ruff(tmp_path / path, select="F")
    for _ in range(2):
        assert "ruff cannot have read" in load(data, status=1).stderr
    assert completions(home) == 1
    load(data, "--clean"), load(data)
    assert completions(home) == 3


@pytest.mark.parametrize("lost", ["", "app"])
def test_ruff_on_a_checkout_that_is_missing_or_emptied_resolves_nothing(home, load, shop, lost):
    shutil.rmtree(shop / lost)
    assert "is missing or has no file like" in load(ruff(shop, select="F"), status=1).stderr
    assert completions(home) == 1


@pytest.mark.parametrize("how", ["mended", "deleted", "ignored", "mended in a fresh copy"])
def test_a_scan_by_ruff_that_is_really_clean_resolves(home, load, shop, tmp_path, how):
    options, select = (), "F"
    if how == "deleted":
        shutil.rmtree(shop / "app")
        (shop / "new.py").touch()
    elif how == "ignored":
        (shop / "ruff.toml").write_text('lint.select = ["W"]')
        select = "W"
    elif how == "mended":
        mend(shop)
    else:
        mend(shop := checkout(tmp_path / "copy", ".git"))
        options = ("--root", shop)
    assert "a complete scan by ruff: no findings" in load(ruff(shop, select=select), *options).stdout
    assert completions(home) == 2
