"""Fire logs as fscars writes them, and commands run on a record with no service."""

import json

from click.testing import CliRunner

from ops_console.cli import main


def fscars_line(event_id, **fields):
    return {
        "schema_version": 1,
        "timestamp": "2025-10-05T09:30:00.250000-06:00",
        "event_id": event_id,
        "session_id": "s1",
        "scar_id": "recall",
        "event_type": "UserPromptSubmit",
        "action": "injected",
        "tool_name": None,
        "trigger_match": "deploy",
        "recommended": [],
        **fields,
    }


def specialized(outcome="error_prevented"):
    return {"outcome": outcome, "outcome_marked_by": "reader", "outcome_provenance": "specialized"}


def fire_log(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def stored_labels(record):
    """As the record has them, byte for byte."""
    return record.connection.execute("SELECT id, data FROM rows WHERE kind = 'label' ORDER BY id").fetchall()


def writer_to(timeline):
    def write(events):
        for event in events:
            assert timeline.operator(event) is None
        timeline.commit()
        return True

    return write


def cli(*args, status=0):
    result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def cli_json(*args, status=0):
    return json.loads(cli(*args, "--json", status=status).stdout)
