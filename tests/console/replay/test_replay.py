import gzip
import json

import pytest

from ops_bus.config.file import read_config
from ops_bus.config.service import RecordTable
from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat, LegEnded, TurnTaken
from ops_bus.events.tasks import SensorBid, SensorRan
from ops_bus.events.turns import Turn
from ops_bus.events.watch import IncidentAcknowledged
from ops_console.replay.running import check_policy, try_config
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import by_hand
from tests.support.commands import cli, cli_json
from tests.support.history import import_into
from tests.support.pruning import prune
from tests.support.timeline import Timeline
from tests.support.turns import measure_turn

UTC = '[night]\ntimezone = "UTC"\n'
BLIND = "[loops]\ncompression = 0\ntext_copies = 0\nargs_copies = 0\n"
PATIENT = '[legs]\nlost_after = "5m"\n'


@pytest.fixture
def timeline(home):
    return Timeline(UTC, path=home.database)


@pytest.fixture
def replay(timeline, tmp_path):
    def run(config="", *args, status=0, through=cli_json):
        timeline.commit()
        (tmp_path / "new.toml").write_text(UTC + config)
        return through("replay", "--config", tmp_path / "new.toml", *args, status=status)

    return run


def fall_silent(timeline, run, seconds):
    timeline.agent("site", Heartbeat(run=run))
    timeline.wait(seconds)
    timeline.agent("site", Heartbeat(run=run), LegEnded(run=run, outcome="done"))
    return next(iter(timeline.rows(Incident, parent=run)), None)


def loop(timeline):
    turn = measure_turn("text", text="I will try again. " * 300)
    timeline.agent("site", TurnTaken(run="r", turn=turn), LegEnded(run="r", outcome="done"))
    (incident,) = timeline.rows(Incident)
    timeline.operator(by_hand(incident.id, "real"))
    return incident


def test_the_unchanged_config_shows_no_difference_and_the_record_is_untouched(timeline, replay, home):
    incident = fall_silent(timeline, "r", 100)
    timeline.operator(IncidentAcknowledged(incident=incident.id))
    before = list(timeline.commit().connection.iterdump())
    diff = replay()
    assert diff["counts"] == {"kept": 1, "gained": 0, "lost": 0, "unjudged": 0, "findings": 0}
    assert list(timeline.record.connection.iterdump()) == before


def test_a_stricter_threshold_gains_incidents(timeline, replay):
    assert fall_silent(timeline, "r", 60) is None
    (gained,) = replay('[legs]\nlost_after = "40s"\n')["gained"]
    assert (gained["kind"], gained["run"], gained["label"]) == ("lost", "r", None)
    assert "no heartbeat for 40s" in gained["reason"]


@pytest.mark.parametrize(("label", "status"), [("real", 1), ("false_positive", 0), ("unknown", 0)])
def test_only_the_loss_of_a_real_incident_fails(timeline, replay, label, status):
    incident = fall_silent(timeline, "r", 100)
    timeline.operator(by_hand(incident.id, label))
    (lost,) = replay(PATIENT, status=status)["lost"]
    assert (lost["id"], lost["label"], lost["evidence"]) == (incident.id, label, incident.evidence)


@pytest.mark.parametrize(("real", "status"), [("short", 1), ("long", 0)])
def test_a_label_stays_with_its_episode_when_an_earlier_one_is_dropped(timeline, replay, real, status):
    turn, stalls = TurnTaken(run="r", turn=measure_turn("tools")), {}
    timeline.agent("site", turn)
    for name, length in (("short", "16m"), ("long", "31m")):
        timeline.wait(length, lambda: timeline.agent("site", Heartbeat(run="r")))
        timeline.agent("site", turn)
        stalls[name] = timeline.rows(Incident)[-1].id
        timeline.operator(IncidentAcknowledged(incident=stalls[name]))
    timeline.operator(by_hand(stalls[real], "real"))
    diff = replay('[legs]\nno_progress_after = "30m"\n', status=status)
    ids = [[case["id"] for case in diff[name]] for name in ("kept", "lost", "gained")]
    assert ids == [[stalls["long"]], [stalls["short"]], []]


def test_a_loss_that_was_forced_is_not_held_against_the_next_change(timeline, home):
    forced, later = loop(timeline), fall_silent(timeline, "s", 100)
    timeline.operator(by_hand(later.id, "real"))
    timeline.configure(UTC + BLIND)
    timeline.commit()
    for edit, endangered in (("[findings]\ncap = 1\n", []), (PATIENT, [later.id])):
        home.config.write_text(UTC + BLIND + edit)
        diff = check_policy(home, read_config(home.config))
        assert ([case.id for case in diff.endangered], diff.forfeited) == (endangered, {forced.id})
    assert set(cli_json("replay", status=1)["endangered"]) == {forced.id, later.id}


def test_progress_is_reported_from_the_first_event(timeline, home):
    timeline.wait("2h")
    reports = []
    last = timeline.commit().clock().position
    try_config(home, timeline.world.policy, on_progress=lambda *each: reports.append(each))
    assert reports == [(0, last), (1000, last)]


def test_the_new_config_overrides_every_recorded_policy(timeline, replay):
    timeline.configure(UTC + PATIENT)
    assert fall_silent(timeline, "r", 100) is None
    assert replay()["counts"]["gained"] == 1


