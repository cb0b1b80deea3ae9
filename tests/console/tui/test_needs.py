import json

from ops_bus.events.findings import ChallengeRaised, DefenceAccepted, FindingDecided
from ops_bus.events.runs import LegEnded
from ops_bus.events.watch import AgentMuted, IncidentAcknowledged
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.incidents import Incident
from ops_console.tui.commands.registry import offers
from tests.support.busy_night import CHALLENGE, CONFIG, finding, report_finding
from tests.support.commands import cli
from tests.support.console import SMALL, TimelinePublisher, console_over
from tests.support.timeline import Timeline


def leave_unanswered(timeline, *questions):
    timeline.configure(f'{CONFIG}[challenges]\nanswer_within = "10m"')
    for key, question in questions:
        timeline.wait(1)
        assert timeline.agent("doubter", ChallengeRaised(target=finding(key), question=question)) is None
    timeline.wait("11m")


async def test_a_critical_finding_ranks_first_and_its_incident_leads_to_it(open_console):
    async with open_console(SMALL) as console:
        assert "critical: Checkout" in console.selected
        await console.press("enter", "j")
        assert "■ filed · Checkout returns 500" in console.selected
        await console.press("enter")
        assert f"Finding  {finding('checkout')}" in console.lines[2]


async def test_a_shared_line_is_ruled_on_one_challenge_at_a_time(home, monkeypatch):
    timeline = Timeline(CONFIG, path=home.database)
    monkeypatch.setattr(
        "ops_console.publishing.Publisher", lambda home, sender: TimelinePublisher(timeline, sender)
    )
    report_finding(timeline, "alt", "Photos have no alt text")
    leave_unanswered(timeline, ("alt", "On which page?"), ("alt", "In which browser?"))
    async with console_over(timeline, home, SMALL) as console:
        await console.press("enter")
        assert "On which page?" in console.text.partition("Related")[2]
        await console.press("escape", "A")
        assert "doubter: In which browser?" in console.text
        assert "not the 1 other on its line" in console.text
        await console.press("enter")
        await console.is_told("Ruled for the author")
        assert [each.state for each in timeline.rows(Challenge)] == ["unanswered", "overruled"]
        assert "Nothing needs you" not in console.text

        await console.press("A", "enter")
        await console.is_told("Ruled for the author")
        assert "The config file is not in force. Nothing else needs you." in console.text
        timeline.configure(CONFIG)  # As the file has it.
        timeline.commit()
        await console.refresh()
        assert "✓ Nothing needs you" in console.text


async def test_a_late_answer_is_offered_only_to_the_agent_whose_turn_it_is(open_console, night):
    leave_unanswered(night, ("alt", "On which page?"))
    async with open_console() as console:
        await console.go("challenges which page")
        assert "On which page?" in console.selected
        await console.press("enter")
        assert "A late answer from site-check still counts" in console.text
        assert "press" not in {offer.command.name for offer in offers(console.app.state)}
        await console.choose("defend")
        await console.type("On every one.", "enter")
        await console.is_told("Defended")
        assert "Waiting for doubter" in console.text


async def test_a_challenge_that_agents_settle_needs_nobody_and_is_in_the_outcome(open_console, night):
    night.operator(FindingDecided(finding=finding("cache"), decision="file"))
    night.agent("reviewer", DefenceAccepted(challenge=CHALLENGE))
    night.end_night()
    async with open_console() as console:
        assert "✓ challenge settled Cache has no effect" in console.text
        assert "✓ reviewer and site-check settled a challenge" in console.text
        assert "Challenges (1)" not in console.text


async def test_acknowledgements_are_taken_back_latest_first(open_console, night):
    night.end_night()
    before = [(each.id, each.state) for each in night.rows(Incident)]
    async with open_console(SMALL) as console:
        await console.filter("indexer")
        await console.press("a")
        await console.is_told("ctrl+z takes it back")
        await console.press("tab", "a")
        await console.is_told("Acknowledged")
        assert "Outcome" not in console.text
        await console.press("ctrl+z")
        await console.is_told("No longer acknowledged")
        assert "Outcome" in console.text
        assert [(each.id, each.state) for each in night.rows(Incident)] != before
        await console.press("ctrl+z")
        await console.is_told("No longer acknowledged: 5 rows")
        assert [(each.id, each.state) for each in night.rows(Incident)] == before
        assert "undo" not in {offer.command.name for offer in offers(console.app.state)}


async def test_an_acknowledged_incident_is_taken_back_on_its_own_row(open_console, night):
    (incident,) = night.rows(Incident, parent="scout-1")
    night.operator(IncidentAcknowledged(incident=incident.id))
    async with open_console(SMALL) as console:
        await console.go("incidents scout")
        assert "A unacknowledge" in console.lines[-1]
        await console.press("A")
        await console.is_told("No longer acknowledged")
        assert "✖ open" in console.selected


async def test_the_all_clear_says_what_is_muted_or_silenced(home):
    timeline = Timeline(CONFIG, path=home.database)
    timeline.agent("flaky", LegEnded(run="r1", outcome="failed"))
    timeline.operator(AgentMuted(agent="flaky", seconds=60))
    async with console_over(timeline, home, SMALL) as console:
        assert "Nothing needs you, but flaky is muted and 1 incident is silenced." in console.text


async def test_there_is_no_all_clear_while_an_attached_clis_hooks_are_off(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    settings = tmp_path / ".claude/settings.json"
    settings.parent.mkdir()
    cli("attach", "claude-code")
    timeline = Timeline(CONFIG, path=home.database)
    report_finding(timeline, "alt", "Photos have no alt text")
    async with console_over(timeline, home, SMALL) as console:
        assert "✓ Nothing needs you" in console.text
        settings.write_text(json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": True}))
        await console.sees("claude-code is attached, but is not watched now")
        assert "Nothing needs you" not in console.text
