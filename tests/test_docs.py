import re

import pytest

import ops_agents
from tests.support.paths import ROOT

README = (ROOT / "README.md").read_text()
PAGES = sorted((ROOT / "docs").glob("*.md"))


def test_the_readmes_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    with ops_agents.testing.watch() as seen:
        exec(example, {})
    assert (seen.outcome, len(seen.findings)) == ("done", 1)


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in README] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
