from ops_bus.events.findings import FindingDecided
from ops_console.rules.findings.rows import Finding
from tests.support.busy_night import finding, report_finding, report_group
from tests.support.console import SMALL


def news_on(console):
    """The lines of the "New or worse" panel, with its edges."""
    below = console.text.partition("New or worse")[2]
    return below.partition("╯")[0]


def states_of_group(night):
    return [each.state for each in night.rows(Finding) if each.key.startswith("slow-")]


async def test_what_is_new_or_worse_shows_on_a_small_screen_behind_a_long_backlog(open_console, night):
    for number in range(2000):
        report_finding(night, f"old-{number}", f"Old fault {number}", "high", cause=str(number), tool="lint")
    night.end_night()
    night.end_night()
    report_finding(night, "fresh", "Search ignores accents")
    report_finding(night, "footer", "Footer links to a parked domain", "medium", agent="site-check")
    async with open_console(SMALL) as console:
        assert "tab: New or worse" in console.text  # What needs the operator has taken its room.
        await console.press("ctrl+a", "a", "enter")
        await console.is_told("Acknowledged")
        assert "(2)  with no slot tonight · ▲ 1 worse" in news_on(console)
        assert "▲ worse ×2 Footer links" in news_on(console)
        assert "the backlog outgrows the cap: 666 nights" in news_on(console)
        await console.press("tab", "tab", "j")
        assert "new Search ignores accents" in console.selected


async def test_the_news_of_the_night_just_ended_lasts_until_it_is_acknowledged(open_console, night):
    report_finding(night, "fresh", "Search ignores accents")
    night.end_night()
    async with open_console() as console:
        assert "Cache has no effect" in news_on(console)
        assert "Checkout" not in news_on(console)
        await console.press("tab", "a")
        await console.is_told("Acknowledged")
        assert "New or worse" not in console.text
        assert "new Search" not in console.text


async def test_a_finding_that_turns_worse_after_its_night_is_news_although_it_is_filed(open_console, night):
    night.end_night()
    night.wait(1)
    report_finding(night, "hero", "Hero image is 90 MB", "high", agent="site-check")
    async with open_console() as console:
        assert "▲ worse ×2 Hero image is 90 MB" in news_on(console)


def test_a_comeback_is_told_from_a_turn_for_the_worse(night):
    night.operator(FindingDecided(finding=finding("alt"), decision="resolve"))
    night.operator(FindingDecided(finding=finding("footer"), decision="dismiss"))
    night.wait(1)
    for key, severity in (("alt", "low"), ("footer", "high"), ("hero", "high"), ("sitemap", "low")):
        report_finding(night, key, f"The {key} again", severity)
    changes = {each.key: each.change_since(night.now) for each in night.rows(Finding)}
    assert {key: change for key, change in changes.items() if change} == {
        "alt": "back",
        "footer": "worse",
        "hero": "worse",
    }


async def test_a_flood_with_one_cause_takes_one_line_and_buries_nothing(open_console, night):
    report_group(night, 1)
    night.operator(FindingDecided(finding=finding("hero"), decision="resolve"))
    night.wait(1)
    report_group(night, 300)
    async with open_console(SMALL) as console:
        await console.press("shift+tab", "z")
        assert console.text.count("group of 300") == 1
        await console.press("3")
        assert console.text.index("Hero image") < console.text.index("≡ grouped")
        await console.filter("/sale/217")
        await console.press("enter")
        assert "300 with one cause" in console.text
        await console.press("tab")
        assert "/sale/0 " in console.selected


async def test_a_decision_says_whether_it_is_for_one_finding_or_its_group(open_console, night):
    report_group(night, 4)
    async with open_console(SMALL) as console:
        await console.go(finding("slow-0"))
        await console.press("d")
        assert "This finding alone, and not the 3 others" in console.text
        await console.press("enter")
        await console.is_told("Dismissed")
        assert states_of_group(night) == ["dismissed", "waiting", "grouped", "grouped"]

        await console.go(finding("slow-2"))
        await console.press("V")
        assert "The whole group: 3 findings" in console.text
        await console.press("enter")
        await console.is_told("Resolved the group")
        assert states_of_group(night) == ["dismissed", "resolved", "resolved", "resolved"]


async def test_marked_findings_of_one_group_dismiss_it_once(open_console, night):
    report_group(night, 3)
    async with open_console() as console:
        await console.go("findings slow")
        await console.press("ctrl+a", "D", "enter")
        await console.is_told("Dismissed the group")
        assert states_of_group(night) == ["dismissed"] * 3


async def test_a_grouped_finding_and_a_lead_are_split_off(open_console, night):
    report_group(night, 4)
    async with open_console() as console:
        for key in ("slow-3", "slow-0"):
            await console.go(finding(key))
            await console.press("M")
            await console.is_told("Split off")
            assert "with one cause" not in console.text
        assert states_of_group(night) == ["waiting", "waiting", "grouped", "waiting"]


async def test_one_key_merges_into_a_look_alike(open_console, night):
    report_finding(night, "year", "The year in the footer is out of date")
    async with open_console(SMALL) as console:
        await console.go(finding("year"))
        assert "Footer still says 2024" in console.text.partition("Look-alikes")[2]
        await console.press("m")
        assert "1  site-check: Footer still says 2024" in console.text
        await console.press("1")
        await console.is_told("Merged")
        assert night.get(Finding, finding("year")).merged_into == finding("footer")


async def test_a_digit_within_a_typed_id_chooses_nothing(open_console, night):
    report_finding(night, "year", "The year in the footer is out of date")
    async with open_console() as console:
        await console.go(finding("year"))
        await console.press("m", "f", "1", "enter")
        await console.is_told("there is no finding f1")
        assert night.get(Finding, finding("year")).state == "waiting"


async def test_a_filed_finding_takes_in_its_unfiled_look_alike(open_console, night):
    report_finding(night, "guests", "Guest orders fail at the checkout")
    async with open_console() as console:
        await console.go(finding("checkout"))
        await console.press("m")
        assert "it goes into this filed one" in console.text
        await console.press("1")
        await console.is_told("Merged")
        assert night.get(Finding, finding("guests")).merged_into == finding("checkout")
