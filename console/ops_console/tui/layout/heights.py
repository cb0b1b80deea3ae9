"""Shares out the screen's height among the bands of a page."""

from collections.abc import Sequence
from typing import NamedTuple


class Claim(NamedTuple):
    """What one band asks for."""

    wanted: int
    least: int  # With less it is of no use, and is left out.
    weight: int
    leads: bool
    grows: bool  # It is a main table, whose rows may yet become more.
    is_empty: bool
    is_focused: bool


def share_out(claims: Sequence[Claim], room: int) -> list[int]:
    """The height of each band, or 0 if it gives way. Those that lead are served first, from the top down."""

    def turn(index: int) -> tuple[bool, float]:
        claim = claims[index]
        return not claim.leads, index if claim.leads else (heights[index] - 2) / claim.weight

    heights = {index: min(claims[index].least, room) for index in sorted(_shown(claims, room))}
    spare = next((index for index in heights if claims[index].grows), max(heights, default=0))
    for _ in range(room - sum(heights.values()) if heights else 0):
        wanting = [index for index, height in heights.items() if height < claims[index].wanted]
        heights[min(wanting, key=turn, default=spare)] += 1
    return [heights.get(index, 0) for index in range(len(claims))]


def _shown(claims: Sequence[Claim], room: int) -> list[int]:
    """On a screen too low for all, empty bands give way, and then those at the bottom."""
    is_tight = sum(claim.wanted for claim in claims) > room
    shown: list[int] = []
    for index, claim in sorted(
        enumerate(claims), key=lambda each: (not each[1].is_focused, not each[1].leads)
    ):
        # Whatever the first may want, it leaves room for one other.
        taken = sum(claims[at].wanted if claims[at].leads and shown[1:] else claims[at].least for at in shown)
        is_idle = is_tight and claim.is_empty and not claim.leads
        if not shown or (claim.least <= room - taken and not is_idle):
            shown.append(index)
    return shown
