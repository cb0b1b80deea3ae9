"""Fake secrets are planted in every input of a real watch, and looked for in all that it keeps or sends."""

import json
import re
import stat
import subprocess
import sys
from contextlib import suppress

import ops_agents
import ops_bus
from ops_bus import credentials
from ops_bus.events.findings import FindingRaised
from ops_bus.home import HOME_VARIABLE
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from tests.support import sarif
from tests.support.bus import log_of
from tests.support.github import TOKEN as GITHUB_TOKEN
from tests.support.github import GitHub
from tests.support.processes import eventually
from tests.support.sessions import Cli
from tests.support.transcripts import ClaudeFile, append, text, tool_use
from tests.support.watch import COMMAND, QUICK, watching
from tests.support.web import Inbox

# These have no shape. Only the config tells that they are secrets.
CREDENTIAL, HOOK_PATH = 'Fake0 shapeless/"credential"', "Fake0inTheWebhook1"
LEAK = re.compile(rb"\w*Fake0\w*|" + GITHUB_TOKEN.encode())


class Plants:
    """Each plant has secrets of its own, and a harmless word by which to tell that it has arrived."""

    def __init__(self):
        self.words = set()

    def __call__(self, place):
        self.words.add(f"from-{place}:")
        token = f"gh\x1b[1mp_{place}Fake0{'x' * 20}\x1b[0m"
        return f"from-{place}: {token} password  = {place}Fake0x1 {CREDENTIAL} {GITHUB_TOKEN}"

    def missing_in(self, watch):
        stream = repr(log_of(watch.home))
        return {word for word in self.words if word not in stream}


def toml(words):
    return json.dumps(list(words))


def failing(words):
    return toml([sys.executable, "-c", "import sys; sys.exit(sys.argv[1])", words])


def config(plant, github, inbox):
    printed = json.dumps({"type": "task", "subject": plant("sensor")})
    return f"""{QUICK}{github.toml()}
webhook = "{inbox.url}/{HOOK_PATH}"
command = {failing(plant("filing"))}
[findings]
file_when = "at-once"
cap = 20
[notify]
urls = ["json://{inbox.address}/notices"]
group_wait = "0.1s"
[sensors.prints]
command = {toml([sys.executable, "-c", "import sys; print(sys.argv[1])", printed])}
credentials = ["PIN"]
env = {{PIN = {json.dumps(CREDENTIAL)}}}
[sensors.fails]
command = {failing(plant("sensorerror"))}
[workers.fails]
command = {failing(plant("worker"))}
sources = ["work"]
[checks.fails]
command = {failing(plant("check"))}
[audit.labellers.fails]
command = {failing(Plants()("labeller"))}
"""


def from_python(plant):
    with ops_agents.leg("python", scope=plant("scope")) as leg:
        leg.turn(plant("reply"))
        leg.tool("sh", {"command": plant("args")}, {"stdout": plant("result")})
        raised = leg.finding(
            plant("title"), key=plant("key"), severity="critical", evidence=plant("evidence")
        )
        assert eventually(leg.findings)[0]["id"] == raised
        leg.claim(plant("claim"), plant("value"), method=plant("method"), counts=plant("counts"))
        leg.done(plant("summary"))
    ops_agents.fire("guard", trigger=plant("trigger"))
    with ops_bus.connect("bare") as client:
        client.publish(FindingRaised(title=plant("client")))
    return raised


def from_a_session(watch, plant, folder):
    file = ClaudeFile(folder / "live.jsonl", "live").user()
    session = Cli(watch.home, session="live", transcript=file.path).begin()
    file.reply("m1", tool_use("a", command=plant("followed"))).result("a").reply("m2", text("Done."))
    session.stop("Done.")
    session.Notification(notification_type="permission_prompt", message=plant("hook"))


def from_files(watch, plant, folder):
    ClaudeFile(folder / "old/a.jsonl", "old").user().reply("m3", text(plant("transcript")), stop="end_turn")
    append(folder / "old/runs.jsonl", {"id": "a/1", "turns": [{"text": plant("recording")}]})
    fire = {"event_id": "e", "scar_id": "s", "timestamp": "2026-01-01", "trigger_match": plant("fires")}
    append(folder / "old/fires.jsonl", fire | {"outcome": "unknown", "outcome_reason": plant("outcome")})
    watch.cli("import", folder / "old")
    scan = sarif.log(sarif.run(sarif.result(text=plant("sarif"))))
    watch.cli("findings", "import", "-", "--agent", "lint", stdin=scan)
    (folder / "list.json").write_text(
        json.dumps([{"id": "L-1", "subject": plant("list"), "x": plant("column")}])
    )
    watch.cli("tasks", "import", folder / "list.json", "--source", "backlog")
    line = {"type": "leg_ended", "run": "emitted", "outcome": "failed", "reason": plant("emit")}
    watch.cli("emit", "--agent", "shell", stdin=json.dumps(line))


