from datetime import UTC, datetime

import pytest

from ops_console.rules.labels import Fire, Label, by_hand
from tests.support.commands import cli, cli_json
from tests.support.history import fire_log, fscars_line, import_into, specialized, stored_labels


@pytest.fixture
def load(timeline, tmp_path):
    return lambda *lines, **options: import_into(timeline, fire_log(tmp_path / "log", lines), **options)


def test_a_fire_keeps_its_id_and_time_and_its_outcome_keeps_its_producer(timeline, load):
    load(
        fscars_line("e1", recommended=["notes.md"], outcome_marked_at="2025-10-06T00:00:00Z", **specialized())
    )
    (row,) = cli_json("fires", "list")
    assert datetime.fromisoformat(row["at"]) == datetime(2025, 10, 5, 15, 30, tzinfo=UTC)
    assert datetime.fromisoformat(row["label_at"]) == datetime(2025, 10, 6, tzinfo=UTC)
    assert (row["id"], row["hook"], row["session"], row["recommended"]) == (
        "e1",
        "recall",
        "s1",
        ["notes.md"],
    )
    assert (row["outcome"], row["label_producer"], row["label_rank"]) == (
        "error_prevented",
        "reader",
        "specialized",
    )


@pytest.mark.parametrize(
    ("fields", "rank"),
    [
        ({}, "none"),
        ({"outcome_marked_by": "auto_classify_rules"}, "auto"),
        ({"outcome_marked_by": "x", "outcome_provenance": "none"}, "auto"),
        ({"outcome_marked_by": "manual"}, "manual"),
        ({"outcome_provenance": "auto", "reviewed_by_human": True}, "manual"),
        ({"outcome_provenance": "from-a-newer-version"}, "manual"),
        ({"outcome_provenance": 3, "reviewed_by_human": False}, "none"),
    ],
)
def test_an_outcome_gets_the_highest_rank_that_any_field_supports(timeline, load, fields, rank):
    load(fscars_line("e1", outcome="false_positive", **fields))
    assert timeline.get(Label, "e1").rank == rank


def test_importing_again_adds_nothing_and_undoes_no_later_label(timeline, load):
    lines = [
        fscars_line("e1", **specialized()),
        fscars_line("e2", outcome="error_repeated", reviewed_by_human=True),
    ]
    load(*lines)
    assert load(*lines).new_events == 0
    timeline.operator(by_hand("e2", "false_positive"))
    before = stored_labels(timeline.commit())
    load(*lines, fscars_line("e1", outcome="unknown", outcome_marked_by="auto_classify_rules"))
    assert stored_labels(timeline.record) == before
    assert len(timeline.rows(Fire)) == 2


def test_a_bad_line_is_named_and_costs_only_itself(timeline, load):
    summary = load(
        fscars_line("e1", timestamp="05/10/2026"), fscars_line("e2", outcome="great"), fscars_line("e3")
    )
    assert [fire.id for fire in timeline.rows(Fire)] == ["e2", "e3"]
    assert "log:1: not a fire: timestamp '05/10/2026'" in summary.skipped_lines[0]
    assert "log:2: the fire is imported without its outcome: 'great'" in summary.skipped_lines[1]


def test_the_trigger_stays_off_the_bus_when_text_is_not_recorded(timeline, load):
    load(fscars_line("e1"), keep_text=False)
    assert timeline.get(Fire, "e1").reason == ""


def test_fires_are_filtered_and_shown_as_text(load):
    load(fscars_line("abc1", trigger_match="\x1b[2J", **specialized()), fscars_line("xyz2", scar_id="other"))
    assert [row["id"] for row in cli_json("fires", "list", "--outcome", "unknown")] == ["xyz2"]
    assert [row["id"] for row in cli_json("fires", "list", "--hook", "recall")] == ["abc1"]
    shown = cli("fires", "show", "ab").stdout + cli("fires", "list").stdout
    assert "specialized" in shown and "\x1b" not in shown
    assert "there is no fire" in cli("fires", "show", "nothing", status=1).stderr
    assert "is not one of error_prevented" in cli("fires", "label", "ab", "real", status=2).stderr
