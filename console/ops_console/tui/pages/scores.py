"""A run's loop scores against the thresholds."""

from ops_bus.config.watch import LoopsTable
from ops_console.rules.loops.detectors import DETECTORS, Detector
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.tui.drawing.charts import bar
from ops_console.tui.drawing.lines import Fragment, Line, dim, line_of
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.reading.context import PageContext

_BESIDE = 42  # The width of what stands left and right of a bar.


def detector_scores(context: PageContext, run: str, width: int) -> Panel[TextRow] | None:
    known = context.record.get(LoopScores, run)
    if known is None:
        return None
    loops, room = context.policy.loops, min(max(width - _BESIDE, 9), 60)
    lines = [(known.scores.get(each.name), each) for each in DETECTORS]
    lines.sort(key=lambda pair: -_share(pair[1], pair[0], loops))
    drawn = [_score_line(detector, score, loops, room) for score, detector in lines]
    return prose("Loop scores", drawn, note="┃ marks the threshold")


def _share(detector: Detector, score: float | None, loops: LoopsTable) -> float:
    """1 at the threshold, whichever way the detector points."""
    threshold = detector.threshold(loops)
    if score is None or not threshold:
        return -1
    return score / threshold if detector.direction == "at least" else threshold / max(score, 1e-9)


def _score_line(detector: Detector, score: float | None, loops: LoopsTable, room: int) -> Line:
    name, threshold = f"{detector.name:<13}", detector.threshold(loops)
    if score is None or not threshold:
        return [dim(name + ("no input" if threshold else "off"))]
    share, fires = _share(detector, score, loops), detector.fires(score, loops)
    tone, below = "bad" if fires else "info", room * 2 // 3
    picture = line_of(bar(share, below, tone), "┃", bar((share - 1) * 2, room - below, tone))
    verdict = Fragment(f" {'✖' if fires else ' '} {score:<6.3g}", "bad" if fires else "")
    return line_of(
        name,
        picture,
        verdict,
        dim(f"loop at {'≥' if detector.direction == 'at least' else '≤'} {threshold:g}"),
    )
