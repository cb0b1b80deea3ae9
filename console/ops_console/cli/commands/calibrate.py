"""`calibrate`: each detector's scores as a histogram, with a proposed threshold."""

import math
from typing import TYPE_CHECKING

import click

from ops_bus.formatting import format_duration
from ops_console.cli.access import read
from ops_console.cli.errors import BadInput
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from ops_console.calibration import Bin, Calibration

_BAR = 30
_MARKS = {
    "real": "real",
    "false_positive": "false positive",
    "unlabelled": "unlabelled",
    "other": "other loop",
}
_KEY = """\
Bars grow with the logarithm of the count. Normal cases raised no incident, or one labelled false_positive.
"unlabelled" incidents and "other loop" (real, and another detector's to catch) count on neither side.
Try a threshold before you apply it: `ops-console replay --config FILE`."""


@click.command("calibrate", epilog=examples("calibrate", "calibrate compression lost_after"))
@click.argument("names", metavar="[SETTING]...", nargs=-1)
@json_option
def command(names: tuple[str, ...], as_json: bool) -> None:
    """Draw each detector's scores over the history, and propose a threshold between real and normal."""
    from ops_console.calibration import calibrate

    with read() as record:
        found = calibrate(record)
    known = {spelling: each for each in found for spelling in (each.setting, each.setting.partition(".")[2])}
    if unknown := [name for name in names if name not in known]:
        raise BadInput(
            f"no detector has the setting {unknown[0]!r}: use {', '.join(e.setting for e in found)}"
        )
    chosen = [known[name] for name in names] or found
    if as_json:
        print_json(chosen)
        return
    for each in chosen:
        if each.count:
            _print_calibration(each)
    if empty := [each.setting for each in chosen if not each.count]:
        say(f"No scores yet for {', '.join(empty)}.")
    say(_KEY if len(empty) < len(chosen) else "They come from watched runs, or from `ops-console import`.")


def _print_calibration(found: "Calibration") -> None:
    threshold = (
        f"fires at {_shown(found, found.threshold)} or {'more' if found.direction == 'at least' else 'less'}"
    )
    say(f"{found.setting} ({threshold if found.threshold else 'off'}): {found.counts}")
    spread = (
        f"{name} {_shown(found, getattr(found, name))}" for name in ("min", "p01", "median", "p99", "max")
    )
    say(
        f"  count {found.count:,}, {', '.join(spread)}" + f", skipped {found.skipped:,}" * bool(found.skipped)
    )
    tallest = max(sum(each.cases.values()) for each in found.histogram)
    for each in found.histogram:
        total = sum(each.cases.values())
        bar = "█" * math.ceil(_BAR * math.log1p(total) / math.log1p(tallest))
        marks = ", ".join(
            f"{each.cases[group]} {mark}" for group, mark in _MARKS.items() if group in each.cases
        )
        say(f"  {_span(found, each):>17} {bar:<{_BAR}} {total:>6,}  {marks}".rstrip())
    _print_advice(found)
    say()


def _print_advice(found: "Calibration") -> None:
    if found.gap and found.proposed is not None:
        normal, real = (_shown(found, side) for side in found.gap)
        say(f"  Normal reaches {normal}, and real begins at {real}.")
        say(f"  Proposed: {found.setting} = {found.proposed:g}")
    elif found.trade_off:
        say("  Real and normal overlap: no threshold separates them.")
        cells = [
            [
                "",
                _shown(found, one.threshold),
                f"{one.real_caught}/{one.real}",
                f"{one.false_alarms}/{one.normal}",
            ]
            for one in found.trade_off
        ]
        print_table(["", "THRESHOLD", "REAL CAUGHT", "FALSE ALARMS"], cells)
    elif found.verdict == "no_real":
        say("  No proposal: none of its incidents is labelled real (`ops-console incidents label ID real`).")
    else:
        say("  No proposal: there is no normal case to compare with.")


def _span(found: "Calibration", part: "Bin") -> str:
    low, high = _shown(found, part.low), _shown(found, part.high - (found.unit == "count"))
    return low if low == high else f"{low} to {high}"


def _shown(found: "Calibration", score: float) -> str:
    return format_duration(score) if found.unit == "seconds" else f"{score:g}"
