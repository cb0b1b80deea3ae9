import re
from textwrap import dedent
from types import ModuleType

import pytest

import ops_agents
from ops_bus.config.file import parse_config
from ops_console.kernel.book import Book
from ops_console.queries.needs import needs_you
from ops_console.rules.book import ROWS, RULES
from tests.support.paths import ROOT
from tests.support.timeline import Timeline

README = (ROOT / "README.md").read_text()
PAGES = sorted((ROOT / "docs").glob("*.md"))
ALL_PAGES = [*sorted(ROOT.glob("*.md")), *PAGES]
PACKAGES = {"ops_bus": ROOT / "bus", "ops_agents": ROOT / "agents", "ops_console": ROOT / "console"}


def test_the_readmes_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    with ops_agents.testing.watch() as seen:
        exec(example, {})
    assert (seen.outcome, len(seen.findings)) == ("done", 1)


@pytest.mark.parametrize("page", ["README.md", "docs/jobs.md"])
def test_the_example_of_a_job_is_a_valid_config(page):
    example = re.findall(r"```toml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[-1]
    assert parse_config(example).agents["fixer"].check == "pytest -q"


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in README] == []


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_the_files_that_it_names_exist(page):
    named = re.findall(r"`((ops_[a-z]+|agents|console|tests)/[a-z_/.]*)`", page.read_text())
    assert [path for path, top in named if not (PACKAGES.get(top, ROOT) / path).exists()] == []


@pytest.mark.parametrize("package", ["ops_agents", "ops_console"])
def test_the_architecture_names_every_part_of_a_package(package):
    page = (ROOT / "docs/architecture.md").read_text()
    (table,) = re.findall(rf"\| In `{package}` .*?\n\n", page, re.DOTALL)
    parts = {part.name for part in (PACKAGES[package] / package).glob("[a-z]*")} - {"py.typed"}
    assert set(re.findall(r"`(\w+(?:\.py|(?=/)))", table)) == parts


def test_the_example_of_an_incident_rule_passes_its_test_and_needs_the_operator(monkeypatch):
    rule, test = ModuleType("rule"), ModuleType("test")
    examples = re.findall(r"```python\n(.*?) *```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    for module, example in zip((rule, test), examples, strict=True):
        exec(dedent(example), vars(module))
    monkeypatch.setattr("tests.support.timeline.BOOK", Book(ROWS, (*RULES, rule)))
    timeline = Timeline()
    test.test_the_tenth_compaction_is_an_incident_until_the_run_ends(timeline)
    assert [need.kind for need in needs_you(timeline.commit())] == ["forgetful"]
