"""The dark and the light theme, and what each tone means in them."""

from contextlib import suppress
from functools import cache

from rich.style import Style
from textual.theme import Theme

from ops_bus.home import Home

DARK, LIGHT = "ops-dark", "ops-light"
_THEMES = (DARK, LIGHT)

# Each colour in the dark and the light theme, and then in both on a terminal with 16 colours.
# Rounded to the nearest of those, the first two would lose every green, and the light one its selection.
_COLOURS = {
    "ground": ("#10131f", "#fbfaf7", "#000000", "#ffffff"),
    "raised": ("#1a1f33", "#eeecf3", "#000000", "#ffffff"),
    "chosen": ("#282f4f", "#e0dbf5", "#0000aa", "#55ffff"),
    "text": ("#d9def2", "#23263a", "#ffffff", "#000000"),
    "dim": ("#8a93b8", "#61667f", "#aaaaaa", "#555555"),
    "faint": ("#3c4468", "#b9bace", "#555555", "#aaaaaa"),
    "accent": ("#b69cff", "#6238d1", "#ff55ff", "#aa00aa"),
    "info": ("#6cc7f5", "#0a659e", "#55ffff", "#0000aa"),
    "good": ("#6fdca5", "#13714a", "#55ff55", "#00aa00"),
    "warn": ("#f5c56b", "#8f5a00", "#ffff55", "#aa5500"),
    "bad": ("#ff7a90", "#bf1f43", "#ff5555", "#aa0000"),
}


def _palette(theme: str, color_system: str | None) -> dict[str, str]:
    column = _THEMES.index(theme) + (len(_THEMES) if color_system == "standard" else 0)
    return {name: values[column] for name, values in _COLOURS.items()}


def themes(color_system: str | None) -> list[Theme]:
    return [_theme(name, _palette(name, color_system)) for name in _THEMES]


def remember_theme(home: Home, name: str) -> None:
    with suppress(OSError):  # The home may be somebody else's.
        (home.subfolder("console") / "theme").write_text(name)


def remembered_theme(home: Home) -> str:
    with suppress(OSError, ValueError):
        if (name := (home.folder / "console" / "theme").read_text()) in _THEMES:
            return name
    return DARK


def _theme(name: str, palette: dict[str, str]) -> Theme:
    return Theme(
        name=name,
        dark=name == DARK,
        primary=palette["accent"],
        secondary=palette["info"],
        accent=palette["accent"],
        success=palette["good"],
        warning=palette["warn"],
        error=palette["bad"],
        foreground=palette["text"],
        background=palette["ground"],
        surface=palette["raised"],
        panel=palette["chosen"],
    )


@cache
def style_of(theme: str, color_system: str | None, tone: str) -> Style:
    """A tone is words: a colour of the palette, `on-` and a colour, `bold` or `reverse`. Later ones win."""
    colours = _palette(theme, color_system)
    style = Style()
    for word in tone.split():
        if word.startswith("on-"):
            style += Style(bgcolor=colours[word.removeprefix("on-")])
        else:
            style += Style.parse(colours.get(word, word))
    return style
