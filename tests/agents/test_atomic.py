"""A file is replaced whole or not at all, and no draft is left behind."""

import stat

import pytest

from ops_agents.atomic import PRIVATE, Draft, write_atomically


@pytest.fixture
def target(tmp_path):
    (tmp_path / "folder").mkdir()
    return tmp_path / "folder/file"


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_old_content_stays_until_the_new_is_whole(target):
    target.write_text("old")
    with Draft(target, PRIVATE) as draft:
        draft.write(b"new")
        assert target.read_text() == "old"
    assert (target.read_text(), list(target.parent.iterdir())) == ("new", [target])


def test_a_failed_write_changes_nothing(target):
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), Draft(target, PRIVATE) as draft:
        draft.write(b"ne")
        raise KeyboardInterrupt
    assert (target.read_text(), list(target.parent.iterdir())) == ("old", [target])


def test_a_target_that_cannot_be_replaced_leaves_no_draft(target):
    target.mkdir()
    with pytest.raises(IsADirectoryError):
        write_atomically(target, b"new")
    assert list(target.parent.iterdir()) == [target]


def test_a_users_file_is_private_if_new_and_otherwise_keeps_its_mode(target):
    write_atomically(target, b"first", keep_mode=True)
    assert mode_of(target) == PRIVATE
    target.chmod(0o464)
    write_atomically(target, b"second", keep_mode=True)
    assert (target.read_bytes(), mode_of(target)) == (b"second", 0o464)
