"""Notices a job that is started afresh again and again, only to fail the same calls and say the same.

Each such run ends `done`, and none repeats itself, so no other rule sees it. Under the wrapper, the work on
each new prompt counts as a run, since the loop detectors forget what came before one.
"""

from msgspec.structs import replace

from ops_bus.events.runs import ToolUsed, TurnTaken
from ops_bus.events.turns import CallMeasures, ToolCall
from ops_bus.fingerprints import fingerprint
from ops_bus.formatting import DAY
from ops_bus.value import Value
from ops_console.kernel import Queues, Row, Sender, World, on, on_change, when_due
from ops_console.rules.incidents import Incident, IncidentKind, clear_incident, job_of, raise_incident
from ops_console.rules.loops.detectors import overlap
from ops_console.rules.runs.rows import ENDED, Run

REPEATED_RUN = IncidentKind(
    "repeated_run",
    raised="`loops.same_run` runs in a row leave one call failing and give the same answer.",
    clears="A run no longer leaves that call failing.",
    is_noun=True,
    reminds=False,
)
REMEMBERED_FOR = 14 * DAY
_FAILURES = 8
_QUOTED = 150
# Shares of words in common. A model describes one command, and words one answer, a little differently.
_SAME_CALL, _SAME_ANSWER = 0.5, 0.7


class Failure(Value):
    """A call that failed, and has not worked since."""

    measures: CallMeasures
    text: str

    def is_like(self, other: "Failure") -> bool:
        """A count that falls, such as that of failing tests, is progress."""
        this, that = self.measures, other.measures
        falls = this.counts != that.counts and all(map(int.__le__, this.counts, that.counts))
        is_same_call = this.call == that.call or overlap(this.words, that.words) >= _SAME_CALL
        return is_same_call and this.result == that.result and not falls


class Impasse(Row):
    """The calls that fail, and the last answer: of a live run by its id, or of a job's latest runs by its."""

    table = "impasse"
    is_open = True

    failures: tuple[Failure, ...] = ()
    words: bytes = b""  # Of the answer,
    answer: str = ""  # and its start.
    runs: int = 1
    incident: str = ""

    @property
    def queues(self) -> Queues:
        return ((self.id, ()),)

    def repeats(self, other: "Impasse") -> bool:
        """Once that is an incident, it holds for as long as the call fails, whatever is said."""
        if other.incident:
            return any(each.is_like(other.failures[-1]) for each in self.failures)
        is_same = self.answer and fingerprint(self.answer) == fingerprint(other.answer)
        has_same_answer = is_same or overlap(self.words, other.words) >= _SAME_ANSWER
        return has_same_answer and any(self.failures[-1].is_like(each) for each in other.failures)


@on(ToolUsed)
def follow_call(world: World, event: ToolUsed, sender: Sender) -> None:
    _follow(world, event.run, event.call)


@on(TurnTaken)
def follow_turn(world: World, event: TurnTaken, sender: Sender) -> None:
    turn = event.turn
    if turn.after_user and (run := world.require(Run, event.run)).via == "command" and run.turns > 1:
        _judge(world, run)
    for call in turn.tools:
        _follow(world, event.run, call)
    if turn.kind == "text" and turn.measures and (impasse := _impasse(world, event.run)):
        world.update(impasse, words=turn.measures.words, answer=" ".join(turn.text.split())[:_QUOTED])


@on_change(Run, to=ENDED)
def judge_run(world: World, before: Run | None, run: Run) -> None:
    if run.state == "done" and not run.imported:
        _judge(world, run)
    elif impasse := _impasse(world, run.id):
        world.remove(impasse)  # Its ending is an incident of its own.


@when_due(Impasse, calendar=True)
def forget(world: World, impasse: Impasse) -> None:
    _end(world, impasse, "it has not run for two weeks")


def _impasse(world: World, key: str) -> Impasse | None:
    """By its queue, since most runs have none, and a miss by id would read the record."""
    return world.first_in(Impasse, key)


def _follow(world: World, run: str, call: ToolCall) -> None:
    measures = call.measures
    if measures is None or measures.result is None or measures.checks_nothing:
        return
    impasse = _impasse(world, run)
    if not (impasse or (measures.failed and world.require(Run, run).is_open)):
        return
    impasse = impasse or Impasse(id=run, at=world.now)
    failures = [each for each in impasse.failures if each.measures.call != measures.call]
    if measures.failed:
        text = " ".join((call.result or "").split())[-_QUOTED:] or f"{call.name} failed"
        failures.append(Failure(measures=measures, text=text))
    if measures.failed or len(failures) < len(impasse.failures):
        world.put(replace(impasse, failures=tuple(failures[-_FAILURES:])))


def _judge(world: World, run: Run) -> None:
    latest, earlier = _impasse(world, run.id), _impasse(world, job_of(run))
    if latest:
        world.remove(latest)
    latest = latest if latest and latest.failures else None
    if latest and earlier and latest.repeats(earlier):
        # An incident stays about the call that raised it.
        failures = earlier.failures if earlier.incident else latest.failures
        continued = replace(latest, failures=failures, runs=earlier.runs + 1, incident=earlier.incident)
        _keep(world, run, continued)
        return
    if earlier:
        _end(world, earlier, f"run {run.id} went otherwise")
    if latest and latest.words:
        _keep(world, run, latest)


def _end(world: World, impasse: Impasse, how: str) -> None:
    world.remove(impasse)
    if impasse.incident:
        clear_incident(world, REPEATED_RUN, world.require(Incident, impasse.incident).key, how)


def _keep(world: World, run: Run, impasse: Impasse) -> None:
    if impasse.incident or 0 < world.policy.loops_of(run.agent).same_run <= impasse.runs:
        impasse = replace(impasse, incident=_raise(world, run, impasse).id)
    world.put(replace(impasse, id=job_of(run), due_at=world.now + REMEMBERED_FOR))


def _raise(world: World, run: Run, impasse: Impasse) -> Incident:
    error = impasse.failures[-1].text
    cause = fingerprint(error, run.agent)
    answer = f", and the last said: {impasse.answer}" if impasse.answer else ""
    incident = raise_incident(
        world,
        REPEATED_RUN,
        f"{job_of(run)} {cause}",
        f"{error} · {impasse.runs:,} runs in a row met this{answer}",
        agent=run.agent,
        run=run.id,
        scope=run.scope,
        fingerprint=cause,
        evidence={"runs": impasse.runs, "threshold": world.policy.loops_of(run.agent).same_run},
    )
    return world.update(incident, run=run.id)
