"""Loops, spend and import through real legs, a real bus and a real service."""

import json

import pytest

import ops_agents
from ops_console.store.record import Record
from tests.support.processes import eventually

CONFIG = "[spend]\nper_run = 1\n[record]\ntext = false\n"


def row_of(watch, run_id):
    return next((row for row in watch.json("runs", "list") if row["id"] == run_id), {})


def test_a_leg_that_loops_is_nudged_once_and_its_text_stays_off_the_bus(watch):
    with ops_agents.leg("looper") as leg:
        call = {"name": "curl", "args": {"url": "confidential"}, "result": "confidential: refused"}
        nudge = eventually(lambda: leg.turn("confidential", tools=[call]).message)
        leg.done("gave up")
    assert "loop" in nudge
    assert eventually(lambda: row_of(watch, leg.run_id).get("state") == "done")
    assert row_of(watch, leg.run_id)["nudges"] == 1
    assert [row["kind"] for row in watch.json("incidents", "list") if row["run"] == leg.run_id] == ["loop"]
    with Record.at(watch.home.database) as record:
        assert not any(b"confidential" in entry.body for entry in record.entries())


def test_a_leg_past_its_limit_wraps_up_and_ends_over_spend(watch):
    def reply(number):
        return {
            "id": f"msg_01XFDUDYJgAACzvn{number}",
            "type": "message",
            "role": "assistant",
            "model": "claude-sonnet-4-20250514",
            "stop_reason": "tool_use",
            "content": [{"type": "tool_use", "id": f"t{number}", "name": "read", "input": {"page": number}}],
            "usage": {"input_tokens": 100_000, "output_tokens": 0},
        }

    numbers = iter(range(10_000))
    with ops_agents.leg("spender") as leg:
        eventually(lambda: leg.turn(reply(next(numbers))).action == "stop")
    assert eventually(lambda: row_of(watch, leg.run_id).get("state") == "over_spend")
    row = row_of(watch, leg.run_id)
    assert row["cost_usd"] == pytest.approx(0.3 * row["turns"])


def test_an_import_returns_once_it_is_applied(watch, tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text(json.dumps({"id": "old", "turns": [{"text": "ab" * 9000, "tools": []}]}))
    summary = watch.json("import", path)
    assert (summary["applied"], summary["loops"], row_of(watch, "old")["state"]) == (True, 1, "unknown")


def test_the_real_runs_import_once(watch, shared_data):
    first, second = (watch.json("import", shared_data / "runs.jsonl.gz") for _ in range(2))
    assert (first["runs"], first["new_turns"], second["new_events"]) == (583, 6221, 0)
    rows = [row for row in watch.json("runs", "list") if "/" in row["id"]]
    assert (len(rows), sum(row["turns"] for row in rows)) == (583, 6221)
