"""Fires, audits and restores through a real service and bus."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ops_agents
from ops_bus.home import HOME_VARIABLE
from ops_console.backup.copies import create_backup
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire, Label
from ops_console.store.record import Record
from tests.support.commands import cli, cli_json
from tests.support.history import fire_log, fscars_line, import_into, specialized, stored_labels
from tests.support.processes import eventually
from tests.support.timeline import Timeline
from tests.support.transcripts import ClaudeFile, tool_use
from tests.support.watch import QUICK, watching

CONFIG = QUICK + "[audit]\ntranscripts = []\n"


def labels_of(watch):
    with Record.at(watch.home.database) as record:
        return stored_labels(record)


def fire_and_read(watch, monkeypatch, path):
    monkeypatch.setenv(HOME_VARIABLE, str(watch.home.folder))
    fire = ops_agents.fire("recall", recommended=Path("notes.md"), trigger="deploy", transcript=path)
    ClaudeFile(path).user().reply("m", tool_use("t", "Read", file_path="/shop/notes.md")).result("t")
    eventually(lambda: watch.get(Fire, fire))
    return fire


def test_a_restore_brings_back_746_of_794_labels_into_a_log_that_has_grown(watch, home, tmp_path):
    whole = [fscars_line(f"e{number}", **specialized()) for number in range(794)]
    import_into(Timeline(path=home.database), fire_log(tmp_path / "then.jsonl", whole))
    backup = create_backup(home)
    wiped = [
        fscars_line(f"e{number}", outcome="unknown", outcome_marked_by="batch") for number in range(48, 794)
    ]
    grown = [fscars_line(f"new{number}", **specialized("false_positive")) for number in range(100)]
    watch.cli("import", fire_log(tmp_path / "now.jsonl", whole[:48] + wiped + grown))
    assert watch.json("backup", "diff", backup, status=1)["labels"]["lost"] == 746
    before = watch.json("backup", "create")["path"]

    done = watch.json("backup", "restore", backup)

    assert done["labels"] == {
        "restored": 746,
        "already_present": 48,
        "lost": 0,
        "invented": 0,
        "duplicated": 0,
        "lost_ids": [],
    }
    assert watch.json("backup", "diff", backup)["labels"]["unchanged"] == 794
    since = watch.json("backup", "diff", before)
    assert (since["labels"]["changed"], since["labels"]["added"], since["records"]["added"]) == (746, 0, 0)


def test_a_fire_is_audited_and_a_label_by_hand_then_stands(watch, monkeypatch, tmp_path):
    fire = fire_and_read(watch, monkeypatch, tmp_path / "session.jsonl")
    audit = watch.json("audit")
    assert watch.json("fires", "show", fire)["outcome"] == "error_prevented"
    assert cli_json("backup", "diff", audit["backup"])["labels"]["added"] == 1

    watch.cli("fires", "label", fire[:8], "False-Positive", "--reason", "It knew already.")
    labels = labels_of(watch)
    assert watch.json("audit")["labellers"][0]["refused"] == 1
    (tmp_path / "session.jsonl").unlink()
    watch.cli("audit")
    assert labels_of(watch) == labels and watch.get(Label, fire).value == "false_positive"


def test_a_rebuilt_home_goes_on_and_labels_at_the_end_of_the_night(home, monkeypatch, tmp_path):
    then = Timeline(path=home.database, start=datetime(2020, 1, 1, tzinfo=UTC).timestamp())
    import_into(then, fire_log(tmp_path / "then.jsonl", [fscars_line("old", **specialized())]))
    backup = create_backup(home)
    monkeypatch.setenv(HOME_VARIABLE, str(tmp_path / "new"))
    cli("backup", "restore", backup)
    broken = f"[audit.labellers.broken]\ncommand = ['{sys.executable}', '-Sc', 'raise SystemExit(3)']\n"
    with watching(tmp_path / "new", CONFIG + broken) as watch:
        eventually(lambda: [each for each in watch.rows(Incident) if "broken failed" in each.reason])
        fire = fire_and_read(watch, monkeypatch, tmp_path / "session.jsonl")

        def end_a_night():
            ends_at = datetime.now(UTC) + timedelta(seconds=3)
            watch.configure(f'{CONFIG}[night]\ntimezone = "UTC"\nends_at = "{ends_at:%H:%M:%S}"\n')
            watch.cli("config", "apply")
            return datetime.now(UTC) < ends_at - timedelta(
                seconds=1
            )  # Or it was too late, on a busy machine.

        eventually(end_a_night)
        assert eventually(lambda: watch.get(Label, fire)).producer == "transcript"
        assert watch.get(Label, "old") == then.get(Label, "old")
