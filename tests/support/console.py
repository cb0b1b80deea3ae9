"""The real console, driven by keys and read as text."""

from contextlib import asynccontextmanager

from textual.command import CommandPalette
from textual.events import Paste

from ops_console.health import Health
from ops_console.publishing import PublishResult, operator
from ops_console.tui.app import ConsoleApp
from tests.support.busy_night import CONFIG

SMALL, LARGE = (80, 24), (140, 40)


class TimelinePublisher:
    """Stands in for the bus and the service: what it is given is folded by the real rules, at once."""

    def __init__(self, timeline, sender):
        self.timeline, self.sender = timeline, sender or operator()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.timeline.commit()

    def write(self, events):
        return PublishResult(
            True, [why for event in events if (why := self.timeline.send(self.sender, event))]
        )


class Console:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        notify = self.app.notify
        # On a busy machine, a toast could come and go between two looks at the screen.
        self.app.notify = lambda text, **options: notify(text, **options | {"timeout": 3600})

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.lines)

    @property
    def selected(self):
        """The row with the cursor on it, which may take several lines."""
        first, *more = [line.partition("│▌")[2].partition("│")[0] for line in self.lines if "│▌" in line]
        return " ".join([first, *map(str.strip, more)])

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.settle()

    async def settle(self):
        await self.until(lambda: not self.app.reader.cache.is_behind)
        await self.app.read()
        await self.pilot.pause(0)

    async def type(self, *words):
        """Text, and `enter` as the key. The text is pasted, since the pilot waits after every key."""
        for word in words:
            if word == "enter":
                await self.press(word)
            else:
                self.app.post_message(Paste(word))
                await self.pilot.pause(0)

    async def go(self, place):
        await self.pilot.press(":")
        await self.type(place, "enter")

    async def filter(self, words):
        await self.pilot.press("/")
        await self.type(words, "enter")

    async def choose(self, command):
        """From the palette."""
        await self.press("ctrl+p")
        await self.sees("Show the status")
        await self.type(command)
        await self.until(
            lambda: (
                command in self.text.lower().replace(command, "", 1) and "Show the status" not in self.text
            )
        )
        await self.press("enter")
        await self.until(lambda: not CommandPalette.is_open(self.app))
        await self.settle()

    async def click(self, text, times=1):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text) + 1, y), times=times)
        await self.settle()

    async def refresh(self):
        await self.app.read(afresh=True)
        await self.settle()

    async def until(self, condition):
        for _ in range(2500):
            if condition():
                return
            await self.pilot.pause(0.02)
        raise AssertionError(f"it never came to pass; the screen shows:\n{self.text}")

    async def sees(self, text):
        await self.until(lambda: text in self.text)

    async def is_told(self, text):
        """Waits for a toast, then clears it and brings the page up to date."""
        await self.until(lambda: any(text in each.message for each in self.app._notifications))
        self.app.clear_notifications()
        await self.refresh()


@asynccontextmanager
async def console_on(home, size=LARGE, **options):
    async with ConsoleApp(home, **options).run_test(size=size, notifications=True) as pilot:
        console = Console(pilot)
        await console.until(lambda: pilot.app.state.page.panels or pilot.app.state.header.banner)
        await console.settle()
        yield console


def console_over(timeline, home, size=LARGE, **options):
    """As if this process were the service, with the clock stopped at the timeline's."""
    timeline.commit()
    home.config.write_text(CONFIG)
    timeline.health = Health(home)
    timeline.health.note_commit(is_current=True, next_within=3600)
    return console_on(home, size, clock=lambda: timeline.now, **options)
