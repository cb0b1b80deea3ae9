"""Healthy work that repeats a great deal, beside the loops that it resembles."""

import itertools
import json
import random

import pytest

from ops_bus.events.runs import TurnTaken
from ops_console.rules.incidents import Incident
from tests.support.timeline import Timeline
from tests.support.turns import measure_call, measure_turn

NAMES = ("alpha", "river", "stone", "cloud", "maple", "tiger", "ocean", "candle", "violet", "winter")
MANY = [first + second for first, second in itertools.product(NAMES[:4], NAMES)]
FIELD = {"type": "string", "nullable": False, "description": "Set by the server when the record is created"}
SERVICE = """---
apiVersion: v1
kind: Service
metadata:
  name: {}
  namespace: production
spec:
  type: ClusterIP
  ports:
    - name: http
      port: 80
      targetPort: 8080
      protocol: TCP
"""
TEST = """def test_{0}(client):
    response = client.get("/{0}")
    assert response.status_code == 200
    assert response.headers["content-type"] == "application/json"
    assert response.json()["ok"] is True

"""


def detectors(*calls, text=""):
    timeline = Timeline()
    for tools in [[], *([measure_call(*call, at=timeline.now)] for call in calls)]:
        turn = measure_turn("text", text="" if tools else text, calls=tools, at=timeline.now)
        assert timeline.agent("scout", TurnTaken(run="r", turn=turn)) is None
    return [incident.evidence["detector"] for incident in timeline.rows(Incident)]


@pytest.mark.parametrize(
    "document",
    [
        json.dumps(dict.fromkeys(MANY, FIELD), indent=2),
        json.dumps([{"id": 7 * number, **FIELD} for number in range(40)], indent=2),
        "".join(map(SERVICE.format, NAMES)),
        "".join(map(TEST.format, MANY)),
        "".join(f"| {name} | eu-central-1 | healthy | no action needed |\n" for name in MANY),
    ],
    ids=["schema", "records", "manifests", "tests", "table"],
)
def test_a_template_filled_with_different_names_is_no_loop(document):
    assert detectors(("write", {"content": document}, "ok"), text=document) == []


def test_a_template_filled_with_one_name_is_a_loop():
    assert detectors(text=SERVICE.format("alpha") * 7) == ["text_copies"]


def test_paging_through_rows_of_figures_is_progress_until_a_page_comes_back():
    def page(number):
        draw = random.Random(number)
        rows = [{"order": draw.randrange(10**6), "total": draw.random(), "status": "paid"} for _ in range(5)]
        return "next_page", {}, {"rows": rows}

    assert detectors(*map(page, range(30))) == []
    assert detectors(*map(page, [1] * 6)) == ["same_call"]


def test_a_log_of_many_times_is_not_rows_of_figures():
    def log(minute):
        lines = (
            f"2026-03-01 04:{minute:02}:{n:02} refused after {minute * 31 + n} ms ({minute}.{n}s)"
            for n in range(20)
        )
        return "bash", "deploy", "\n".join(lines)

    assert detectors(*map(log, range(6))) == ["same_call"]


def test_work_through_a_grid_is_progress():
    command = "kubectl rollout restart deployment {} --namespace {} --context production --wait"
    grid = itertools.product(NAMES[:6], NAMES[6:])
    calls = [("bash", {"command": command.format(*each)}, "the deployment was restarted") for each in grid]
    assert detectors(*calls) == []
