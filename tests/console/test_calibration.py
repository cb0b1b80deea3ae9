import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus.config.service import RecordTable
from ops_bus.events.runs import HandedOff, Heartbeat, LegEnded, Progressed, StatusChanged, TurnTaken
from ops_bus.events.turns import MEASURES_VERSION, Repetition, Turn, TurnMeasures
from ops_console.calibration import scores
from ops_console.calibration.scores import Scores
from ops_console.calibration.thresholds import calibrate, calibration_of
from ops_console.calibration.waits import follow_legs
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import by_hand
from ops_console.store.pulses import thinned_log, whole_log
from tests.support.commands import cli, cli_json
from tests.support.labelled_year import LabelledYear
from tests.support.pruning import prune
from tests.support.terminal import on_terminal
from tests.support.timeline import run_once
from tests.support.watch import COMMAND


def label(timeline, run, value):
    (incident,) = timeline.rows(Incident, parent=run)
    timeline.operator(by_hand(incident.id, value))
    timeline.commit()


def repeat(timeline, copies, value=None):
    measures = TurnMeasures(version=MEASURES_VERSION, text=Repetition(copies=copies))
    turn = Turn(kind="text", measures=measures)
    run = f"r{copies}"
    timeline.agent("site", TurnTaken(run=run, turn=turn), LegEnded(run=run, outcome="done"))
    if value:
        label(timeline, run, value)


def test_a_threshold_is_proposed_in_the_gap_and_labelled_cases_are_marked(timeline):
    repeat(timeline, 8, "false_positive")
    repeat(timeline, 12)
    repeat(timeline, 32, "real")
    (found,) = cli_json("calibrate", "text_copies")
    assert (found["count"], found["min"], found["median"], found["max"]) == (3, 8, 12, 32)
    assert (found["gap"], found["proposed"]) == ([8, 32], 16)
    printed = cli("calibrate").stdout
    assert all(each in printed for each in ("1 real", "1 false positive", "1 unlabelled", "text_copies = 16"))


def test_an_overlap_is_shown_as_a_trade_off(timeline):
    repeat(timeline, 10, "real")
    repeat(timeline, 20, "false_positive")
    repeat(timeline, 30, "real")
    (found,) = cli_json("calibrate", "loops.text_copies")
    choices = [(each["threshold"], each["real_caught"], each["false_alarms"]) for each in found["trade_off"]]
    assert (found["proposed"], choices) == (None, [(30, 1, 0), (10, 2, 1)])
    assert "no threshold separates them" in cli("calibrate", "text_copies").stdout


def test_silences_and_handoffs_are_scored_from_the_log(timeline):
    timeline.agent("site", Heartbeat(run="dead"), Heartbeat(run="slow"))
    timeline.wait(100)
    timeline.agent("site", Heartbeat(run="slow"), HandedOff(run="slow"))
    timeline.wait(20)
    timeline.agent("site", Heartbeat(run="slow", leg=2), LegEnded(run="slow", leg=2, outcome="done"))
    timeline.wait(880)
    label(timeline, "dead", "real")
    label(timeline, "slow", "false_positive")
    silence, handoff = cli_json("calibrate", "lost_after", "handoff_within")
    assert (silence["gap"], silence["proposed"]) == ([100, 1000], 200)
    assert (handoff["max"], handoff["verdict"]) == (20, "no_real")


@pytest.mark.parametrize(("floor", "proposed"), [(30, 30), (40, 40), (41, None)])
def test_a_floor_above_the_gap_is_not_proposed(floor, proposed, monkeypatch):
    cases = [(5, "normal"), (40, "real")]
    found = calibration_of(Scores("legs.lost_after", "", 90, "seconds", floor=floor, cases=cases))
    assert (found.proposed, found.verdict) == (proposed, "gap" if proposed else "below_floor")
    monkeypatch.setattr("ops_console.calibration.thresholds.calibrate", lambda *_: [found])
    assert ("allows, 41s, would miss real cases" in cli("calibrate").stdout) == (proposed is None)


