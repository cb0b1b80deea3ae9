from datetime import UTC, datetime
from itertools import count

import pytest

from ops_bus.config.file import read_config
from ops_bus.events.history import RunImported
from ops_bus.events.labels import HookFired, LabelGiven
from ops_bus.events.runs import Heartbeat, LegEnded
from ops_console.rules.labels import Label, by_hand
from tests.support.commands import cli, cli_json
from tests.support.timeline import Timeline

IDS = map(str, count())


@pytest.fixture
def timeline(home):
    home.config.write_text("[audit]\ntranscripts = []\n")
    return Timeline(path=home.database)


def fire(timeline, month, times, value=None, *, hook="recall", producer="reader", **fields):
    for _ in range(times):
        fired = HookFired(
            id=next(IDS), hook=hook, at=datetime(2026, month, 9, tzinfo=UTC).timestamp(), **fields
        )
        timeline.operator(fired)
        if value:
            timeline.operator(LabelGiven(target=fired.id, value=value, rank="specialized", producer=producer))
    timeline.commit()


def warnings():
    return {
        (each["kind"], each["about"]): each["text"] for each in cli_json("audit", "--dry-run")["warnings"]
    }


def test_each_figure_states_what_it_counts_its_denominator_and_what_was_left_out(timeline):
    for times, value in [(6, "error_prevented"), (2, "error_despite_fire"), (1, "false_positive")]:
        fire(timeline, 10, times, value)
    for times, value in [(1, "error_repeated"), (3, "unknown"), (4, None)]:
        fire(timeline, 10, times, value)
    (month,) = cli_json("audit", "--dry-run")["series"]
    assert (month["month"], month["total"], month["false_positives"]["denominator"]) == ("2026-10", 17, 10)
    assert month["non_compliance"] == {
        "name": "non_compliance",
        "counts": "error_despite_fire / (error_prevented + error_despite_fire)",
        "numerator": 2,
        "denominator": 8,
        "value": 0.25,
        "unknown": 3,
        "skipped": 4,
    }
    assert "25% (2/8)" in cli("audit", "--dry-run").stdout


def test_a_month_with_no_known_label_has_no_rate(timeline):
    fire(timeline, 10, 2)
    assert cli_json("audit", "--dry-run")["series"][0]["non_compliance"]["value"] is None


def test_a_dry_run_shows_the_labels_that_it_would_write_and_changes_nothing(timeline, home):
    timeline.agent("site", Heartbeat(run="dead"))
    timeline.wait(100)
    timeline.commit()
    read_config(home.config)  # Leaves its last good copy, as the service has by then.
    files = set(home.folder.rglob("*"))
    audit = cli_json("audit", "--dry-run")
    assert (audit["series"][0]["labels"]["real"], len(audit["writes"]), audit["applied"]) == (1, 1, False)
    assert timeline.rows(Label) == [] and set(home.folder.rglob("*")) == files


def test_like_months_raise_no_warning(timeline):
    for month in (10, 11):
        fire(timeline, month, 8, "error_prevented")
        fire(timeline, month, 2, "false_positive")
    assert warnings() == {}


def test_months_that_other_labellers_judged_are_not_comparable(timeline):
    fire(timeline, 10, 8, "error_prevented")
    fire(timeline, 11, 8, "error_despite_fire", producer="guess")
    assert "by reader 100%, then by guess 100%" in warnings()["not_comparable", "recall"]


def test_a_labeller_that_stops_while_fires_go_on_has_gone_quiet(timeline):
    fire(timeline, 10, 8, "error_prevented")
    fire(timeline, 11, 8, recommended=("notes.md",))
    found = warnings()
    assert found.keys() >= {("quiet_labeller", "reader"), ("quiet_labeller", "transcript")}
    assert "100% had a known label, then 0%" in found["not_comparable", "recall"]


def test_a_hook_or_detector_is_quiet_only_if_work_went_on(timeline):
    fire(timeline, 10, 8)
    timeline.agent("site", *(LegEnded(run=f"r{number}", outcome="failed") for number in range(4)))
    timeline.sleep("20d")
    timeline.commit()
    assert ("quiet_detector", "failed") not in warnings()
    timeline.operator(*(RunImported(run=f"later{number}", agent="site") for number in range(9)))
    fire(timeline, 11, 8, hook="other")
    assert warnings().keys() >= {("quiet_detector", "failed"), ("quiet_detector", "recall")}


def test_false_positives_that_dominate_are_called_out(timeline):
    fire(timeline, 10, 3, "error_prevented")
    fire(timeline, 10, 3, "false_positive")
    assert warnings() == {}
    fire(timeline, 10, 1, "false_positive")
    assert "57% (4/7)" in warnings()["false_positives", "recall"]


def test_the_sample_leaves_out_what_was_labelled_by_hand(timeline):
    timeline.operator(HookFired(id="seen", hook="recall"), by_hand("seen", "false_positive"))
    fire(timeline, 10, 3, "error_prevented")
    sample = cli_json("audit", "--dry-run", "--sample", 10)["sample"]
    assert len(sample) == 3 and "seen" not in [each["id"] for each in sample]


def test_a_count_that_the_raw_events_do_not_bear_out_fails_the_audit(timeline):
    fire(timeline, 10, 3, "error_prevented")
    assert timeline.operator(by_hand("nothing", "real"))
    timeline.commit()
    assert [each["raw"] for each in cli_json("audit", "--dry-run")["checks"]] == [3, 3]
    with timeline.record.connection as connection:
        connection.execute("DELETE FROM rows WHERE kind = 'label'")
    assert "Labelled: 0; DIFFERS from the 3" in cli("audit", "--dry-run", status=1).stdout
