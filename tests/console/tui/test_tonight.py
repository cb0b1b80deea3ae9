import re
import time

from ops_bus.events.runs import LegEnded, LegStarted, MessageReceived, StatusChanged, TurnTaken
from ops_bus.events.turns import Tokens, Usage
from ops_bus.events.watch import Tick
from ops_console.queries.needs import needs_you
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night
from ops_console.tui.commands.registry import offers
from tests.support.busy_night import CHALLENGE, CONFIG, finding
from tests.support.console import SMALL, console_on, console_over
from tests.support.timeline import Timeline
from tests.support.turns import measure_turn


async def test_a_nudge_shows_as_sent_and_then_as_received(open_console, night):
    async with open_console() as console:
        await console.go("legs writer")
        await console.press("n")
        await console.type("Look at the changelog", "enter")
        await console.is_told("Nudge sent")
        assert "nudge ○ sent · Look at the changelog" in console.selected

        (sent,) = night.rows(InboxMessage, parent="notes-2")
        night.agent("writer", MessageReceived(message=sent.id))
        night.commit()
        await console.sees("nudge ✓ received")


async def test_a_stop_is_confirmed_and_shows_as_undelivered_if_the_run_ends_first(open_console, night):
    async with open_console() as console:
        await console.go("legs infra")
        await console.press("x")
        assert "binds this leg and every successor" in console.text
        await console.press("escape")
        assert night.get(Run, "infra-1").order is None

        await console.press("x", "enter")
        await console.is_told("Stop sent")
        assert night.get(Run, "infra-1").order == "stop"

        night.agent("infra", LegEnded(run="infra-1", outcome="done"))
        night.commit()
        await console.sees("stop ✖ undelivered")


async def test_dismissing_a_finding_gives_its_slot_to_the_next(open_console, night):
    async with open_console() as console:
        await console.press("tab", "tab", "j", "j")
        assert "Hero image" in console.selected
        await console.press("d", "enter")
        await console.is_told("Dismissed")
        assert night.get(Finding, finding("hero")).state == "dismissed"
        assert "Sitemap" in console.selected
        assert "admitted" in console.selected
        assert "3 of 3 · 2 waiting" in console.text


async def test_a_dispute_is_ruled_on_from_what_needs_you(open_console, night):
    async with open_console() as console:
        await console.filter("reviewer")
        await console.press("C", "enter")
        await console.is_told("Ruled for the challenger")
        assert night.get(Challenge, CHALLENGE).state == "upheld"
        assert "Challenges (1)" not in console.text


async def test_one_key_acknowledges_a_cause_with_all_its_consequences(open_console, night):
    async with open_console() as console:
        await console.press("j")
        assert "indexer" in console.selected
        await console.press("a")
        await console.is_told("Acknowledged: 5 rows")
        assert "indexer" not in {need.agent for need in needs_you(night.record)}


async def test_the_selection_stays_with_its_row_when_a_worse_one_arrives(open_console, night):
    async with open_console() as console:
        await console.press("tab", "G")
        before = console.selected.split()[1]
        night.agent("newcomer", StatusChanged(run="new-1", status="needs_you", reason="may I push?"))
        night.commit()
        await console.sees("needs you: may I push?")
        assert console.selected.split()[1] == before
        await console.press("g")
        assert "newcomer" in console.selected


async def test_a_console_left_alone_keeps_the_worst_rows_in_view(open_console, night):
    async with open_console(SMALL) as console:
        await console.press("2")
        for number in range(30):
            night.wait(1)
            night.agent(f"late-{number}", LegEnded(run=f"late-{number}", outcome="failed"))
        night.commit()
        await console.sees("late-29")
        assert "late-29" in console.selected


async def test_the_outcome_follows_what_needs_you_until_it_is_acknowledged(open_console, night):
    night.end_night()
    night.agent(
        "early",
        TurnTaken(run="early-1", turn=measure_turn("text", usage=Usage(tokens=Tokens(), cost_usd=0.25))),
    )
    async with open_console(SMALL) as console:
        assert "Needs you" in console.lines[2]
        assert re.search(r"night of 24 Dec: \$3.59 · tonight ends in \w+: \$0.25", console.lines[0])
        await console.press("tab", "enter")
        assert "Night of 24 Dec 2026" in console.text
        await console.press("escape", "a")
        await console.is_told("Acknowledged")
        assert "Outcome" not in console.text
        assert re.search(r"night of 25 Dec ends in \w+ · \$0.25", console.lines[0])
        assert night.rows(Night)[0].state == "acknowledged"


