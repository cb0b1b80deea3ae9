"""Every kind of row and every module of rules."""

from ops_console.kernel.book import Book
from ops_console.kernel.bookkeeping import Note, Policy, Rejection, Source, Tally
from ops_console.rules import inbox, incidents, labels
from ops_console.rules.challenges import claims, holds, reviews, threads
from ops_console.rules.challenges.claims import Claim, Revision
from ops_console.rules.challenges.reviews import Review
from ops_console.rules.challenges.threads import Challenge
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
from ops_console.rules.notify.rows import Alert, Delivery, Destination, Outgoing, Topic
from ops_console.rules.runs import endings, legs, nudges, orders, outcomes, sessions, silence, timings
from ops_console.rules.runs.nudges import Nudge
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.runs.sessions import Session
from ops_console.rules.runs.silence import Sidecar
from ops_console.rules.schedules import agents, sensors
from ops_console.rules.schedules.agents import Absence, Pace, Schedule
from ops_console.rules.schedules.sensors import Sensor, SensorRun
from ops_console.rules.spend import counting, limits, unpriced
from ops_console.rules.spend.rows import Charge, Spend, Total
from ops_console.rules.spend.unpriced import Unpriced
from ops_console.rules.tasks import adding, checks, dispatch, family, flow, leases, lists, proposals
from ops_console.rules.tasks import decisions as task_decisions
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.proposals import Proposal
from ops_console.rules.tasks.rows import Attempt, Check, Task, TaskKey
from ops_console.rules.watch import nights, outages, receipts, ticks
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.outages import Aftermath, Consequence
from ops_console.rules.watch.ticks import Gap, WatchState

ROWS = (
    Absence,
    Aftermath,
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
    Night,
    NightlyLabelling,
    Note,
    Nudge,
    Outgoing,
    Pace,
    Policy,
    Proposal,
    Quota,
    RecentActivity,
    RecentDeaths,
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
    Source,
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
    ticks,
    receipts,
    outages,
    legs,
    endings,
    outcomes,
    silence,
    sessions,
    deaths,
    incidents,
    inbox,
    verdicts,
    nudges,
    orders,
    timings,
    sightings,
    cap,
    decisions,
    nights,
    labels,
    threads,
    claims,
    holds,
    filing,
    reviews,
    alerts,
    notices,
    delivery,
    agents,
    sensors,
    counting,
    limits,
    unpriced,
    adding,
    checks,
    task_decisions,
    dispatch,
    family,
    flow,
    leases,
    lists,
    proposals,
    imported,
    restored,
)

BOOK = Book(ROWS, RULES)