def test_since_narrows_the_report(timeline, replay):
    fall_silent(timeline, "early", 100)
    timeline.sleep("3d")
    fall_silent(timeline, "late", 100)
    assert [case["run"] for case in replay(PATIENT, "--since", "2026-12-26")["lost"]] == ["late"]
    assert "neither a date" in replay("", "--since", "soon", status=2, through=cli).stderr


def test_findings_that_a_lower_cap_would_have_held_back_are_listed(timeline, replay):
    timeline.agent("site", FindingRaised(title="Down", severity="high"), FindingRaised(title="Slow"))
    timeline.end_night()
    assert replay()["findings"] == []
    (finding,) = replay("[findings]\ncap = 1\n")["findings"]
    assert (finding["title"], finding["replayed"]) == ("Slow", "admitted")
    assert finding["recorded"] == "filed after the night of 2026-12-24"


def test_a_backlog_that_waited_for_nights_is_filed_as_it_was(timeline, replay):
    timeline.configure("[findings]\ncap = 1\n")
    for title in ("Down", "Slow", "Full", "Stale"):
        timeline.agent("site", FindingRaised(title=title))
    for _ in range(3):
        timeline.end_night()
    assert replay("[findings]\ncap = 1\n")["findings"] == []


def test_a_real_incident_whose_turns_are_gone_can_no_longer_be_judged(timeline, replay):
    incident = loop(timeline)
    with timeline.commit().connection as connection:
        connection.execute("DELETE FROM events WHERE type = 'turn'")
    diff = replay(status=1)
    assert (diff["lost"], diff["endangered"]) == ([], [incident.id])
    assert "no longer has all the turns" in diff["unjudged"][0]["doubt"]
    assert "1 events are missing" in diff["caveats"][0]


def test_pruned_nights_are_still_judged_and_the_replay_says_how(timeline, replay, home):
    timeline.wait(600, lambda: timeline.agent("site", Heartbeat(run="r")))
    timeline.operator(by_hand(fall_silent(timeline, "r", 100).id, "real"))
    timeline.sleep("400d")
    timeline.wait(1)
    timeline.commit()
    prune(home.database, RecordTable())
    diff = replay()
    assert diff["counts"] == {"kept": 1, "gained": 0, "lost": 0, "unjudged": 0, "findings": 0}
    assert "replayed evenly spaced" in diff["caveats"][0]
    assert replay(PATIENT, status=1)["counts"]["lost"] == 1


def test_turns_without_scores_cannot_clear_a_loop(timeline, replay):
    loop(timeline)
    assert replay(BLIND, status=1)["counts"]["lost"] == 1
    unscored = codec.encode(TurnTaken(run="r", turn=Turn(kind="text")))
    with timeline.commit().connection as connection:
        connection.execute("UPDATE events SET body = ? WHERE type = 'turn'", (unscored,))
    assert "no scores" in replay(BLIND, status=1)["unjudged"][0]["doubt"]


def test_it_says_what_it_could_not_judge(timeline, replay):
    timeline.deliver("ops.log.agent.site", b"not an event")
    caveats = replay("[replies]\nmax_nudges = 1\n")["caveats"]
    assert "could not be read" in caveats[0] and "replies.max_nudges" in caveats[1]


def test_a_missing_config_is_not_taken_for_the_defaults():
    assert "does not exist" in cli("replay", "--config", "nowhere.toml", status=2).stderr


def test_blinding_the_single_reply_path_fails_on_the_real_runs(timeline, replay, shared_data):
    import_into(timeline, shared_data / "runs.jsonl.gz")
    with gzip.open(shared_data / "runs.jsonl.gz") as lines:
        stuck = {run["id"]: run["kind"] for run in map(json.loads, lines) if run["label"] == "stuck"}
    real = {incident.id: incident.run for incident in timeline.rows(Incident) if incident.run in stuck}
    timeline.operator(*(by_hand(incident, "real") for incident in real))

    assert "No difference." in replay(through=cli).stdout
    lost = [case for case in replay(BLIND, status=1)["lost"] if case["label"] == "real"]
    assert len(lost) > 30 and {stuck[case["run"]] for case in lost} <= {"in_turn", "in_args"}
    printed = replay(BLIND, status=1, through=cli)
    assert all(case["run"] in printed.stdout.partition("Lost (")[2] for case in lost)
    assert f"{len(lost)} incidents labelled real would be lost" in printed.stderr


def test_a_new_sensor_was_not_overdue_before_it_existed(timeline, replay):
    timeline.wait("10m")
    diff = replay("[sensors.audit]")
    assert diff["gained"] == []
    assert "Sensors, workers and checks" in diff["caveats"][0]


@pytest.mark.parametrize(
    ("config", "kept"),
    [("", 1), ('[sensors.audit]\nretry_after = "20m"', 1), ("[sensors.audit]\nincident_after = 4", 0)],
)
def test_a_sensors_failures_are_judged_anew_on_the_schedule_that_it_had(timeline, replay, config, kept):
    timeline.configure(UTC + "[sensors.audit]")
    for bid in ("b-1", "b-2", "b-3"):
        timeline.sidecar("one", SensorBid(sensor="audit", bid=bid), SensorRan(bid=bid, error="no route"))
        timeline.wait("2m")
    counts = replay(config)["counts"]
    assert (counts["kept"], counts["lost"], counts["gained"]) == (kept, 1 - kept, 0)
