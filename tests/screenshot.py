"""`make screenshot`: docs/tonight.svg, from the real console over a night that the real rules judged."""

import asyncio
import re
import tempfile
from pathlib import Path

from ops_bus.home import Home
from tests.support.busy_night import BusyNight, add_group_and_worse
from tests.support.console import console_over
from tests.support.paths import DOCS

PICTURE = DOCS / "tonight.svg"
SIZE = (120, 40)


def self_contained(svg):
    """Rich links to a web font. These two are as wide as it, and one of them is on most machines."""
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code", "'DejaVu Sans Mono', Menlo").replace(
        "font-size: 20px", "font-size: 20.26px"
    )
    svg = svg.replace("&#160;", " ").replace("<text ", '<text xml:space="preserve" ')
    return re.sub(r"\n\s*\n", "\n", re.sub(r"terminal-\d+", "console", svg))


async def picture_of_tonight(home):
    night = BusyNight(home.database)
    add_group_and_worse(night)
    async with console_over(night, home, SIZE) as console:
        await console.press("tab", "j")
        return self_contained(console.app.export_screenshot())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PICTURE.write_text(asyncio.run(picture_of_tonight(Home.at(Path(folder)))))
    print(f"Wrote {PICTURE}")
