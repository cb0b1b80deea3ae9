"""The rule book: every kind of row, and every module of rules in the order in which they run.

To add either, list it here. A test fails while one is left out.
"""

from ops_console.kernel.book import Book
from ops_console.kernel.bookkeeping import Note, OutboxProgress, Policy, Rejection, Tally
from ops_console.rules import diagnosis, inbox, incidents, labels, spend_limits
from ops_console.rules.challenges import claims, reviews, threads
from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.diagnosis import RecentDeaths
from ops_console.rules.findings import cap, decisions, sightings
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.findings.sightings import Gist
from ops_console.rules.history import imported, restored
from ops_console.rules.history.imported import ImportedTurn
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident, LatestEpisode
from ops_console.rules.labels import Fire, Label, NightlyLabelling
from ops_console.rules.loops import verdicts
from ops_console.rules.loops.scoring import RecentActivity
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.rules.notify import alerts, delivery, notices
from ops_console.rules.notify.rows import Alert, Delivery, Destination, Parcel, Quota, Topic
from ops_console.rules.runs import endings, legs, liveness, orders
from ops_console.rules.runs.liveness import Sidecar
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import Leg, Run, Session
from ops_console.rules.schedules import agents, sensors
from ops_console.rules.schedules.agents import MissedRun, RecentStarts, Schedule
from ops_console.rules.schedules.sensors import Sensor, SensorRun
from ops_console.rules.spend import Charge, Spend, Total
from ops_console.rules.spend_limits import Unpriced
from ops_console.rules.tasks import checks, editing, flow, leases, lists, proposals
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.proposals import Proposal
from ops_console.rules.tasks.rows import Attempt, Check, Task, TaskKey
from ops_console.rules.watch import nights, outages, state
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.outages import Consequence, RecentOutage
from ops_console.rules.watch.state import Gap, WatchState

ROWS = (
    *(Note, OutboxProgress, Policy, Rejection, Tally),
    *(WatchState, Gap, Night, RecentOutage, Consequence),
    *(Incident, LatestEpisode, InboxMessage),
    *(Run, Leg, Session, Sidecar, Nudge, RecentDeaths, ImportedTurn),
    *(RecentActivity, LoopScores),
    *(Charge, Total, Spend, Unpriced),
    *(Finding, Sighting, Gist),
    *(Challenge, Claim, Revision, Review),
    *(Fire, Label, NightlyLabelling),
    *(Alert, Topic, Quota, Parcel, Delivery, Destination),
    *(Schedule, MissedRun, RecentStarts, Sensor, SensorRun),
    *(Task, TaskKey, Attempt, Check, TaskList, Proposal),
)

# The order counts only among the rules of one event, deadline or change. A rule that creates or completes
# a row comes before those that read it.
RULES = (
    state,  # First: the rest go by the policy that it adopts.
    outages,  # Before `alerts`, which tells an outage and not its consequences.
    legs,  # Before all that reads the run of a leg's event.
    endings,
    liveness,
    diagnosis,
    incidents,
    inbox,
    verdicts,
    orders,
    sightings,  # Before `reviews`, as are `decisions`, `threads` and `claims`.
    cap,  # Before `notices`, so that a night's findings are filed when its report is sent.
    decisions,
    nights,
    labels,
    threads,  # Before `claims`, which reads its count of challenges.
    claims,
    delivery,
    reviews,
    alerts,
    notices,
    agents,
    sensors,
    spend_limits,
    editing,
    checks,
    flow,
    leases,
    lists,
    proposals,
    imported,
    restored,
)

BOOK = Book(ROWS, RULES)
INCIDENT_KINDS = incidents.incident_kinds(BOOK)
