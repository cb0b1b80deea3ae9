from ops_bus.events.labels import HookFired
from ops_bus.events.runs import TurnTaken
from ops_bus.events.tasks import TaskAdded
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.tasks.editing import Proposal
from ops_console.rules.tasks.rows import Task
from tests.support.busy_night import CHALLENGE, finding
from tests.support.turns import measure_call, measure_turn


async def test_a_run_opens_to_its_legs_and_turns_and_a_turn_to_its_text(open_console):
    async with open_console() as console:
        await console.press("2")
        assert "silent stop" in console.selected
        await console.filter("site-check running")
        await console.press("enter")
        assert "↳ leg 2 after 2s" in console.text
        assert "4m32s of 5m" in console.text
        await console.press("j", "enter")
        assert "Checking /" in console.text
        assert "Result" in console.text
        await console.press("escape", "escape")
        assert "Runs (1)" in console.text


async def test_a_turn_that_only_calls_a_tool_takes_one_line(open_console, night):
    turn = measure_turn("tools", calls=[measure_call("ls", {"path": "."}, "a b c")], at=night.now)
    night.agent("quiet", TurnTaken(run="quiet-1", turn=turn))
    async with open_console() as console:
        await console.go("quiet-1")
        await console.press("G")
        assert '1  ▸ ls {"path":"."} → a b c' in console.selected


async def test_a_finding_says_why_it_waits_and_links_to_its_run(open_console):
    async with open_console() as console:
        await console.go("findings footer")
        await console.press("enter")
        assert "number 3 of 3 in the queue" in console.text
        await console.press("tab", "enter")
        assert "checked 18 pages" in console.lines[3]
        assert "Footer still says 2024" not in console.lines[3]
        await console.go("runs")
        await console.go("check-1")
        await console.press("tab", "z")
        assert "Related (7)" in console.lines[2]


async def test_findings_are_filed_merged_and_split(open_console, night):
    async with open_console() as console:
        await console.go(finding("footer"))
        await console.press("m")
        await console.type(finding("alt"), "enter")
        await console.is_told("Merged")
        assert night.get(Finding, finding("footer")).merged_into == finding("alt")
        await console.press("M")
        await console.is_told("Split off")
        await console.press("f", "enter")
        await console.is_told("Filed")
        assert "■ filed" in console.lines[2]


async def test_a_refusal_is_shown_with_its_reason(open_console, night):
    async with open_console() as console:
        await console.go("findings footer")
        await console.press("m")
        await console.type("f-none", "enter")
        await console.sees("Refused: there is no finding f-none")


async def test_a_challenge_is_raised_and_answered_in_the_agents_names(open_console, night):
    async with open_console() as console:
        await console.go("claims")
        await console.press("c")
        await console.type("not a name", "enter", "Sure?", "enter")
        assert "not a valid name" in console.text
        await console.press("escape", "c")
        await console.type("auditor", "enter", "Sure?", "enter")
        await console.is_told("Challenged")

        await console.go("challenges auditor")
        await console.press("enter")
        assert "Waiting for site-check" in console.text
        await console.choose("defend")
        await console.type("I crawled twice.", "enter")
        await console.is_told("Defended")
        assert console.text.index("auditor asks") < console.text.index("I crawled twice.")
        assert [each.state for each in night.rows(Challenge) if each.id != CHALLENGE] == ["answered"]


async def test_an_incident_takes_a_label_with_one_key_and_can_be_silenced(open_console, night):
    (incident,) = night.rows(Incident, parent="scout-1")
    async with open_console() as console:
        await console.go("incidents scout")
        await console.press("R")
        await console.is_told("Labelled real")
        assert " real " in console.selected

        await console.press("enter", "F")
        await console.is_told("Labelled false positive")
        assert "false positive by" in console.text
        assert "empty reply" in console.text.partition("Leading up to it")[2]
        assert night.get(Label, incident.id).rank == "manual"

        await console.press("m")
        await console.type("soon", "enter")
        assert "'soon' is not a duration" in console.text
        await console.press("ctrl+u")
        await console.type("2h", "enter")
        await console.is_told("Silenced")
        assert night.get(Incident, incident.id).silenced_until == night.now + 7200


async def test_a_diagnosis_draws_the_lifespans_of_the_dead_runs(open_console):
    async with open_console() as console:
        await console.press("j", "enter")
        bars = [line for line in console.lines if "━✖" in line]
        assert len(bars) == 4
        assert bars[0].count("━") > bars[-1].count("━")


async def test_a_loop_is_drawn_against_its_threshold(open_console, night):
    turn = measure_turn("tools", calls=[measure_call("ls", {"path": "."}, "a b c")], at=night.now)
    night.agent("looper", *[TurnTaken(run="loop-1", turn=turn)] * 12)
    async with open_console() as console:
        await console.go("incidents looper")
        await console.press("enter")
        score = next(line for line in console.lines if "same_call" in line and "┃" in line[:-1])
        assert "━┃━" in score
        assert "✖" in score


async def test_tasks_are_added_edited_and_closed(open_console, night):
    async with open_console() as console:
        await console.press("6", "+")
        await console.type("Rotate the keys", "enter", "enter", "enter")
        await console.is_told("Task added")
        await console.filter("rotate")
        await console.press("p")
        await console.type("1", "enter")
        await console.is_told("Priority set")
        await console.press("e", "enter")
        await console.type("no old key works", "enter")
        await console.is_told("Edited")
        await console.press("enter")
        assert "no old key works" in console.text
        await console.press("c", "enter")
        await console.is_told("Closing")
        task = night.rows(Task, newest_first=True)[0]
        assert (task.priority, task.state) == (1, "done")
        assert "subject" not in task.edited

        await console.go("sensors")
        await console.press("enter")
        assert "It has not run yet." in console.text


async def test_a_pattern_can_be_dismissed(open_console, night):
    night.operator(*(TaskAdded(subject=f"Restart the mail queue on host{number}") for number in range(3)))
    night.wait(1)
    async with open_console() as console:
        await console.go("patterns")
        assert "×3" in console.selected
        await console.press("d", "enter")
        await console.is_told("Dismissed")
        assert [each.state for each in night.rows(Proposal)] == ["dismissed"]
        assert "Patterns" not in console.text


async def test_labels_given_in_audit_move_the_monthly_series(open_console, night):
    night.agent("writer", HookFired(id="h-1", hook="read-the-notes", trigger="edited the changelog"))
    async with open_console() as console:
        await console.press("7", "F")
        await console.is_told("Labelled false positive")
        assert "false positive" in console.selected
        assert "100% 1/1" in console.text

        await console.go("fires")
        await console.press("enter", "D")
        await console.is_told("Labelled error despite fire")
        assert night.get(Label, "h-1").value == "error_despite_fire"
