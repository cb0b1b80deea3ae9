"""Making backups, and which of them are kept."""

import os
import subprocess
import sys

from ops_console.backup.copies import create_backup
from tests.support.commands import cli


def test_a_backup_is_one_private_file_and_overwrites_none(timeline, tmp_path):
    timeline.commit()
    (folder := tmp_path / "safe").mkdir()
    cli("backup", "create", folder / "copy.db")
    cli("backup", "diff", folder / "copy.db")
    assert [(path.name, path.stat().st_mode & 0o777) for path in folder.iterdir()] == [("copy.db", 0o600)]
    assert "never overwrites" in cli("backup", "create", folder / "copy.db", status=2).stderr
    assert "cannot back" in cli("backup", "create", folder / "no" / "copy.db", status=2).stderr


def test_a_missing_folder_is_not_taken_for_a_file(timeline, tmp_path):
    timeline.commit()
    assert "no folder" in cli("backup", "create", f"{tmp_path}/unmounted/", status=2).stderr
    assert not (tmp_path / "unmounted").exists()


def test_a_backup_that_is_terminated_leaves_nothing_behind(timeline, tmp_path):
    timeline.commit()
    (folder := tmp_path / "safe").mkdir()
    program = (
        "import os, signal; from ops_console.cli import main\n"
        "os.replace = lambda *_: signal.raise_signal(signal.SIGTERM); main()"
    )
    ended = subprocess.run([sys.executable, "-c", program, "backup", "create", folder], check=False)
    assert (ended.returncode, list(folder.iterdir())) == (143, [])


def test_the_next_backup_removes_what_a_killed_one_left(timeline, tmp_path):
    timeline.commit()
    (folder := tmp_path / "safe").mkdir()
    for name in (".0123456789ab.partial", ".notes.partial"):
        (folder / name).touch()
        os.utime(folder / name, (0, 0))
    (folder / ".ba9876543210.partial").touch()
    cli("backup", "create", folder)
    assert sorted(path.name for path in folder.glob(".*")) == [".ba9876543210.partial", ".notes.partial"]


def test_automatic_backups_are_thinned_to_the_newest_and_the_first_of_each_month(timeline, home):
    home.config.write_text("[audit]\nkeep_backups = 2\n")
    names = ["01-01T0Z-audit", "01-02T0Z-audit", "01-03T0Z-manual", "02-01T0Z-pruning", "02-02T0Z-audit"]
    paths = [home.subfolder("backups") / f"2020-{name}.db" for name in [*names, "02-03T0Z-audit"]]
    for path in paths:
        path.touch()
    assert create_backup(home, "migration").exists()
    assert [path.exists() for path in paths] == [True, False, True, True, False, True]


def test_backups_dated_in_the_future_push_out_none_and_stay(timeline, home):
    home.config.write_text("[audit]\nkeep_backups = 2\n")
    days = ["2020-01-01", "2020-01-02", "2020-01-03", *(f"2999-{month:02}-01" for month in range(1, 13))]
    paths = [home.subfolder("backups") / f"{day}T0Z-audit.db" for day in days]
    for path in paths:
        path.touch()
    assert create_backup(home, "migration").exists()
    assert [path for path in paths if not path.exists()] == [paths[1]]


def test_monthly_backups_reach_back_a_year(timeline, home):
    months = [f"{year}-{month:02}" for year in (2019, 2020) for month in range(1, 13)]
    for month in months:
        (home.subfolder("backups") / f"{month}-01T0Z-audit.db").touch()
    create_backup(home, "migration")
    assert [path.name[:7] for path in sorted(home.subfolder("backups").glob("*-audit.db"))] == months[-11:]
