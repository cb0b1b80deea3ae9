"""Fresh runs that go the same way, as in a shell loop."""

import pytest

from ops_bus.events.runs import LegEnded, LegStarted, ToolUsed, TurnTaken
from ops_bus.events.watch import IncidentAcknowledged, IncidentSilenced
from ops_console.queries.needs import needs_you
from ops_console.rules.incidents import Incident
from tests.support.commands import cli, cli_json
from tests.support.timeline import Timeline, incidents, notices
from tests.support.turns import measure_call, measure_turn

MISSING = "Error: cannot find module left-pad"
BLOCKED = "The tests cannot run because a module is missing, so I could not continue."


def work(timeline, run, *, error=MISSING, answer=BLOCKED, then_works=False, command="npm test", **options):
    calls = [measure_call("Bash", {"command": command}, error, failed=True, **options)]
    calls += [measure_call("Bash", {"command": command}, "all good", **options)] * then_works
    turn = TurnTaken(run=run, turn=measure_turn("text", text=answer, **options))
    timeline.agent("ralph", *(ToolUsed(run=run, call=call) for call in calls), turn)


def rerun(timeline, number, **options):
    work(timeline, f"r{number}", **options)
    timeline.agent("ralph", LegEnded(run=f"r{number}", outcome="done"))


@pytest.mark.parametrize("keep_text", [True, False])
def test_the_fourth_alike_is_one_incident_and_one_notice_until_a_run_goes_otherwise(keep_text):
    timeline = Timeline()
    for number in range(8):
        assert len(incidents(timeline, "repeated_run")) == (number >= 4)
        rerun(timeline, number, answer=f"Round {number}. {BLOCKED}", keep_text=keep_text)
        timeline.wait("6m")
    (need,) = needs_you(timeline.commit())
    assert need.text.startswith(f"{MISSING if keep_text else 'Bash failed'} · 8 runs in a row")
    assert len(notices(timeline)) == 1
    rerun(timeline, 8, then_works=True)
    assert needs_you(timeline.commit())[0].is_over


def stuck(timeline):
    for number in range(4):
        rerun(timeline, number)
    timeline.wait("6m")
    return incidents(timeline, "repeated_run")[0]


def test_it_holds_while_the_call_fails_however_the_answer_is_worded():
    timeline = Timeline()
    stuck(timeline)
    rerun(timeline, 4, answer="Still no luck.")
    timeline.wait("6m")
    (need,) = needs_you(timeline.commit())
    assert not need.is_over and need.text.endswith("the last said: Still no luck.")
    assert len(notices(timeline)) == 1


def test_its_silence_does_not_cover_another_error():
    timeline = Timeline()
    timeline.operator(IncidentSilenced(incident=stuck(timeline).id, seconds=3600))
    for number in range(4, 8):
        rerun(timeline, number, error="PermissionError: /srv/db")
    timeline.wait("6m")
    assert needs_you(timeline.commit())[0].text.startswith("PermissionError")
    assert "PermissionError" in notices(timeline)[-1].body


def test_once_acknowledged_it_stays_in_the_agents_state_and_the_reports(timeline):
    timeline.operator(IncidentAcknowledged(incident=stuck(timeline).id))
    rerun(timeline, 4)
    timeline.commit()
    assert [agent["state"] for agent in cli_json("agents", "list")] == ["failing"]
    for span in (["--night", "tonight"], ["--since", "7d"]):
        assert f"{MISSING} · 5 runs in a row" in cli("report", *span, status=None).stdout


@pytest.mark.parametrize("has_new_prompts, kind", [(True, "repeated_run"), (False, "loop")])
def test_a_loop_under_one_wrapper_is_one_incident(has_new_prompts, kind):
    timeline = Timeline()
    timeline.agent("ralph", LegStarted(run="loop", via="command"))
    for _ in range(8):
        opening = measure_turn("text", text="Let me see.", after_user=has_new_prompts)
        timeline.agent("ralph", TurnTaken(run="loop", turn=opening))
        work(timeline, "loop")
    assert [each.kind for each in timeline.rows(Incident)] == [kind]


WORDS = ["parser", "cache", "login", "cart", "search", "billing"]


@pytest.mark.parametrize(
    "options",
    [
        lambda n: {"then_works": True},
        lambda n: {"error": f"Error: cannot find module {WORDS[n]}"},
        lambda n: {"answer": f"Fixed the {WORDS[n]}."},
        lambda n: {"error": f"Tests: {9 - n} failed, see above for details"},
    ],
    ids=["overcome", "other errors", "other answers", "fewer failures"],
)
def test_work_that_gets_on_is_no_incident(options):
    timeline = Timeline()
    for number in range(6):
        rerun(timeline, number, **options(number))
    assert not incidents(timeline, "repeated_run")
