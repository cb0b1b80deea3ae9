"""What the pages link to and name exists: pages, headings, files, commands and settings."""

import re
from itertools import chain
from urllib.parse import urlsplit

import pytest

from ops_bus.config.schema import Config
from ops_bus.config.table import settings_of
from ops_console.cli.commands import COMMANDS
from tests.manual.command_lines import mistakes_in
from tests.manual.pages import ALL_PAGES, MANUAL, REFERENCE, anchors, inline_code, links, name_of
from tests.support.paths import DOCS, ROOT

PACKAGES = {"ops_bus": ROOT / "bus", "ops_agents": ROOT / "agents", "ops_console": ROOT / "console"}
TABLES = "|".join(setting.name for setting in settings_of(Config))
SETTING = re.compile(rf"\[((?:{TABLES})(?:\.[\w-]+)*)\]|((?:{TABLES})(?:\.[\w-]+)+)(?: = .*)?")
COMMAND = re.compile(rf"(?:{'|'.join(chain(*COMMANDS.values()))}) [a-z-]")  # Without `ops-console`.
SYNOPSIS = re.compile(r" [\[{]")
FILE_NAME = re.compile(r".*\.(db|jsonl?|log|md|py|sh|toml|txt)")

each_page = pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)


def leads_somewhere(page, link):
    url = urlsplit(link)
    target = page.parent / url.path if url.path else page
    return bool(url.scheme) or (target.exists() and (not url.fragment or url.fragment in anchors(target)))


def is_setting(parts, table=Config):
    setting = {each.name: each for each in settings_of(table)}.get(parts[0])
    rest = parts[2:] if setting and setting.named else parts[1:]
    return bool(setting) and (not rest or (bool(setting.table) and is_setting(rest, setting.table)))


def test_the_readme_links_to_every_page():
    readme, *pages = MANUAL
    linked = {ROOT / urlsplit(link).path for link in links(readme)}
    assert [name_of(page) for page in (*pages, *REFERENCE) if page not in linked] == []


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if not leads_somewhere(page, link)] == []


@each_page
def test_the_files_that_it_names_exist(page):
    named = re.findall(r"`((ops_[a-z]+|agents|console|tests)/[a-z_/.]*)`", page.read_text())
    assert [path for path, top in named if not (PACKAGES.get(top, ROOT) / path).exists()] == []


@each_page
def test_the_commands_that_it_names_exist(page):
    written = [f"ops-console {code}" if COMMAND.match(code) else code for code in inline_code(page)]
    named = [code for code in written if "ops-console " in code and not SYNOPSIS.search(code)]
    assert [mistake for code in named for mistake in mistakes_in(code, whole=False)] == []


@each_page
def test_the_settings_that_it_names_exist(page):
    found = [SETTING.fullmatch(code) for code in inline_code(page) if not FILE_NAME.fullmatch(code)]
    named = [each[1] or each[2] for each in found if each]
    assert [name for name in named if not is_setting(name.split("."))] == []


@pytest.mark.parametrize("package", ["ops_agents", "ops_console"])
def test_the_architecture_names_every_part_of_a_package(package):
    page = (DOCS / "architecture.md").read_text()
    (table,) = re.findall(rf"\| In `{package}` .*?\n\n", page, re.DOTALL)
    parts = {part.name for part in (PACKAGES[package] / package).glob("[a-z]*")} - {"py.typed"}
    assert set(re.findall(r"`(\w+(?:\.py|(?=/)))", table)) == parts
