"""`make screenshot`: docs/tonight.svg, from the real console over a night that the real rules judged."""

import asyncio
import re
import tempfile
from pathlib import Path

from ops_bus.events.runs import HandedOff, TryFailed
from ops_bus.home import Home
from ops_console.rules.watch.nights import Night
from tests.support.busy_night import BusyNight, add_group_and_worse, fail
from tests.support.console import console_over
from tests.support.paths import DOCS
from tests.support.timeline import run_once
from tests.support.tries import LIMIT, RED

PICTURE = DOCS / "tonight.svg"
SIZE = (132, 51)
REFUSED = """Traceback (most recent call last):
  File "/srv/shop/orders.py", line 41, in connect
ConnectionRefusedError: [Errno 111] Connection refused: db.internal:5432
"""
DISK_FULL = """rsync: [receiver] write failed on "/vault/site.tar": No space left on device (28)
rsync error: error in file IO (code 11) at receiver.c(381) [receiver=3.2.7]
"""


def self_contained(svg):
    """Rich links to a web font. These two are as wide as it, and one of them is on most machines."""
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code", "'DejaVu Sans Mono', Menlo").replace(
        "font-size: 20px", "font-size: 20.26px"
    )
    svg = svg.replace("&#160;", " ").replace("<text ", '<text xml:space="preserve" ')
    return re.sub(r"\n\s*\n", "\n", re.sub(r"terminal-\d+", "console", svg))


def recover(night):
    """It waits out a usage limit, and its check catches a false "all tests pass"."""
    for leg, (trouble, cause, pause) in enumerate([("limit", LIMIT, 7800), ("check", RED, 1)], 1):
        night.begin("fixer", "fix-9", 3600, leg=leg)
        night.work("fix-9", 5, "2m", cost=0.08)
        night.report("fix-9", TryFailed, trouble=trouble, cause=cause, pause=pause)
        night.wait(pause, night.beat)
        night.leave("fix-9", HandedOff)
    night.begin("fixer", "fix-9", 3600, leg=3)
    night.work("fix-9", 5, "2m", cost=0.08)
    night.leave("fix-9", outcome="done", verified_by="check: pytest -q")


def go_on_until_morning(night):
    night.turn("notes-2", "text", text="The notes are in NOTES.md.")
    for run in list(night.live):
        night.leave(run, outcome="done")
    fail(night, "backup", "backup-1", DISK_FULL)
    recover(night)
    for number, agent in enumerate(["invoices", "sales-report", "invoices"]):
        night.wait("20m")
        fail(night, agent, f"orders-{number}", REFUSED)
    run_once(night, "backup", "backup-2")
    night.wait(night.rows(Night)[-1].ends_at - night.now + 1500)
    night.begin("writer", "notes-3", 3600)
    night.work("notes-3", 4, "80s")


async def picture_of_tonight(home):
    night = BusyNight(home.database)
    add_group_and_worse(night)
    go_on_until_morning(night)
    async with console_over(night, home, SIZE) as console:
        await console.press("j", "j")
        return self_contained(console.app.export_screenshot())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PICTURE.write_text(asyncio.run(picture_of_tonight(Home.at(Path(folder)))))
    print(f"Wrote {PICTURE}")
