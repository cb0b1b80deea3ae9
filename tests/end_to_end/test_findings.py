"""Findings from the command line, a leg, a sensor and a real linter, through a real service."""

import json
import subprocess
import sys

import ops_agents
from ops_agents.tools import dispatch
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from tests.support.processes import eventually
from tests.support.watch import QUICK, watching

CONFIG = QUICK + "[findings]\ncap = 2\n"


def states(watch, scope):
    return {each["key"]: each["state"] for each in watch.json("findings", "list", "--scope", scope)}


def add(watch, scope, key, title, *more, agent="scout"):
    return watch.json("findings", "add", title, "--agent", agent, "--scope", scope, "--key", key, *more)


def test_the_list_filters_and_the_commands_take_several_ids_or_a_whole_group(watch):
    pages = [add(watch, "pages", page, f"Page /{page} is blank")["id"] for page in "abcd"]
    add(watch, "pages", "tls", "The certificate expires", "--severity", "high", agent="probe")
    for options in (["--agent", "probe"], ["--severity", "HIGH", "--scope", "pages"]):
        assert [each["key"] for each in watch.json("findings", "list", *options)] == ["tls"]
    assert "leads 4" in watch.cli("findings", "list", "--scope", "pages").stdout
    assert "f-none" in watch.cli("findings", "dismiss", pages[0], "f-none", status=1).stderr
    assert [each["state"] for each in watch.json("findings", "dismiss", *pages[:2])] == ["dismissed"] * 2
    watch.cli("findings", "resolve", pages[3], "--group")
    assert [states(watch, "pages")[key] for key in "abcd"] == ["dismissed"] * 2 + ["resolved"] * 2


def test_a_look_alike_is_shown_to_whoever_raises_a_finding_and_offered_for_a_merge(watch):
    first = add(watch, "twins", "a", "Migration tests expect a stale revision")["id"]
    second = add(watch, "twins", "b", "A stale revision breaks the migrations")
    assert second["similar"] == watch.json("findings", "show", second["id"])["similar"] == [first]
    assert watch.json("findings", "merge", second["id"], stdin="1\n")["id"] == first
    with ops_agents.leg("model", scope="twins") as leg:

        def call(name, **arguments):
            return dispatch(leg, {"id": "u", "name": name, "input": arguments})["content"]

        similar = json.loads(call("ops_raise_finding", title="Stale migration revision"))["similar"]
        assert [each["key"] for each in similar] == ["a"]
        assert json.loads(call("ops_resolve_finding", key="a"))["state"] == "resolved"
        assert "there is no finding" in call("ops_resolve_finding", key="misspelt")


def test_a_leg_resolves_by_its_word_or_by_a_complete_scan_and_is_done(watch):
    with ops_agents.leg("scanner", scope="legs") as leg:
        for key in "abc":
            leg.finding(f"Trouble {key}", key=key)
        leg.resolve("a")
    eventually(lambda: states(watch, "legs").get("a") == "resolved")
    with ops_agents.leg("scanner", scope="legs") as leg:
        leg.scan_complete()
    eventually(lambda: set(states(watch, "legs").values()) == {"resolved"})
    eventually(
        lambda: [each["state"] for each in watch.json("runs", "list", "--agent", "scanner")] == ["done"] * 2
    )


def test_one_input_of_emit_is_a_scan_unless_a_line_is_bad(watch):
    def emit(*lines, status=0):
        text = "".join(json.dumps({"scope": "lines", **line}) + "\n" for line in lines)
        watch.cli("emit", "--agent", "script", stdin=text, status=status)
        return [key for key, state in states(watch, "lines").items() if state == "resolved"]

    a, b = ({"type": "finding", "title": f"Trouble {key}", "key": key} for key in "ab")
    assert emit(a, b) == []
    assert emit(a, b | {"severity": "grave"}, {"type": "scan_complete"}, status=None) == []
    assert emit(a, {"type": "scan_complete"}) == ["b"]


def test_a_real_linters_nits_are_one_slot_and_go_when_they_are_mended(watch, tmp_path):
    def lint(source):
        (tmp_path / "app.py").write_text(source)
        command = [
            sys.executable,
            "-m",
            "ruff",
            "check",
            "--isolated",
            "--select=F401",
            "--output-format=sarif",
        ]
        subprocess.run([*command, "--exit-zero", "-o", "out.sarif", "app.py"], cwd=tmp_path, check=True)
        watch.cli("findings", "import", tmp_path / "out.sarif", "--agent", "lint", "--scope", "code")
        return sorted(
            each["state"] == "resolved" for each in watch.json("findings", "list", "--scope", "code")
        )

    assert lint("import os\nimport sys\nimport json\n") == [False] * 3
    assert list(states(watch, "code").values()).count("grouped") == 2
    assert lint("# Moved.\n\nimport sys\nimport json\n") == [False, False, True]
    assert lint("") == [True] * 3


SENSOR = """
import json, pathlib, sys
asked = json.loads(sys.stdin.read() or "{}").get("challenges", [])
if pathlib.Path("mended").exists():
    print(json.dumps({"type": "scan_complete"}))
    sys.exit(pathlib.Path("mended").read_text() or 0)
print(json.dumps({"type": "finding", "title": "The queue is stuck", "key": "queue"}))
for each in asked:
    print(json.dumps({"type": "challenge_answered", "challenge": each["challenge"], "text": "Still stuck."}))
"""


def test_a_challenged_sensor_answers_at_once_and_only_its_good_scan_resolves(tmp_path):
    (tmp_path / "sensor.py").write_text(SENSOR)
    table = f'[sensors.queue]\ncommand = ["{sys.executable}", "sensor.py"]\nevery = "1d"\n'
    with watching(tmp_path, QUICK + table) as own:
        (finding,) = eventually(lambda: own.rows(Finding))
        asked = own.json("challenges", "add", finding.id, "Still?", "--agent", "critic")["id"]
        eventually(lambda: own.get(Challenge, asked).state == "answered")
        (tmp_path / "mended").write_text("it broke off")
        own.cli("challenges", "press", asked, "Really?")
        eventually(lambda: "it broke off" in own.cli("sensors", "show", "queue").stdout)
        assert own.get(Finding, finding.id).state == "held"
        (tmp_path / "mended").write_text("")
        own.cli("challenges", "add", finding.id, "And now?", "--agent", "other")
        eventually(lambda: own.get(Finding, finding.id).state == "resolved")
        assert {each.state for each in own.rows(Challenge)} == {"moot"}
