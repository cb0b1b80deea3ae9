"""Keys stay the same when lines or the checkout move, and source files are read with care."""

import os
import shutil

import pytest

from ops_console.importing.sarif import BadSarif, sources
from tests.support.sarif import PAY, checkout, keys, log, result, ruff, run, sample, scan


@pytest.fixture(autouse=True)
def _outside_any_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("marks", [(".git", ".git"), (".git", "pyproject.toml"), ("notes", "notes")])
def test_keys_survive_moved_lines_another_checkout_and_another_working_folder(tmp_path, monkeypatch, marks):
    first = checkout(tmp_path / "shop", marks[0])
    second = checkout(tmp_path / "deep/er/my copy", marks[1], above="# moved\n\n")
    before = keys(ruff(".", select="ALL", cwd=first))
    data = ruff(second, select="ALL")
    assert len(set(before)) == len(before) > 10
    for folder in (tmp_path, first, second, second / "app"):
        monkeypatch.chdir(folder)
        assert keys(data) == before


@pytest.mark.parametrize("mark", [".git", "pyproject.toml", "notes"])
def test_keys_do_not_depend_on_which_other_files_have_results(tmp_path, mark):
    shop = checkout(tmp_path / "shop", mark)
    before = keys(ruff(shop))
    (shop / "top.py").write_text("import re\n")
    assert keys(ruff(shop))[:-1] == before


def test_fixing_one_result_leaves_the_others_their_keys(tmp_path):
    shop = checkout(tmp_path / "shop", ".git")
    (shop / "app/pay.py").write_text("assert 1\nassert 2\n")
    before = keys(ruff(shop, select="S101"))
    (shop / "app/pay.py").write_text("if True:\n    assert  2\n")
    assert keys(ruff(shop, select="S101")) == before[1:]


def test_files_of_one_name_stay_apart_when_the_top_is_unknown(tmp_path):
    for name in "ab":
        checkout(tmp_path / "shop" / name)
    found = scan(ruff(tmp_path / "shop"))
    assert len({each.key for each in found.findings}) == found.unrooted == 8
    assert found.findings[0].title.endswith("(a/app/café menu.py:1)")


@pytest.mark.parametrize(
    ("link", "shown"),
    [("../.git/modules/inner", "inner/app/pay.py"), ("../.git/worktrees/inner", "app/pay.py")],
)
def test_a_submodule_is_part_of_its_parent_and_a_worktree_is_not(tmp_path, link, shown):
    inner = checkout(checkout(tmp_path / "shop", ".git") / "inner")
    (inner / ".git").write_text(f"gitdir: {link}\n")
    assert scan(ruff(inner)).findings[-1].title.endswith(f"({shown}:11)")


@pytest.mark.parametrize("top", [b"file:///builds/shop", b"file:///C:/builds/shop", rb"D:\\builds\\shop"])
def test_a_scan_from_another_machine_is_matched_to_the_checkout_at_hand(tmp_path, monkeypatch, top):
    shop = checkout(tmp_path / "shop", ".git")
    here, data = keys(ruff(shop)), sample("ruff").replace(b"file:///builds/shop", top)
    assert keys(data, root=shop) == keys(data, beside=shop) == here
    monkeypatch.chdir(shop / "app")
    assert keys(data) == here


def test_with_no_checkout_at_all_keys_still_agree_with_each_other(tmp_path):
    scans = [
        ruff(checkout(tmp_path / "gone" / name, above=above)) for name, above in (("a", ""), ("b/c", "\n"))
    ]
    shutil.rmtree(tmp_path / "gone")
    assert keys(scans[0]) == keys(scans[1])
    assert scan(scans[0]).unread == 4


def test_a_relative_path_loses_the_name_of_the_repository(tmp_path):
    checkout(tmp_path / "one", ".git")
    checkout(tmp_path / "two", ".git")
    assert keys(log(run(result("one/app/pay.py")))) == keys(log(run(result("./two/app/pay.py"))))


def test_bases_and_artifact_indexes_name_the_same_file(tmp_path):
    shop = checkout(tmp_path / "shop", ".git")
    bases = {"TOP": {"uri": f"{shop.as_uri()}/"}, "APP": {"uri": "app/", "uriBaseId": "TOP"}}
    by_index = result(
        locations=[{"physicalLocation": {"artifactLocation": {"index": 0}, "region": {"startLine": 1}}}]
    )
    artifacts = [{"location": {"uri": "caf%C3%A9%20menu.py", "uriBaseId": "APP"}}]
    direct = log(run(result((shop / "app/café menu.py").as_uri())))
    assert keys(log(run(by_index, originalUriBaseIds=bases, artifacts=artifacts))) == keys(direct)


def test_positions_and_paths_in_a_message_do_not_count():
    def key(top, line):
        return keys(log(run(result("a.py", line, f"copy of {top}/b.py:{line}:4, first seen on line {line}"))))

    assert key("/one", 3) == key("/two/more", 40)


def test_suppressing_a_result_leaves_its_twin_its_key():
    suppressed = result("a.py", 1, suppressions=[{"kind": "inSource"}])
    twins = keys(log(run(result("a.py", 1), result("a.py", 9))))
    assert keys(log(run(suppressed, result("a.py", 9)))) == twins[1:]


def test_only_plain_files_of_the_chosen_checkout_are_quoted(tmp_path):
    shop, other = checkout(tmp_path / "shop", ".git"), checkout(tmp_path / "other", ".git")
    for private in (other / "private", shop / ".env"):
        private.write_text("not for the record\n")
    (shop / "link").symlink_to(other / "private")
    uris = [(other / "private").as_uri(), "../other/private", "link", ".env", "app/pay.py"]
    results = [*map(result, uris), result("private", base="B")]
    data = log(run(*results, originalUriBaseIds={"B": {"uri": other.as_uri()}}))
    for options in ({"root": shop}, {"beside": shop}):
        evidence = "".join(each.evidence for each in scan(data, **options).findings)
        assert PAY.splitlines()[0] in evidence
        assert "not for the record" not in evidence


def test_pipes_folders_huge_files_and_impossible_names_are_not_read(tmp_path):
    shop = checkout(tmp_path / "shop", ".git")
    os.mkfifo(shop / "pipe")
    (shop / "loop").symlink_to("loop")
    (shop / "huge").write_bytes(b"x" * (sources.MAX_FILE_BYTES + 1))
    names = ["pipe", "loop", "app", "huge", "x" * 5000, "nul%00", "%ff", "a/" * 3000]
    uris = [*names, *(f"{shop.as_uri()}/{name}" for name in names)]
    assert scan(log(run(*map(result, uris))), root=shop).unread == len(uris)


def test_there_is_a_limit_on_all_source_files_together(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_TOTAL_BYTES", len(PAY) - 1)
    with pytest.raises(BadSarif, match="source files"):
        scan(sample("ruff"), root=checkout(tmp_path / "shop"))
