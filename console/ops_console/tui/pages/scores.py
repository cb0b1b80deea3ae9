"""The panel of a run's loop scores against their thresholds."""

from rich.text import Text

from ops_bus.config.watch import LoopsTable
from ops_console.rules.loops.detectors import DETECTORS, Detector
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.tui.drawing.charts import bar
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.reading.context import PageContext

_BESIDE = 42  # The width of what stands left and right of a bar.


def detector_scores(context: PageContext, run: str, agent: str, width: int) -> Panel[TextRow] | None:
    known = context.record.get(LoopScores, run)
    if known is None:
        return None
    loops, room = context.policy.loops_of(agent), min(max(width - _BESIDE, 9), 60)
    nearest_first = sorted(DETECTORS, key=lambda each: -_share(each, known.scores.get(each.name), loops))
    lines = [_score_line(each, known.scores.get(each.name), loops, room) for each in nearest_first]
    return prose("Loop scores", lines, note="┃ marks the threshold")


def _share(detector: Detector, score: float | None, loops: LoopsTable) -> float:
    """How near the score is to firing: 1 at the threshold, whichever way the detector points."""
    threshold = detector.threshold(loops)
    if score is None or not threshold:
        return -1
    return score / threshold if detector.direction == "at least" else threshold / max(score, 1e-9)


def _score_line(detector: Detector, score: float | None, loops: LoopsTable, room: int) -> Text:
    name, threshold = f"{detector.name:<13}", detector.threshold(loops)
    if score is None or not threshold:
        return dim(name + ("no input" if threshold else "off"))
    share, fires = _share(detector, score, loops), detector.fires(score, loops)
    tone, below = "bad" if fires else "info", room * 2 // 3
    picture = line_of(bar(share, below, tone), "┃", bar((share - 1) * 2, room - below, tone))
    verdict = toned(f" {'✖' if fires else ' '} {score:<6.3g}", "bad" if fires else "")
    limit = dim(f"loop at {'≥' if detector.direction == 'at least' else '≤'} {threshold:g}")
    return line_of(name, picture, verdict, limit)
