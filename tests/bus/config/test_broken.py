import stat
from pathlib import Path

import pytest

from ops_bus import credentials
from ops_bus.config.file import MAX_CONFIG_BYTES, BadConfig, config_or_defaults, read_config
from ops_bus.config.schema import Config
from ops_bus.masking import mask

GOOD = '[bus]\nurl = "nats://bus.invalid:4222"\npassword = "bus-phrase"\n[legs]\nmax_legs = 4\n'


def replace_with_folder(path):
    path.unlink()
    path.mkdir()


def replace_with_lost_link(path):
    path.unlink()
    path.symlink_to("gone")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_text("[findings]\ncapp = 5\n"),
        lambda path: path.write_text("[bus\n"),
        lambda path: path.write_bytes(b"\xff\xfe"),
        lambda path: path.write_text("#" * (MAX_CONFIG_BYTES + 1)),
        replace_with_folder,
        replace_with_lost_link,
    ],
)
def test_a_broken_config_sends_no_text_and_keeps_the_other_last_good_settings(home, damage):
    home.config.write_text(GOOD)
    assert read_config(home.config).record.text
    damage(home.config)
    config = config_or_defaults(home.config)
    assert (config.record.text, config.bus.url, config.legs.max_legs) == (False, "nats://bus.invalid:4222", 4)


@pytest.mark.parametrize(
    "mistake", ["[findings]\ncapp = 5", "max_leg = 1", '[night]\nends_at = "7', "[findings]\ncap = -1"]
)
def test_a_config_that_never_was_valid_still_names_its_bus_and_its_secrets(home, mistake):
    home.config.write_text(GOOD + mistake)
    config = config_or_defaults(home.config)
    assert (config.record.text, config.bus.url, config.legs.max_legs) == (False, "nats://bus.invalid:4222", 4)
    assert mask("bus-phrase") == "[masked]"


def test_the_copy_is_private_and_follows_only_the_homes_own_file(home, tmp_path):
    home.config.write_text(GOOD)
    read_config(home.config)
    (tmp_path / "other.toml").write_text("[legs]\nmax_legs = 9\n")
    read_config(tmp_path / "other.toml")
    copy = home.folder / "last-good-config.toml"
    assert (copy.read_text(), stat.S_IMODE(copy.stat().st_mode)) == (GOOD, 0o600)
    home.config.write_text("[legs]\n")
    read_config(home.config)
    assert "bus-phrase" not in copy.read_text()


@pytest.mark.parametrize("read", [read_config, config_or_defaults])
@pytest.mark.parametrize(
    "empty", [Path.unlink, lambda path: path.write_text(""), lambda path: path.write_text("# o\n")]
)
def test_text_stays_off_while_the_config_is_missing_or_empty_and_until_one_says_otherwise(home, read, empty):
    home.config.write_text(private := GOOD + "[record]\ntext = false\n")
    read(home.config)
    empty(home.config)
    credentials.forget()
    assert [read(home.config).record.text for _ in range(2)] == [False, False]
    assert (home.folder / "last-good-config.toml").read_text() == private
    assert mask("bus-phrase") == "[masked]"
    home.config.write_text("record.text = true\n")
    assert read(home.config).record.text
    empty(home.config)
    assert read(home.config) == Config()


def test_an_endless_config_is_refused():
    with pytest.raises(BadConfig, match="larger than the limit"):
        read_config(Path("/dev/zero"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a" + ".a" * 400_000 + " = 1", "32 parts"), ("a = " + "[" * 400_000, "nested too deeply")],
    ids=["key", "list"],
)
def test_a_config_that_is_nested_too_deeply_is_refused(home, text, cause):
    home.config.write_text(text)
    with pytest.raises(BadConfig, match=cause):
        read_config(home.config)
