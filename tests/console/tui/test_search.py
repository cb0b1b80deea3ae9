from tests.support.console import SMALL
from tests.support.search import say


async def test_a_search_shows_the_match_and_enter_opens_its_run(open_console, night):
    say(night, "r-owl", "Far along a line, " * 20 + "there is a [bold]barn Owl[/]\x07.", agent="birder")
    async with open_console(SMALL) as console:
        await console.go("search BARN owl")
        assert "birder" in console.selected and "[bold]barn Owl[/]" in console.selected
        await console.press("enter")
        assert console.app.state.page.data.subject.id == "r-owl"


async def test_the_palette_asks_for_the_text_and_an_empty_or_fruitless_search_says_so(open_console):
    async with open_console(read_only=True) as console:
        await console.choose("search")
        await console.type("no such heron", "enter")
        assert "No run has this text" in console.text
        await console.go("search")
        await console.is_told("there is no text to search for")