def from_commands(watch, plant, finding):
    watch.cli("tasks", "add", plant("task"), "--detail", plant("detail"), "--source", "work")
    task = watch.json("tasks", "add", "Renew it", "--check", "fails")["id"]
    watch.cli("tasks", "edit", task, "--subject", plant("edit"))
    watch.cli("tasks", "close", task, "--reason", plant("close"), status=None)
    challenge = watch.json("challenges", "add", finding, plant("challenge"), "--agent", "critic")["id"]
    watch.cli("challenges", "answer", challenge, "--agent", "python", "--defend", plant("defence"))
    watch.cli("challenges", "rule", challenge, "--for", "author", "--reason", plant("ruling"))
    watch.cli("emit", "--agent", "shell", stdin='{"type": "leg_started", "run": "open"}')
    watch.cli("runs", "stop", "open", "--reason", plant("stop"))
    watch.cli("incidents", "label", watch.rows(Incident)[0].id, "real", "--reason", plant("label"))


def from_other_processes(watch, plant):
    wrapped = [*COMMAND, "run", "--agent", "wrapped", "--", *json.loads(failing(plant("wrapper")))]
    subprocess.run(wrapped, env=watch.environment, capture_output=True, check=False)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    call = {"name": "ops_raise_finding", "arguments": {"title": plant("mcp") + " \ud83d"}}
    with watch.spawn(
        "mcp", "--agent", "model", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as mcp:
        for method, params in (("initialize", hello), ("tools/call", call)):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request), file=mcp.stdin, flush=True)
            assert "result" in json.loads(mcp.stdout.readline())


def test_the_service_keeps_a_credential_that_its_sender_lacks_out_of_the_record(tmp_path, monkeypatch):
    monkeypatch.setenv("PIN", "Fake0known")
    with watching(tmp_path, f'{QUICK}[checks.c]\ncommand = ["true"]\ncredentials = ["PIN"]') as watch:
        monkeypatch.delenv("PIN")
        credentials.forget()
        added = watch.json("findings", "add", "Login fails with Fake0known", "--agent", "cron")
        assert added["title"] == f"Login fails with $PIN [id {added['id']}]"
        assert "Fake0known" in repr(log_of(watch.home))  # So it was not the sender that masked it.
        watch.cli("backup", "create", tmp_path / "backup.db")
    assert b"Fake0" not in (tmp_path / "backup.db").read_bytes()


def test_no_planted_secret_is_kept_or_sent(tmp_path, monkeypatch):
    plant = Plants()
    with (
        GitHub() as github,
        Inbox() as inbox,
        watching(tmp_path / "home", config(plant, github, inbox)) as watch,
    ):
        monkeypatch.setenv(HOME_VARIABLE, str(watch.home.folder))
        finding = from_python(plant)
        from_a_session(watch, plant, tmp_path)
        from_files(watch, plant, tmp_path)
        from_commands(watch, plant, finding)
        from_other_processes(watch, plant)
        with suppress(AssertionError):
            eventually(lambda: not plant.missing_in(watch), pause=0.5)
        assert plant.missing_in(watch) == set()
        eventually(lambda: github.issues and inbox.at(f"/{HOOK_PATH}") and inbox.at("/notices"))
        assert watch.get(Finding, finding).scope.startswith("from-scope: [masked] password  = [masked] $PIN")
        watch.cli("backup", "create", tmp_path / "backup.db")
        places = {
            "stream": repr(log_of(watch.home)).encode(),
            "report": watch.cli("report", "--json", status=None).stdout_bytes,
            "audit": watch.cli("audit", status=None).output.encode(),
            "backup": (tmp_path / "backup.db").read_bytes(),
            "sent": b"".join(each.body for each in github.requests + inbox.requests),
        }
    with ops_agents.leg("late") as leg:  # With the watch down, its events stay in the outbox.
        leg.turn(plant("outbox"))
    assert b"from-labeller:" in places["audit"]
    files = {
        str(path.relative_to(watch.home.folder)): path
        for path in watch.home.folder.rglob("*")
        if path.is_file()
    }
    assert {"record.db", "service/service.log"} <= files.keys() and any("outbox" in name for name in files)
    own = [name for name in files if name.endswith("config.toml") or name.startswith("work/")]
    places |= {name: path.read_bytes() for name, path in files.items() if name not in own}
    assert {name: set(found) for name, content in places.items() if (found := LEAK.findall(content))} == {}
    assert {stat.S_IMODE(files[name].stat().st_mode) for name in own if name != "config.toml"} == {0o600}
