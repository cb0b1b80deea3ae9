"""Notices that a finding is gone: an agent says so, a whole scan lacks it, or its agent stops seeing it."""

from itertools import takewhile

from msgspec.structs import replace

from ops_bus.events.findings import ChallengeAnswered, FindingResolved, ScanCompleted
from ops_console.kernel import Refused, Row, Sender, World, on, on_change
from ops_console.rules.findings.lifecycle import conclude, find_named, merge_target, resolve
from ops_console.rules.findings.looks import Look, look_of, look_of_run, look_of_sensor
from ops_console.rules.findings.merges import part_namesakes
from ops_console.rules.findings.rows import LIVE, Finding
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.sensors import SensorRun

MISSES_TO_STALE = 2


class Answer(Row):
    """Where in the log the agent with this name last answered a challenge."""

    table = "answer"

    position: int


@on(FindingResolved)
def take_word(world: World, event: FindingResolved, sender: Sender) -> None:
    """An unknown key is no error, so that an agent may say this of each check that passes."""
    named = find_named(world, event.scope, event.key)
    if named is None or (finding := merge_target(world, named)).state not in (*LIVE, "stale"):
        return
    part_namesakes(world, finding, named)
    why = f"resolved by {sender.name}, which looked and found it gone"
    gone = merge_target(world, world.require(Finding, named.id))
    resolve(world, gone, why, look=look_of(world, sender.name, event).id)


@on(ScanCompleted)
def resolve_unlisted(world: World, event: ScanCompleted, sender: Sender) -> None:
    if not (event.run or event.scan):
        raise Refused("scan_complete names no run, so what the scan listed is not known")
    look = look_of(world, sender.name, event)
    why = f"resolved: a complete scan by {sender.name} no longer has it"
    for finding in _left_out(world, f"seen by {sender.name} in {event.scope}", look):
        if not event.tools or finding.tool in ("", *event.tools):
            resolve(world, finding, why, look=look.id)


@on(ChallengeAnswered)
def note_answer(world: World, event: ChallengeAnswered, sender: Sender) -> None:
    world.put(Answer(id=sender.name, position=world.position))


@on_change(Run, to=["done"])
def count_good_run(world: World, before: Run | None, run: Run) -> None:
    if not run.imported:
        _count_misses(world, run.agent, look_of_run(run))


@on_change(SensorRun)
def count_good_reading(world: World, before: SensorRun | None, reading: SensorRun) -> None:
    if reading.state == "ok":
        _count_misses(world, reading.sensor, look_of_sensor(reading))


def _count_misses(world: World, agent: str, look: Look) -> None:
    if not world.queue_length(Finding, repeated := f"repeated by {agent} in {look.scope}"):
        return
    if (answer := world.get(Answer, agent)) and answer.position > look.began:
        return  # It may have run only to answer, and looked at nothing else.
    for finding in _left_out(world, repeated, look):
        missed_by = tuple(dict.fromkeys((*finding.last_witness.missed_by, look.id)))
        world.update(finding, witness=replace(finding.last_witness, missed_by=missed_by))
        if len(missed_by) >= MISSES_TO_STALE:
            conclude(world, finding, "lapse", f"stale: {agent} left it out of {len(missed_by)} good runs")


def _left_out(world: World, queue: str, look: Look) -> list[Finding]:
    """Those not seen since the look began. Leads come last, so that no group changes its lead in vain."""
    earlier = takewhile(lambda each: each.last_witness.position < look.began, world.queue(Finding, queue))
    unseen = (each for each in earlier if each.last_witness.look != look.id)
    return sorted(unseen, key=lambda each: each.state != "grouped")
