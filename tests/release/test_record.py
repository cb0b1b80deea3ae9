"""The record and the backup of release 0.1.0 read today as they did then."""

import pytest

from tests.release import today
from tests.release.stored import LOWER_BOUNDS, fields_of
from tests.release.today import differences
from tests.support.watch import FREE_PORT, Watch, watching

FAMILIES = {"rows": today.ROWS, "events": today.EVENTS}


def assert_whole(path, expected):
    assert differences(expected["rows"], today.rows(path)) == []
    assert differences(expected["events"], today.events(path)) == []
    assert today.count_with_pulses(path) == expected["events_with_pulses"]


def test_every_row_and_event_has_the_values_that_it_had(release):
    assert_whole(release.home.database, release.expected)


def test_it_is_as_whole_once_it_is_migrated(release):
    assert release.expected["rows"]["charge"]
    today.migrate(release.home.database)
    assert_whole(release.home.database, release.expected)


def test_packed_it_has_its_rows_and_replays_the_same(release):
    before = release.json("replay")
    assert today.prune_everything(release.home.database) > 0
    assert differences(release.expected["rows"], today.rows(release.home.database)) == []
    assert today.count_with_pulses(release.home.database) == release.expected["events_with_pulses"]
    assert release.json("replay")["counts"] == before["counts"]


def test_work_in_progress_is_still_open_and_in_memory(release):
    assert differences(release.expected["open"], today.open_ids(release.home.database)) == []
    assert today.resident(release.home.database) == release.expected["resident"]


@pytest.mark.parametrize("family", FAMILIES)
def test_every_stored_field_keeps_its_name_and_default(release, family):
    then = release.expected["fields"][family]
    defaults = {path: {key: field[key] for key in field.keys() & {"default"}} for path, field in then.items()}
    assert differences(defaults, fields_of(FAMILIES[family])) == []


@pytest.mark.parametrize("family", FAMILIES)
def test_all_that_the_release_could_store_is_still_valid(release, family):
    then, narrowed = release.expected["fields"][family], []
    for path, field in fields_of(FAMILIES[family]).items():
        if was := then.get(path):
            narrowed += [f"{path} refuses {each}" for each in was["takes"] if each not in field["takes"]]
            bounds = field["bounds"].items()
            narrowed += [f"{path}: {name}" for name, now in bounds if _is_tighter(name, now, was["bounds"])]
        if field.get("required") and path.rpartition(".")[0] in then and not (was and was.get("required")):
            narrowed.append(f"{path} needs a default")
    assert narrowed == []


def _is_tighter(name, bound, earlier):
    if name == "pattern" or name not in earlier:
        return bound != earlier.get(name)
    return bound > earlier[name] if name in LOWER_BOUNDS else bound < earlier[name]


def test_the_lists_show_what_they_showed(release):
    then = release.expected["lists"]
    assert differences(then, {name: release.json(name, "list") for name in then}) == []


def test_the_report_tells_of_the_same_night(release):
    report = release.json("report", "--night", "2025-01-09", status=None)
    assert report["needs_you"].pop(0)["kind"] == "not_watching"  # Events wait in the release's outbox.
    assert differences(_without_prose(release.expected["report"]), report) == []


def test_what_its_runs_cost_is_counted_under_no_model(release):
    costs = today.spending(release.home.database)
    spent = [row["amount"] for row in release.expected["rows"]["spend"].values() if row["state"] == "run"]
    assert list(costs.by_model) == ["not recorded"]
    assert costs.by_model["not recorded"].usd == pytest.approx(sum(each["usd"] for each in spent)) != 0


def _without_prose(value):
    if isinstance(value, dict):
        is_prose = {key: isinstance(each, str) and " " in each for key, each in value.items()}
        return {key: _without_prose(each) for key, each in value.items() if not is_prose[key]}
    return [_without_prose(each) for each in value] if isinstance(value, list) else value


def test_a_replay_finds_the_incident_that_is_labelled_real(release):
    replay, rows = release.json("replay"), release.expected["rows"]
    (real,) = rows["label"].keys() & rows["incident"].keys()
    assert real in [incident["id"] for incident in replay["kept"]]


def test_a_restore_into_an_empty_home_brings_back_everything(release, tmp_path):
    empty = Watch(tmp_path / "empty")
    assert empty.json("backup", "restore", release.backup)["how"] == "rebuilt"
    assert_whole(empty.home.database, release.expected)


def test_a_merge_brings_back_what_it_did(release, tmp_path):
    with watching(tmp_path / "other", FREE_PORT) as other:
        assert other.json("backup", "restore", release.backup)["how"] == "merged"
    assert differences(release.expected["merged"], today.rows(other.home.database)) == []
