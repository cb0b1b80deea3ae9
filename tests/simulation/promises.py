"""What must hold after each tick, and once everything has arrived. Each check yields its breaches."""

from collections import Counter
from itertools import pairwise

from ops_console.kernel.bookkeeping import Note, Rejection
from ops_console.queries.needs import needs_you
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.groups import lead_of
from ops_console.rules.findings.rows import LIVE, Finding, Sighting, level_of
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.rules.notify.rows import Parcel
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.watch.nights import Night, tonight
from ops_console.rules.watch.state import Gap
from tests.simulation.stage import CAP, HEARTBEAT, LOST_AFTER, TICK

TICKS_TO_NOTICE = LOST_AFTER / TICK + 3


def no_dead_run_stays_open(stage, truth):
    still_open = {run.id for run in stage.timeline.world.open(Run)}
    for job in truth.jobs:
        is_over = job.id in still_open and job.ended_at is not None and not job.outbox.under_way
        if is_over and stage.useful_ticks > max(job.ended_at, job.outbox.shipped_at) + TICKS_TO_NOTICE:
            yield f"{job.id} is still open, long after it ended"


def no_live_leg_is_lost(stage, truth):
    for job in truth.jobs:
        leg = job.live_leg and stage.timeline.get(Leg, Leg.id_of(job.id, job.live_leg))
        if leg and not leg.is_open:
            yield f"leg {leg.id} is alive, and judged {leg.state}"


def the_cap_holds_and_no_slot_is_idle(stage, truth):
    world = stage.timeline.world
    used = tonight(world).filed + world.queue_length(Finding, "admitted")
    if used > CAP or (used < CAP and world.queue_length(Finding, "waiting")):
        yield f"{used} of {CAP} slots are used"


def no_slot_goes_past_a_graver_finding(stage, truth):
    """A grouped finding waits with its lead."""
    world = stage.timeline.world
    findings = world.open(Finding)
    waiting = [each for each in findings if lead_of(world, each).state == "waiting"]
    for slotted in (each for each in findings if each.state == "admitted"):
        if graver := [each.id for each in waiting if each.level > slotted.level]:
            yield f"{slotted.id} has a slot while {graver[0]} waits"


def no_critical_finding_meets_an_all_clear(stage, truth):
    """It is among what needs the operator as soon as it is seen, whatever was decided of it before."""
    critical = (each for each in stage.timeline.world.open(Finding) if each.apparent_severity == "critical")
    unseen = {(each.id, each.revision) for each in critical if each.state in LIVE} - truth.shown
    if unseen:
        incidents = (each for need in needs_you(stage.timeline.commit()) for each in need.incidents)
        needed = {stage.timeline.get(Incident, each).evidence.get("finding"): each for each in incidents}
        for finding, _ in sorted(unseen):
            if finding in needed:
                truth.on_screen.append(needed[finding])
            else:
                yield f"{finding} is critical, and needs nobody"
        truth.shown |= unseen


def no_dismissal_hides_a_worse_sighting(stage, truth):
    for finding in stage.timeline.rows(Finding, state="dismissed"):
        dismissal = [each for each in stage.timeline.rows(Note, parent=finding.id) if each.became][-1]
        later = (each for each in stage.timeline.rows(Sighting, parent=finding.id) if each.id > dismissal.id)
        if any(level_of(each.severity) > finding.level for each in later):
            yield f"{finding.id} stays dismissed, though it has turned worse"


def runs_stand_as_they_ended(stage, truth):
    for job in truth.jobs:
        run = stage.timeline.get(Run, job.id)
        if (run.state, run.turns) != (job.fate, job.turns):
            yield f"{job.id} was {job.fate} after {job.turns} turns, not {run.state} after {run.turns}"


def silence_settles_no_challenge(stage, truth):
    for name, is_accepted in truth.challenges.items():
        if (state := stage.timeline.get(Challenge, name).state) != (
            "dropped" if is_accepted else "unanswered"
        ):
            yield f"challenge {name} is {state}"


def unwatched_time_is_on_record(stage, truth):
    unwatched = [(last, then) for last, then in pairwise(stage.ticks) if then > last + HEARTBEAT]
    if [(gap.at, gap.until) for gap in stage.timeline.rows(Gap)] != unwatched:
        yield "the gaps on record are not the times without ticks"


def each_finding_counts_once(stage, truth):
    if {finding.key: finding.sightings for finding in stage.timeline.rows(Finding)} != truth.sightings:
        yield "sightings were lost or doubled"


def no_date_files_more_than_the_cap(stage, truth):
    filed = (parcel for parcel in stage.timeline.rows(Parcel) if parcel.kind == "finding")
    for date, count in Counter(stage.timeline.get(Night, parcel.night).date for parcel in filed).items():
        if count > CAP:
            yield f"{count} findings were filed in the night of {date}"


def one_death_is_one_incident(stage, truth):
    incidents = stage.timeline.rows(Incident, state="open")
    found = sorted((each.run, each.kind) for each in incidents if each.kind in BAD_ENDINGS)
    if found != sorted((job.id, job.fate) for job in truth.jobs if job.fate in BAD_ENDINGS):
        yield f"the incidents that stand are not one for each death: {found}"


def no_agent_is_stopped_or_refused(stage, truth):
    yield from (
        f"{each.agent} got an order" for each in stage.timeline.rows(InboxMessage) if each.message.run
    )
    yield from (each.reason for each in stage.timeline.rows(Rejection) if ".agent." in each.subject)


SILENCE, LITTLE, HARMLESS = PROMISES = (
    "silence never looks like a decision",
    "little reaches the operator, and nothing is lost",
    "the watch never harms the agent",
)
AFTER_EACH_TICK = {
    no_dead_run_stays_open: SILENCE,
    no_critical_finding_meets_an_all_clear: SILENCE,
    the_cap_holds_and_no_slot_is_idle: LITTLE,
    no_slot_goes_past_a_graver_finding: LITTLE,
    no_live_leg_is_lost: HARMLESS,
}
AT_THE_END = {
    runs_stand_as_they_ended: SILENCE,
    silence_settles_no_challenge: SILENCE,
    unwatched_time_is_on_record: SILENCE,
    no_dismissal_hides_a_worse_sighting: SILENCE,
    each_finding_counts_once: LITTLE,
    no_date_files_more_than_the_cap: LITTLE,
    one_death_is_one_incident: LITTLE,
    no_agent_is_stopped_or_refused: HARMLESS,
}
