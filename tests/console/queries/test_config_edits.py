import pytest

from ops_bus.config.file import parse_config
from ops_console.health import Health
from ops_console.queries.watch import host_edits, policy_edits


def test_a_key_that_is_only_implied_is_put_in_words(timeline):
    edits = policy_edits(parse_config('[review]\ncommand = ["true"]'), timeline.commit())
    assert {"review: the watch starts the reviewer", "review.reviewer: unset -> reviewer"} <= set(edits)
    assert not any("afresh" in edit for edit in edits)


LOADED = """
[agents.fixer]
command = ["true"]
env = { A = "1", B = "2" }
[notify]
urls = ["json://user:opensesame@127.0.0.1"]
[record]
keep_text = "1h"
[audit.labellers.mine]
command = ["true"]
"""


@pytest.mark.parametrize(
    ("old", "new", "edits"),
    [
        ('["true"]\nenv', '["false"]\nenv', ["[agents]"]),
        ("env =", 'check = "false"\nenv =', ["[agents]"]),
        ("opensesame", "another", ["[notify]"]),
        ('keep_text = "1h"', "", ["[record]"]),
        ("labellers.mine", "labellers.yours", ["[audit]"]),
        ("[record]", '[review]\ncommand = "true"\n[record]', ["[review]"]),
        ('A = "1", B = "2" }', 'B="2", A="1" }  # A comment', []),
        ('"1h"', "3600", []),
        ("[record]", "[findings]\ncap = 9\n[agents.new]\n[audit]\nnightly = true\n[record]", []),
    ],
)
def test_the_hosts_own_settings_are_compared_with_what_the_service_loaded(home, old, new, edits):
    edited = parse_config(LOADED.replace(old, new))
    assert host_edits(home, edited) == []  # No service.
    health = Health(home)
    assert host_edits(home, edited) == []  # One that has not said.
    health.note_config(parse_config(LOADED))
    assert host_edits(home, edited) == edits
    assert host_edits(home._replace(config=home.folder / "another.toml"), edited) == []
    assert "opensesame" not in (home.folder / "service/presence.json").read_text()
    health.note_config(edited)
    assert host_edits(home, edited) == []


def test_what_is_read_only_at_a_start_stays_an_edit_after_it_is_applied(home):
    health, edited = Health(home), parse_config('[bus]\nretention = "1d"')
    health.note_config(parse_config('[metrics]\nlisten = "127.0.0.1:0"'))
    health.note_config(edited)
    assert host_edits(home, edited) == ["[bus] (needs a restart)", "[metrics] (needs a restart)"]
