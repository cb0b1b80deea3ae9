"""The dark and the light theme, and what each tone means in them."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from rich.style import Style
from textual.theme import Theme

from ops_bus.home import Home


class Palette(NamedTuple):
    """The colours of one theme, by the names that tones use."""

    ground: str
    raised: str
    chosen: str
    text: str
    dim: str
    faint: str
    accent: str
    info: str
    good: str
    warn: str
    bad: str


DARK, LIGHT = "ops-dark", "ops-light"
_PALETTES = {
    DARK: Palette(
        ground="#10131f",
        raised="#1a1f33",
        chosen="#282f4f",
        text="#d9def2",
        dim="#8a93b8",
        faint="#3c4468",
        accent="#b69cff",
        info="#6cc7f5",
        good="#6fdca5",
        warn="#f5c56b",
        bad="#ff7a90",
    ),
    LIGHT: Palette(
        ground="#fbfaf7",
        raised="#eeecf3",
        chosen="#e0dbf5",
        text="#23263a",
        dim="#61667f",
        faint="#b9bace",
        accent="#6238d1",
        info="#0a659e",
        good="#13714a",
        warn="#8f5a00",
        bad="#bf1f43",
    ),
}

# Rounded to the nearest of 16 colours, those above lose every green, and the light one its selection.
# These round to the colour that is meant.
_SIXTEEN = {
    DARK: Palette(
        ground="#000000",
        raised="#000000",
        chosen="#0000aa",
        text="#ffffff",
        dim="#aaaaaa",
        faint="#555555",
        accent="#ff55ff",
        info="#55ffff",
        good="#55ff55",
        warn="#ffff55",
        bad="#ff5555",
    ),
    LIGHT: Palette(
        ground="#ffffff",
        raised="#ffffff",
        chosen="#55ffff",
        text="#000000",
        dim="#555555",
        faint="#aaaaaa",
        accent="#aa00aa",
        info="#0000aa",
        good="#00aa00",
        warn="#aa5500",
        bad="#aa0000",
    ),
}


def _palettes(color_system: str | None) -> dict[str, Palette]:
    return _SIXTEEN if color_system == "standard" else _PALETTES


def themes(color_system: str | None) -> list[Theme]:
    return [_theme(name, palette) for name, palette in _palettes(color_system).items()]


def remember_theme(home: Home, name: str) -> None:
    with suppress(OSError):  # The home may be somebody else's.
        (home.subfolder("console") / "theme").write_text(name)


def remembered_theme(home: Home) -> str:
    with suppress(OSError, ValueError):
        if (name := (home.folder / "console" / "theme").read_text()) in _PALETTES:
            return name
    return DARK


def _theme(name: str, palette: Palette) -> Theme:
    return Theme(
        name=name,
        dark=name == DARK,
        primary=palette.accent,
        secondary=palette.info,
        accent=palette.accent,
        success=palette.good,
        warning=palette.warn,
        error=palette.bad,
        foreground=palette.text,
        background=palette.ground,
        surface=palette.raised,
        panel=palette.chosen,
    )


@cache
def style_of(theme: str, color_system: str | None, tone: str) -> Style:
    """A tone is words: a colour of the palette, `on-` and a colour, `bold` or `reverse`. Later ones win."""
    colours = _palettes(color_system)[theme]._asdict()
    style = Style()
    for word in tone.split():
        if word.startswith("on-"):
            style += Style(bgcolor=colours[word.removeprefix("on-")])
        else:
            style += Style.parse(colours.get(word, word))
    return style
