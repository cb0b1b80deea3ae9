import pytest
from rich.color import ColorSystem

from ops_console.tui.drawing.themes import DARK, LIGHT, style_of

SYSTEMS = {"standard": ColorSystem.STANDARD, "256": ColorSystem.EIGHT_BIT}


@pytest.mark.parametrize("theme", [DARK, LIGHT])
@pytest.mark.parametrize("system", SYSTEMS)
def test_tones_stay_apart_on_a_terminal_with_few_colours(theme, system):
    tones = ("ground", "chosen", "text", "dim", "faint", "accent", "info", "good", "warn", "bad")
    shown = {style_of(theme, system, tone).color.downgrade(SYSTEMS[system]).number for tone in tones}
    assert len(shown) == len(tones)