async def test_seven_needs_show_as_seven_and_the_selected_one_is_whole(home):
    timeline = Timeline(CONFIG, path=home.database)
    for number, word in enumerate(("disk", "quota", "token", "mirror", "lock", "port", "cable")):
        reason = f"the {word} gave way " + "and then some more went wrong " * number + f"{word}-end"
        outcome = ("failed", "silent_stop", "out_of_time")[number % 3]
        timeline.agent(word, LegEnded(run=word, outcome=outcome, reason=reason))
    timeline.end_night()
    async with console_over(timeline, home, SMALL) as console:
        assert "Outcome" in console.text
        assert "Legs" not in console.text
        for _ in range(7):
            assert console.text.partition("Outcome")[0].count("gave way") == 7
            word = console.selected.split()[1]
            assert f"{word}-end" in console.selected
            await console.press("j")


async def test_the_first_need_takes_the_cursor_unless_the_operator_has_moved_it(home):
    timeline = Timeline(CONFIG, path=home.database)
    timeline.agent("steady", LegStarted(run="s1"), LegStarted(run="s2"))
    async with console_over(timeline, home, SMALL) as idle, console_on(home, SMALL) as busy:
        await busy.press("j")
        timeline.agent("backup", LegEnded(run="b1", outcome="failed", reason="the disk is full"))
        timeline.commit()
        for console in (idle, busy):
            await console.sees("the disk is full")
        assert "the disk is full" in idle.selected
        assert "steady" in busy.selected
        await busy.press("escape")
        assert "the disk is full" in busy.selected


async def test_one_key_acknowledges_all_earlier_nights(open_console, night):
    for _ in range(3):
        night.end_night()
    async with open_console(SMALL) as console:
        await console.press("tab", "G")
        assert "2 earlier nights" in console.selected
        await console.press("a")
        await console.is_told("Acknowledged: 2 rows")
        assert [each.state for each in night.rows(Night)][:3] == ["acknowledged", "acknowledged", "ended"]


async def test_the_picture_of_the_night_takes_the_room_that_is_spare(home):
    timeline = Timeline(CONFIG, path=home.database)
    for number in range(15):
        timeline.agent(f"agent-{number}", LegEnded(run=str(number), outcome="done"))
    async with console_over(timeline, home) as console:
        assert console.text.count("agent-") == 15


async def test_earlier_nights_have_a_report_and_a_picture_even_if_nobody_watched(open_console, night):
    night.end_night()
    night.sleep("2d")
    night.service(Tick())
    async with open_console() as console:
        await console.press("[")
        assert "Night of 26 Dec 2026" in console.text
        assert "░" * 100 in console.text
        await console.press("[", "[")
        assert "Night of 24 Dec 2026" in console.text
        assert "━✖" in next(line for line in console.lines if "scout" in line)
        await console.filter("Checkout")
        await console.press("enter")
        assert "Seen on 3 of 3 requests" in console.text
        await console.press("escape", "escape", "]")
        assert "Night of 25 Dec 2026" in console.text
        await console.go("2026-12-20")
        assert "Night of 20 Dec 2026" in console.text


async def test_the_welcome_gives_way_to_the_first_run(home):
    timeline = Timeline(CONFIG, path=home.database)
    async with console_over(timeline, home, SMALL) as console:
        assert "ops-console run --agent" in console.text
        timeline.agent("first", LegStarted(run="r1", budget=60))
        timeline.commit()
        await console.sees("0s of 1m")
        assert "Welcome" not in console.text


async def test_a_banner_says_why_the_data_is_stale_and_clears_by_itself(open_console, night, home):
    async with open_console() as console:
        night.sleep("10m")
        night.health.announce(commits_by=time.monotonic())
        await console.sees("Stale for 10m: the service (pid")
        assert "not watching" in console.lines[0]
        assert "♡ 10m" in console.text

        night.health.announce(commits_by=None)
        await console.until(lambda: "Stale" not in console.text)

        home.config.write_text(f"{CONFIG}\n[findings]\ncap = 5")
        await console.refresh()
        assert "not in force" in console.lines[2]
        assert "findings.cap" in console.lines[2]


async def test_a_nudge_shows_the_words_that_answered_it(open_console, night):
    night.agent(
        "writer", TurnTaken(run="notes-2", turn=measure_turn("text", text="I am unable to continue."))
    )
    async with open_console() as console:
        for place in ("tonight", "notes-2"):
            await console.go(place)
            assert "nudge answered: I am unable to continue." in console.text
            assert "worked" not in console.text


async def test_a_dead_run_offers_neither_nudge_nor_stop(open_console):
    async with open_console() as console:
        for run in ("index-1", "scout-1"):
            await console.go(run)
            assert not {"nudge", "stop"} & {offer.command.name for offer in offers(console.app.state)}
