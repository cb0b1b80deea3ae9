import pytest
from click.shell_completion import ShellComplete

from ops_bus.events.runs import LegEnded, LegStarted
from ops_console.cli import main
from ops_console.rules.incidents import Incident
from tests.support.timeline import Timeline


def offered(line):
    *words, typed = line.split(" ")
    return [each.value for each in ShellComplete(main, {}, "ops-console", "").get_completions(words, typed)]


def test_ids_and_labels_are_completed(home):
    night = Timeline(path=home.database)
    night.agent(
        "scout", LegStarted(run="r-1"), LegStarted(run="other"), LegEnded(run="r-2", outcome="failed")
    )
    night.commit()
    assert offered("runs stop r-") == ["r-2", "r-1"]
    assert offered("incidents label ") == [incident.id for incident in night.rows(Incident)]
    assert offered("incidents label i-1 f") == ["false_positive"]


@pytest.mark.parametrize("noun", ["findings", "challenges", "claims", "fires", "sensors", "tasks"])
def test_an_empty_home_offers_no_ids(noun):
    assert offered(f"{noun} show ") == []