def test_pruning_heartbeats_changes_no_score(timeline, home):
    timeline.wait(60, lambda: timeline.agent("site", Heartbeat(run="r")))
    timeline.wait(30)
    timeline.agent("site", LegEnded(run="r", outcome="done"))
    timeline.sleep("400d")
    timeline.wait(1)
    events = len(list(timeline.commit().entries()))
    prune(home.database, RecordTable())
    assert len(list(timeline.record.entries())) < events - 10
    assert cli_json("calibrate", "lost_after")[0]["max"] == 30


def test_a_pruned_leg_has_its_waits_between_the_beats_that_were_condensed(timeline, home):
    def beat_for(seconds):
        timeline.wait(seconds, lambda: timeline.agent("site", Heartbeat(run="r"), Heartbeat(run="other")))

    beat_for(40)
    timeline.agent("site", Progressed(run="r"))
    beat_for(70)
    timeline.agent("site", StatusChanged(run="r", status="needs_you"))
    beat_for(25)
    timeline.agent("site", StatusChanged(run="r", status="running"))
    beat_for(20)
    timeline.sleep("400d")
    timeline.wait(1)
    before = follow_legs(timeline.commit())
    assert before["r", 1].longest == {"lost": 10, "no_progress": 70, "needs_you": 25}
    prune(home.database, RecordTable())
    assert follow_legs(timeline.record) == before
    types = ("heartbeat", "status")
    some = [entry[1:] for entry, _ in thinned_log(timeline.record, lambda: (0, 0), types)]
    assert some == [entry[1:] for entry in whole_log(timeline.record) if entry.type in types]


def test_a_setting_by_itself_has_the_answer_that_it_has_among_all(tmp_path):
    watch = LabelledYear(tmp_path / "year", runs=150, days=9).live()
    everything = watch.json("calibrate")
    assert {each["verdict"] for each in everything} > {"no_scores", "no_real"}
    for each in everything:
        assert watch.json("calibrate", each["setting"]) == [each]


def test_an_agents_own_setting_is_chosen_by_its_name(timeline):
    timeline.configure("[agents.site.loops]\ntext_copies = 20\n[agents.site.legs]\nlost_after = 200")
    repeat(timeline, 8)
    timeline.commit()
    found = cli_json("calibrate", "agents.site.legs.lost_after", "site.loops.text_copies", "text_copies")
    assert [(each["threshold"], each["count"]) for each in found] == [(200, 1), (20, 1), (3, 0)]


@pytest.mark.parametrize(("name", "status"), [("text_copies", 0), ("misspelt", 2)])
def test_the_log_is_read_only_for_a_setting_of_legs(monkeypatch, name, status):
    monkeypatch.delattr(scores, "follow_legs")
    cli("calibrate", name, status=status)


def test_progress_rises_through_the_log_and_is_drawn_only_on_a_terminal(timeline):
    for number in range(5):
        run_once(timeline, "site", f"r{number}")
    reports = []
    calibrate(timeline.commit(), on_progress=lambda *report: reports.append(report))
    assert len(reports) > 5 and reports == sorted(reports) and reports[-1] == (timeline.world.position,) * 2
    assert "Calibrating" not in cli("calibrate").output
    with on_terminal([*COMMAND, "calibrate"], dict(os.environ)) as terminal:
        terminal.expect_match(r"(?s)Calibrating.*legs\.lost_after")


def test_an_empty_record_and_an_unknown_setting_get_advice():
    assert "No scores yet" in cli("calibrate").stdout
    assert "loops.compression" in cli("calibrate", "compresion", status=2).stderr


@given(st.sampled_from(["count", "ratio", "seconds"]), st.data())
def test_every_case_is_drawn_once_and_a_proposal_separates_real_from_normal(unit, data):
    values = {"count": st.integers(0, 5000), "ratio": st.integers(1, 1000).map(lambda each: each / 1000)}
    score = values.get(unit, st.integers(0, 10**6).map(lambda each: each / 10))
    cases = data.draw(st.lists(st.tuples(score, st.sampled_from(["normal", "real"])), min_size=1, max_size=6))
    is_low = unit == "ratio"
    found = calibration_of(
        Scores("x", "", 1, unit, "at most" if is_low else "at least", floor=1e-3, cases=cases)
    )
    assert sum(sum(each.cases.values()) for each in found.histogram) == len(cases)
    if found.proposed is not None:
        fires = [each <= found.proposed if is_low else each >= found.proposed for each, _ in cases]
        assert fires == [group == "real" for _, group in cases]
