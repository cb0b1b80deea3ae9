"""The findings of release 0.1.0 keep their ids, states and links, and today's rules know them."""

import json
import sqlite3
from contextlib import closing, contextmanager

from tests.release import today


@contextmanager
def running(release):
    try:
        release.up()
        yield
    finally:
        release.down()


def dismissed(release):
    (finding,) = (
        each for each in release.expected["rows"]["finding"].values() if each["state"] == "dismissed"
    )
    return finding


def see(release, finding, severity, **other):
    said = {name: finding[name] for name in ("title", "key", "scope", "evidence")} | other
    release.cli(
        "emit", "--agent", "scout", stdin=json.dumps({"type": "finding", "severity": severity, **said})
    )
    return release.json("findings", "show", finding["id"])


def test_a_new_sighting_changes_no_other_findings_state_or_link(release):
    then = release.expected["rows"]
    with running(release):
        settled = today.rows(release.home.database)["finding"]
        see(release, dismissed(release), "low")
        now = today.rows(release.home.database)
    assert {id: each["state"] for id, each in settled.items()}.items() <= {
        id: each["state"] for id, each in now["finding"].items()
    }.items()
    decided = {
        id: each["state"] for id, each in then["finding"].items() if each["state"] in ("filed", "dismissed")
    }
    assert {id: now["finding"][id]["state"] for id in decided} == decided
    links = {id: each["url"] for id, each in then["delivery"].items() if each["url"]}
    assert links
    assert {id: now["delivery"][id]["url"] for id in links} == links


def test_a_dismissal_holds_against_other_words(release):
    finding = dismissed(release)
    with running(release):
        seen = see(release, finding, finding["severity"], title=f"{finding['title']}!", key="")
    assert (seen["state"], seen["sightings"]) == ("dismissed", finding["sightings"] + 1)


def test_a_dismissal_goes_by_the_severity_at_its_time_and_not_by_what_it_hid(release):
    finding = dismissed(release)
    # As the release stored a critical sighting of a dismissed finding.
    sighting = {"id": "999999999999.000001.0", "finding": finding["id"], "agent": "scout", "title": "Worse"}
    with closing(sqlite3.connect(release.home.database)) as connection, connection:
        worsen = "UPDATE rows SET data = json_set(data, '$.severity', 'critical') WHERE id = ?"
        connection.execute(worsen, [finding["id"]])
        values = [sighting["id"], finding["id"], json.dumps(sighting | {"severity": "critical"})]
        connection.execute("INSERT INTO rows VALUES ('sighting', ?, 0, '', ?, 0, ?)", values)
    with running(release):
        assert see(release, finding, finding["severity"])["state"] == "dismissed"
        assert see(release, finding, "critical")["state"] != "dismissed"
