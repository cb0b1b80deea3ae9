"""Turns scores into one incident and one nudge for each looping run, and with `loops.stop` into a stop."""

from typing import Any

from msgspec.structs import replace

from ops_bus.endings import decide
from ops_bus.events.runs import BY_TELEMETRY, Compacted, LegEnded, ToolUsed, TurnTaken
from ops_bus.events.turns import Turn
from ops_console.kernel import Row, Sender, World, on, on_change
from ops_console.rules.incidents import IncidentKind, clear_incident, raise_incident
from ops_console.rules.loops.detectors import Score
from ops_console.rules.loops.recent import RecentActivity
from ops_console.rules.loops.scoring import Scorer
from ops_console.rules.runs.legs import leg_of
from ops_console.rules.runs.orders import judge_by_loop, order_to_end, send_to_run
from ops_console.rules.runs.rows import ENDED, REPORTED, Run

LOOP = IncidentKind(
    "loop",
    raised="A detector in `[loops]` fires, or an agent CLI's own guard ends a loop.",
    clears="The run ends.",
    is_noun=True,
)
GRACE = 3  # Further sightings before a stop, so that the nudge has time to arrive and to work.
_QUOTED = 80
_IN_ORDER = ("", "python", BY_TELEMETRY)  # Such runs report a turn before its results. A CLI's hooks may not.
_NO_CLI = (*_IN_ORDER, "command", "recording")


class LoopScores(Row):
    """For one run, each detector's most extreme score. One that had no input is absent."""

    table = "loop_scores"

    scores: dict[str, float] = {}
    sightings: int = 0
    imported: bool = False  # Such sightings alerted no one, so a resumed session starts with none.


@on(TurnTaken)
def judge_live_turn(world: World, event: TurnTaken, sender: Sender) -> None:
    run, turn = world.require(Run, event.run), event.turn
    sent_at = turn.measures.at if turn.measures else None
    scorer = _scorer(world, run, world.now)
    scorer.time_reply(sent_at)
    if turn.tools and not run.calls_returned:
        scorer.time_call(sent_at)
    scorer.expect_results(turn, run.turns)
    _judge_turn(world, run, turn, scorer, world.now)


@on(ToolUsed)
def judge_live_call(world: World, event: ToolUsed, sender: Sender) -> None:
    run, measures = world.require(Run, event.run), event.call.measures
    if measures is None:
        return
    scorer = _scorer(world, run, world.now)
    scorer.time_call(measures.at)
    reply = scorer.take_result(measures)
    if reply is None and run.via in _IN_ORDER:
        reply = -run.calls_returned  # No turn asked for it, so it stands alone.
    scorer.score_arguments(measures)
    scorer.score_call(event.call, measures, reply)
    _conclude(world, run, scorer, world.now)


@on(Compacted)
def judge_compaction(world: World, event: Compacted, sender: Sender) -> None:
    if recent := world.get(RecentActivity, event.run):
        run = world.require(Run, event.run)
        scorer = Scorer(recent, world.policy.loops_of(run.agent), recent.at)
        scorer.score_compaction()
        _conclude(world, run, scorer, world.now)


def judge_imported_turn(world: World, run: Run, turn: Turn, at: float | None) -> None:
    _judge_turn(world, run, turn, _scorer(world, run, at or 0), at or run.at)


@on(LegEnded)
def judge_ending(world: World, event: LegEnded, sender: Sender) -> None:
    """The agent's own program may have ended the run for looping. It is then too late for a nudge."""
    leg, run = leg_of(world, event, sender), world.require(Run, event.run)
    has_looped = leg.evidence and decide(leg.evidence).sign == "looped"
    if has_looped and not (known := _scores_of(world, run)).sightings:
        world.put(replace(known, sightings=1))
        _raise(world, run, leg.reason, {"turn": run.turns}, world.now)


def forget_repeats(world: World, run_id: str) -> None:
    if recent := world.get(RecentActivity, run_id):
        world.remove(recent)


@on_change(Run, to=ENDED)
def end_with_run(world: World, before: Run | None, run: Run) -> None:
    if not run.imported:
        if (known := world.get(LoopScores, run.id)) and known.sightings:  # Cheaper than to look for it.
            clear_incident(world, LOOP, run.id, f"the run ended {run.state}")
        if run.state in REPORTED:
            forget_repeats(world, run.id)


def _scorer(world: World, run: Run, now: float) -> Scorer:
    recent = world.get(RecentActivity, run.id) or RecentActivity(id=run.id)
    return Scorer(recent, world.policy.loops_of(run.agent), now)


def _is_of_a_cli(run: Run, turn: Turn) -> bool:
    """Under the wrapper the run is a command's, and only the usage names the CLI's session."""
    return run.via not in _NO_CLI or bool(turn.usage and turn.usage.session)


def _judge_turn(world: World, run: Run, turn: Turn, scorer: Scorer, at: float) -> None:
    scorer.score_reply(turn, of_cli=_is_of_a_cli(run, turn))
    for call in turn.tools:
        if call.measures:
            scorer.score_arguments(call.measures)
            if not run.calls_returned:  # Otherwise the run reports each call again, with its result.
                scorer.score_call(call, call.measures, run.turns)
    _conclude(world, run, scorer, at)


def _scores_of(world: World, run: Run) -> LoopScores:
    known = world.get(LoopScores, run.id) or LoopScores(id=run.id, at=run.at, imported=run.imported)
    if known.imported and not run.imported:
        known = world.update(known, sightings=0, imported=False)
    return known


def _conclude(world: World, run: Run, scorer: Scorer, at: float) -> None:
    world.put(scorer.recent())
    known, loops = _scores_of(world, run), scorer.loops
    extremes, loop = known.scores, None
    for each in scorer.scores:
        detector, score = each.detector, each.score
        extreme = extremes.get(detector.name)
        if extreme != score and (extreme is None or detector.reaches(score, extreme)):
            extremes = extremes | {detector.name: score}
        if loop is None and detector.fires(score, loops):
            loop = each
    if loop or extremes is not known.scores:
        world.put(replace(known, scores=extremes, sightings=known.sightings + bool(loop)))
    if loop and known.sightings == 0:
        _report(world, run, loop, at)
    elif loop and known.sightings >= GRACE and run.is_open:
        judge_by_loop(world, run)
        if loops.stop:
            order_to_end(world, run, "stop", f"Stopped for looping on after a nudge: {loop.finding}.")


def _report(world: World, run: Run, loop: Score, at: float) -> None:
    threshold = loop.detector.threshold(world.policy.loops_of(run.agent))
    quote = " ".join(loop.fragment.split())
    quote = quote if len(quote) <= _QUOTED else f"{quote[:_QUOTED]}…"
    reason = f"{loop.finding} (threshold {threshold:g})" + (f": {quote}" if quote else "")
    evidence = {
        "detector": loop.detector.name,
        "score": loop.score,
        "threshold": threshold,
        "fragment": loop.fragment,
        "turn": run.turns,
    }
    _raise(world, run, reason, evidence, at)
    if run.is_open:
        advice = "Try a different approach, or say what blocks you and stop."
        send_to_run(world, run, "nudge", f"You seem to be in a loop: {loop.finding}. {advice}")


def _raise(world: World, run: Run, reason: str, evidence: dict[str, Any], at: float) -> None:
    raise_incident(
        world,
        LOOP,
        run.id,
        reason,
        agent=run.agent,
        run=run.id,
        scope=run.scope,
        evidence=evidence,
        at=at,
        imported=run.imported,
    )
    if not run.is_open and not run.imported:
        clear_incident(world, LOOP, run.id, f"the run had ended {run.state}")
