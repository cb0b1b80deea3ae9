"""Notes on a job's failures that it works again. They still wait to be seen."""

from ops_console.kernel import World, on_change
from ops_console.rules.incidents import Incident, job_of
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Leg, Run


def failures_of(world: World, job: str) -> list[Incident]:
    """The job's bad endings since it last worked that nobody has acknowledged, oldest first."""
    return [each for each in world.queue(Incident, job) if each.kind in BAD_ENDINGS]


def mended_by(world: World, run: Run) -> list[Incident]:
    """A run that was already under way when another failed says nothing of that failure."""
    if run.state != "done" or run.imported or not world.queue_length(Incident, job := job_of(run)):
        return []
    first = world.get(Leg, Leg.id_of(run.id, run.earlier_legs + 1))  # Its events may not have come yet.
    return [each for each in failures_of(world, job) if first and each.at <= first.at]


@on_change(Run)
def note_recovery(world: World, before: Run | None, run: Run) -> None:
    for incident in mended_by(world, run):
        world.note(incident, f"it works again: run {run.id} is done")
        world.update(incident, recovered_at=world.now, recovered_by=run.id)
    if before and before.state == "done" and before.legs == run.legs:  # A late witness says otherwise.
        for incident in (each for each in world.open(Incident) if each.recovered_by == run.id):
            world.note(incident, f"run {run.id} was not done after all")
            world.update(incident, recovered_at=None, recovered_by="")
