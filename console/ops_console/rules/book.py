"""Every kind of row and every module of rules."""

from ops_console.kernel.book import Book
from ops_console.kernel.bookkeeping import Note, OutboxProgress, Policy, Rejection, Tally
from ops_console.rules import inbox, incidents, labels
from ops_console.rules.challenges import claims, reviews, threads
from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.diagnosis import deaths
from ops_console.rules.diagnosis.deaths import RecentDeaths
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
from ops_console.rules.notify import alerts, delivery, filing, notices
from ops_console.rules.notify.alerts import Quota
from ops_console.rules.notify.rows import Alert, Delivery, Destination, Parcel, Topic
from ops_console.rules.runs import endings, legs, liveness, nudges, orders, outcomes
from ops_console.rules.runs.liveness import Sidecar
from ops_console.rules.runs.nudges import Nudge
from ops_console.rules.runs.rows import Leg, Run, Session
from ops_console.rules.schedules import agents, sensors
from ops_console.rules.schedules.agents import MissedRun, RecentStarts, Schedule
from ops_console.rules.schedules.sensors import Sensor, SensorRun
from ops_console.rules.spend.rows import Charge, Spend, Total
from ops_console.rules.spend_limits import limits, unpriced
from ops_console.rules.spend_limits.unpriced import Unpriced
from ops_console.rules.tasks import adding, checks, flow, leases, lists, proposals
from ops_console.rules.tasks import decisions as task_decisions
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.proposals import Proposal
from ops_console.rules.tasks.rows import Attempt, Check, Task, TaskKey
from ops_console.rules.watch import nights, outages, receipts, service
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.outages import Consequence, RecentOutage
from ops_console.rules.watch.service import Gap, WatchState

ROWS = (
    Alert,
    Attempt,
    Challenge,
    Charge,
    Check,
    Claim,
    Consequence,
    Delivery,
    Destination,
    Finding,
    Fire,
    Gap,
    Gist,
    ImportedTurn,
    InboxMessage,
    Incident,
    Label,
    LatestEpisode,
    Leg,
    LoopScores,
    MissedRun,
    Night,
    NightlyLabelling,
    Note,
    Nudge,
    OutboxProgress,
    Parcel,
    Policy,
    Proposal,
    Quota,
    RecentActivity,
    RecentDeaths,
    RecentOutage,
    RecentStarts,
    Rejection,
    Review,
    Revision,
    Run,
    Schedule,
    Sensor,
    SensorRun,
    Session,
    Sidecar,
    Sighting,
    Spend,
    Tally,
    Task,
    TaskKey,
    TaskList,
    Topic,
    Total,
    Unpriced,
    WatchState,
)

RULES = (
    service,
    receipts,
    outages,
    legs,
    endings,
    outcomes,
    liveness,
    deaths,
    incidents,
    inbox,
    verdicts,
    nudges,
    orders,
    sightings,
    cap,
    decisions,
    nights,
    labels,
    threads,
    claims,
    filing,
    reviews,
    alerts,
    notices,
    delivery,
    agents,
    sensors,
    limits,
    unpriced,
    adding,
    checks,
    task_decisions,
    flow,
    leases,
    lists,
    proposals,
    imported,
    restored,
)

BOOK = Book(ROWS, RULES)
