from types import ModuleType

from ops_console.kernel.book import Book
from ops_console.queries.needs import needs_you
from ops_console.rules.book import ROWS, RULES
from tests.manual.pages import blocks
from tests.support.paths import ROOT
from tests.support.timeline import Timeline


def test_the_example_of_an_incident_rule_passes_its_test_and_needs_the_operator(monkeypatch):
    rule, test = ModuleType("rule"), ModuleType("test")
    examples = [block.text for block in blocks(ROOT / "CONTRIBUTING.md") if block.language == "python"]
    for module, example in zip((rule, test), examples, strict=True):
        exec(example, vars(module))
    monkeypatch.setattr("tests.support.timeline.BOOK", Book(ROWS, (*RULES, rule)))
    timeline = Timeline()
    test.test_the_tenth_compaction_is_an_incident_until_the_run_ends(timeline)
    assert [need.kind for need in needs_you(timeline.commit())] == ["forgetful"]
