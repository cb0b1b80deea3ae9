"""Today's service starts on the home of release 0.1.0, and takes up what waited there."""

from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from tests.release import today
from tests.release.today import differences
from tests.support.bus import linked
from tests.support.processes import eventually


def row(installation, table, id):
    return today.rows(installation.home.database)[table].get(id, {})


def new_rejections(installation):
    rejections = today.rows(installation.home.database)["rejection"]
    return [each for id, each in rejections.items() if id not in installation.expected["rows"]["rejection"]]


def test_an_open_run_goes_on(upgraded):
    before = upgraded.expected["rows"]["run"]["notes-2"]
    lines = (
        '{"type": "turn", "run": "notes-2", "turn": {"kind": "text", "text": "The notes are written."}}\n'
        '{"type": "leg_ended", "run": "notes-2", "outcome": "done"}\n'
    )
    upgraded.cli("emit", "--agent", "writer", stdin=lines)
    after = row(upgraded, "run", "notes-2")
    assert (after["state"], after["turns"], after["at"]) == ("done", before["turns"] + 1, before["at"])


def test_the_outbox_is_shipped_and_each_event_counts_once(upgraded):
    for source, events in upgraded.expected["outbox"].items():
        eventually(lambda: len(today.events_from(upgraded.home.database, source)) >= len(events))  # noqa: B023
        assert differences(dict(enumerate(events)), today.events_from(upgraded.home.database, source)) == []
    assert differences({"state": "done", "turns": 3}, row(upgraded, "run", "count-1")) == []
    assert new_rejections(upgraded) == []


async def test_a_batch_that_waited_in_the_stream_is_folded(upgraded):
    async with linked(upgraded.home) as link:
        await link.jetstream().publish("ops.log.agent.site-check", (upgraded.root / "batch").read_bytes())
    events = eventually(lambda: today.events_from(upgraded.home.database, "unread"))
    assert {place: each["title"] for place, each in events.items()} == {
        5: "Page /a is blank",
        6: "Page /b is blank",
    }
    assert new_rejections(upgraded) == []


def test_sessions_end_as_their_notes_say_and_nothing_counts_twice(upgraded):
    sessions = upgraded.expected["sessions"]
    eventually(lambda: all(row(upgraded, "run", id).get("ended_at") for id in sessions))
    assert differences(sessions, today.rows(upgraded.home.database)["run"]) == []
    assert new_rejections(upgraded) == []


def test_every_counter_goes_on_from_its_value(upgraded):
    with urlopen(upgraded.json("status")["metrics_url"]) as page:
        families = list(text_string_to_metric_families(page.read().decode()))
    now = {(each.name, *sorted(each.labels.items())): each.value for one in families for each in one.samples}
    then = {(name, *sorted(labels.items())): value for name, labels, value in upgraded.expected["counters"]}
    assert {series: value for series, value in then.items() if now.get(series, -1) < value} == {}
