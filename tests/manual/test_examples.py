"""The manual's examples work. `reader.py` says how a page is followed."""

import ast
import json
import re
import tomllib

import psutil
import pytest

from ops_bus.config.file import example_config
from ops_console.config import load_config
from tests.manual import sandbox
from tests.manual.command_lines import mistakes_in
from tests.manual.pages import ALL_PAGES, MANUAL, blocks, name_of
from tests.manual.reader import with_settings
from tests.support.paths import DOCS

QUICK_START = DOCS / "quickstart.md"
WITH_EXAMPLES = [
    page for page in MANUAL if any(each.is_program and not each.not_run for each in blocks(page))
]

# What a page says that its examples lead to, where their exit status does not show it.
PROMISES = {
    "docs/agent-clis.md": "ops-console runs list --state done | grep claude-code",
    "docs/jobs.md": "ops-console runs list --state done | grep export",
    "docs/own-agent.md": "ops-console runs list --state done | grep -cE 'site-check|crawler' | grep 2",
    "docs/secrets.md": "ops-console runs search 'signing in' | grep -F 'with [masked]'",
    "docs/tasks.md": "ops-console tasks list --state done | grep sign-up",
}


@pytest.fixture
def follow(tmp_path):
    if not sandbox.is_available():
        pytest.skip("examples run only in namespaces of their own, which need `unshare` and `ip`")
    return lambda page, promise="": sandbox.follow(page, tmp_path / "sandbox", promise)


@pytest.fixture
def page_of(tmp_path):
    def write(text):
        (tmp_path / "page.md").write_text(text)
        return tmp_path / "page.md"

    return write


@pytest.mark.parametrize("page", [page for page in WITH_EXAMPLES if page != QUICK_START], ids=name_of)
def test_the_examples_run(page, follow):
    outcome = follow(page, PROMISES.get(name_of(page), ""))
    assert not outcome.failure, outcome.failure


def test_the_quick_start_ends_with_a_notice_on_the_phone(follow):
    outcome = follow(QUICK_START)
    assert not outcome.failure, outcome.failure
    messages = [post["message"] for post in outcome.posts]
    assert "Notices from the night watch arrive here." in messages
    assert any(message.startswith("drill: KeyError: 'region'") for message in messages)


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_every_block_has_a_language(page):
    assert [block.line for block in blocks(page) if not block.language] == []


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_a_page_says_so_if_config_init_has_written_the_table(page):
    written = re.findall(r"(?m)^\[\w+\]", example_config())
    for block in blocks(page):
        if block.is_config and any(header in block.text for header in written):
            before = " ".join(page.read_text().splitlines()[: block.line])
            assert re.search(r"existing (\S+ )?table", before), f"line {block.line} cannot just be added"


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_every_block_parses_even_if_it_is_not_run(page, home):
    for block in blocks(page):
        if block.is_config:
            home.config.write_text(with_settings(example_config(), block.text))
            load_config(home.config)
        elif block.language == "toml":
            tomllib.loads(block.text)
        elif block.language == "json":
            for document in re.split(r"\n(?=\{)", block.text):  # It may be JSON Lines.
                json.loads(document)
        elif block.language == "python":
            ast.parse(block.text, f"{name_of(page)}:{block.line}")
        elif block.language == "sh":
            assert mistakes_in(block.text) == []


@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("sh\nls missing\ntrue", "exit status 2 from: ls missing"),
        ("sh\npython -c 1/0 | cat", "printed an error"),
        ("sh\nsh -c 'exit 4'  # exits 3", "exit status 4"),
        ("sh\nif true", "did not get to the end"),
        ("sh\ncodex exec Hello", "command not found"),
        ("python\nassert 1 == 2", "AssertionError"),
    ],
)
def test_a_wrong_example_fails(example, complaint, page_of, follow):
    page = page_of(f"<!-- not run: it is wrong -->\n```sh\nfalse\n```\n\n```{example}\n```\n")
    failure = follow(page).failure
    assert failure.startswith(f"{page}:6: ") and complaint in failure


def test_a_placeholder_gets_a_real_id_and_a_refused_command_fails(page_of, follow):
    first = "ops-console run --agent a --run-id a-1 -- true"
    failure = follow(page_of(f"```sh\n{first}\n```\n```sh\nops-console runs stop RUN_ID\n```\n")).failure
    assert "exit status 1 from: ops-console runs stop a-1" in failure


def test_a_page_has_only_loopback_and_its_own_home_and_leaves_no_process(page_of, follow, tmp_path):
    look = "python -c 'import socket; print(socket.if_nameindex())'; echo ~"
    outcome = follow(page_of(f"```sh\nsleep 100 &\n{look}\n```\n"))
    user = str(tmp_path / "sandbox/user")
    assert outcome.printed.splitlines() == ["[(1, 'lo')]", user]
    assert [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == f"{user}/work"] == []


@pytest.mark.parametrize(
    "line",
    [
        "ops-console rnus list",
        "ops-console runs lst",
        "ops-console runs list --stat done",
        "ops-console runs list --state finished",
        "ops-console runs show",
        "ops-console status now",
        "ops-console run --agent a --budget soon -- true",
        "A=1 ops-console up \\\n  --at-reboot",
        'echo "$(ops-console report --jsn | cat)"',
        "cat <<EOF | ops-console emit --agnt a\nit's\nEOF",
    ],
)
def test_a_wrong_command_does_not_parse(line):
    assert len(mistakes_in(f"ops-console up > log 2>&1  # It's fine.\n{line}\n")) == 1
