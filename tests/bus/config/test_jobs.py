"""What the table of a job refuses."""

import pytest

from ops_bus.config.file import BadConfig, parse_config


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('command = "cd site && make"', "&& would be an argument"),
        ('command = "./backup.sh > log"', "> would be an argument"),
        ('check = ["echo", "testing", "&&", "false"]', "give check as text"),
        ('check = " "', "always pass"),
        ("retries = -1", "agents.fixer.retries"),
        ("retry = 2", "the nearest is agents.fixer.retries"),
    ],
)
def test_a_table_that_would_not_do_what_it_says_is_refused(line, words):
    with pytest.raises(BadConfig, match=words):
        parse_config(f"[agents.fixer]\n{line}")


def test_a_shells_signs_may_stand_in_a_quoted_word():
    assert parse_config("[agents.fixer]\ncommand = \"sh -c 'cd site && make'\"").agents["fixer"].command
