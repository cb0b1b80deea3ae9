"""Every kind of row and every module of rules."""

from ops_console.rules import (
    audits,
    causes,
    challenges,
    claims,
    fires,
    history,
    hosts,
    inbox,
    incidents,
    labels,
    nights,
    receipts,
    restoring,
    reviews,
    schedules,
    sensors,
    sessions,
    watch,
)
from ops_console.rules.audits import NightlyLabelling
from ops_console.rules.causes import Aftermath, Consequence
from ops_console.rules.challenges import Challenge
from ops_console.rules.claims import Claim, Revision
from ops_console.rules.delivery import attempts, filing
from ops_console.rules.delivery.rows import Delivery, Destination, Parcel
from ops_console.rules.diagnosis import deaths
from ops_console.rules.diagnosis.deaths import Toll
from ops_console.rules.findings import cap, decisions, holds, sightings
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.findings.sightings import Gist
from ops_console.rules.fires import Fire
from ops_console.rules.history import ImportedTurn
from ops_console.rules.inbox import Letter
from ops_console.rules.incidents import Cause, Incident
from ops_console.rules.kernel.book import Book
from ops_console.rules.kernel.bookkeeping import Note, Policy, Rejection, Source, Tally
from ops_console.rules.labels import Label
from ops_console.rules.loops import verdicts
from ops_console.rules.loops.scoring import Lately
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.rules.nights import Night
from ops_console.rules.notices import alerts, quotas, sending
from ops_console.rules.notices.quotas import Quota
from ops_console.rules.notices.rows import Alert, Topic
from ops_console.rules.reviews import Review
from ops_console.rules.runs import endings, legs, nudges, orders, outcomes, silence, timings
from ops_console.rules.runs.nudges import Nudge
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.runs.silence import Sidecar
from ops_console.rules.schedules import Absence, Pace, Schedule
from ops_console.rules.sensors import Reading, Sensor
from ops_console.rules.sessions import Session
from ops_console.rules.spend import counting, limits, unpriced
from ops_console.rules.spend.rows import Charge, Spend, Total
from ops_console.rules.spend.unpriced import Unpriced
from ops_console.rules.tasks import adding, checks, dispatch, family, flow, leases, lists, proposals
from ops_console.rules.tasks import decisions as task_decisions
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.proposals import Proposal
from ops_console.rules.tasks.rows import Attempt, Check, Task, TaskKey
from ops_console.rules.watch import Gap, Watch

ROWS = (
    Absence,
    Aftermath,
    Alert,
    Attempt,
    Cause,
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
    Incident,
    Label,
    Lately,
    Leg,
    Letter,
    LoopScores,
    Night,
    NightlyLabelling,
    Note,
    Nudge,
    Pace,
    Parcel,
    Policy,
    Proposal,
    Quota,
    Reading,
    Rejection,
    Review,
    Revision,
    Run,
    Schedule,
    Sensor,
    Session,
    Sidecar,
    Sighting,
    Source,
    Spend,
    Tally,
    Task,
    TaskKey,
    TaskList,
    Toll,
    Topic,
    Total,
    Unpriced,
    Watch,
)

RULES = (
    watch,
    hosts,
    receipts,
    causes,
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
    fires,
    labels,
    audits,
    challenges,
    claims,
    holds,
    filing,
    reviews,
    alerts,
    quotas,
    sending,
    attempts,
    schedules,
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
    history,
    restoring,
)

BOOK = Book(ROWS, RULES)
