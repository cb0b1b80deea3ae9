from ops_bus.events.runs import TurnTaken
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record
from tests.support.search import runs_with


def test_the_releases_replies_and_reasons_are_found(release):
    with Record.at(release.home.database) as record:
        events = (entry.event for entry in record.entries(types=["turn", "turn_imported"]))
        said = {type(each): (each.run, each.turn.text) for each in events if each.turn.text}
        reasons = {run.state: (run.id, run.reason) for run in record.rows(Run)}
    assert TurnTaken in said and len(reasons) > 3
    texts = [*said.values(), *reasons.values()]
    assert [text for run, text in texts if run not in runs_with(text, "--limit", 1000)] == []
