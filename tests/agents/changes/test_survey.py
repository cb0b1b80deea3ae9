"""What a run changed, in real repositories."""

import subprocess

import pytest

from ops_agents.changes.survey import Survey, survey_of
from ops_bus.config.service import RecordTable
from ops_bus.events.runs import MAX_FILES

PATIENCE = 60


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setattr("ops_agents.changes.survey.GIT_SECONDS", PATIENCE)
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{who}_NAME", "A")
        monkeypatch.setenv(f"GIT_{who}_EMAIL", "a@example.org")
    (folder := tmp_path / "work").mkdir()
    return folder


@pytest.fixture
def repo(work):
    shell(work, "git init -q; echo 1 | tee a b; echo ignored >.gitignore; git add .; git commit -m First")
    return work


def shell(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)


def changes_by(folder, script):
    survey = Survey(folder, ours=folder / "home")
    survey.await_first_look(PATIENCE)
    shell(folder, script)
    return survey.changes(PATIENCE)


@pytest.mark.parametrize(
    ("before", "script", "commits", "files"),
    [
        ("echo 2 >>a; touch new", "touch b ignored; mkdir home; touch home/log", [], []),
        ("echo 2 >>a; echo 2 >>b", "echo 3 >>a; git checkout b; touch 'c é'", [], ["a", "b", "c é"]),
        (
            "",
            "git rm a; git commit -m One; touch c; git add c; git commit -m Two",
            ["One", "Two"],
            ["a", "c"],
        ),
        ("", "git checkout -b fix; echo 2 >b; git commit -am Aside; git checkout -", ["Aside"], ["b"]),
        ("git checkout -b old; echo 2 >b; git commit -am Old; git checkout -", "git checkout old", [], ["b"]),
        ("", "git commit --allow-empty -m 'Use password=hunter-two'", ["Use password=[masked]"], []),
    ],
    ids=["nothing", "dirty", "commits", "on a branch", "checkout", "secret"],
)
def test_only_the_runs_own_work_counts(repo, before, script, commits, files):
    shell(repo, before)
    changes = changes_by(repo, script)
    assert ([each.partition(" ")[2] for each in changes.commits], list(changes.files)) == (commits, files)


def test_files_past_the_limit_are_counted_also_in_a_repository_that_the_run_made(work):
    changes = changes_by(work, f"git init -q; touch $(seq {MAX_FILES + 7})")
    assert (len(changes.files), changes.more_files) == (MAX_FILES, 7)


def test_nothing_is_known_without_a_repository(work):
    assert changes_by(work, "touch a") is None


def test_nothing_is_known_without_git(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert Survey(repo, ours=repo / "home").changes(PATIENCE) is None


def test_git_is_not_asked_if_no_text_is_recorded(repo, home):
    assert survey_of(str(repo), home, RecordTable(text=False)) is None


def test_looking_runs_no_program_of_the_repository_and_leaves_its_index_alone(repo):
    shell(repo, "git config core.fsmonitor 'touch ran'; git config filter.x.clean 'touch ran; cat'")
    (repo / ".gitattributes").write_text("* filter=x")
    index = (repo / ".git/index").read_bytes()
    assert changes_by(repo, "touch a; echo 2 >b").files == ("b",)
    assert not (repo / "ran").exists() and (repo / ".git/index").read_bytes() == index
