"""The rule book: every kind of row, and every module of rules in the order in which they run.

To add either, list it here. A test fails while one is left out.
"""

from ops_console.kernel.book import Book
from ops_console.kernel.bookkeeping import Note, OutboxProgress, Policy, Rejection, Tally
from ops_console.rules import (
    clock,
    diagnosis,
    history,
    inbox,
    incidents,
    labels,
    offers,
    silences,
    spend,
    spend_limits,
)
from ops_console.rules.challenges import (
    breakdowns,
    claims,
    passes,
    refusals,
    reviews,
    summonses,
    threads,
    turns,
)
from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.findings import (
    absence,
    alarms,
    cap,
    decisions,
    known,
    looks,
    merges,
    ranking,
    sightings,
)
from ops_console.rules.findings.rows import Finding, Group, Sighting
from ops_console.rules.jobs import requests, starts
from ops_console.rules.jobs.rows import Start
from ops_console.rules.loops import recent, reruns, verdicts
from ops_console.rules.notify import delivery, issues, notices, quotas, updates
from ops_console.rules.notify.rows import (
    Alert,
    Bookmark,
    Delivery,
    Destination,
    JobQuota,
    Parcel,
    Quota,
    Topic,
)
from ops_console.rules.runs import endings, legs, liveness, orders, recoveries, tries
from ops_console.rules.runs.rows import Leg, Run, Session
from ops_console.rules.schedules import agents, overlaps, scopes, sensors
from ops_console.rules.tasks import (
    backlogs,
    checks,
    demand,
    editing,
    flow,
    holds,
    leases,
    lists,
    pauses,
    takers,
)
from ops_console.rules.tasks.rows import Attempt, Check, Task, TaskKey
from ops_console.rules.watch import nights, state

ROWS = (
    *(Note, OutboxProgress, Policy, Rejection, Tally),
    *(state.WatchState, state.Gap, state.RecentOutage, state.Consequence, nights.Night, clock.ClockDoubt),
    *(incidents.Incident, incidents.LatestEpisode, silences.Silence, inbox.InboxMessage),
    *(Run, Leg, Session, liveness.Sidecar, orders.Nudge, diagnosis.RecentDeaths, history.ImportedTurn),
    *(recent.RecentActivity, verdicts.LoopScores, reruns.Impasse),
    *(spend.Charge, spend.Total, spend.Spend, spend_limits.Unpriced),
    *(Finding, Group, Sighting, merges.Gist, looks.Scan, absence.Answer, ranking.Rota),
    *(Challenge, Claim, Revision, Review, passes.Diligence, summonses.Summons, breakdowns.Misses),
    *(labels.Fire, labels.Label, labels.NightlyLabelling),
    *(Alert, Topic, Quota, JobQuota, Parcel, Delivery, Destination, Bookmark),
    *(agents.Schedule, agents.MissedRun, agents.RecentStarts, scopes.ScopeStreak),
    *(sensors.Sensor, sensors.SensorRun, Start),
    *(Task, TaskKey, Attempt, Check, pauses.Pause, backlogs.Backlog, lists.TaskList, editing.Proposal),
)

# The order counts only among the rules of one event, deadline or change. A rule that creates or completes
# a row comes before those that read it.
RULES = (
    state,  # First: the rest go by the policy that it adopts, and `notices` by the outage that it blames.
    legs,  # Before all that reads the run of a leg's event.
    endings,
    tries,
    liveness,
    diagnosis,
    incidents,
    silences,
    inbox,
    verdicts,
    reruns,
    requests,
    starts,  # Before `orders`, which forgets the stop of a run that has ended, and before `agents`.
    orders,
    sightings,  # Before `reviews`, as are `cap`, `threads` and `claims`.
    cap,  # Before `notices`, so that a night's findings are filed when its report is sent.
    alarms,  # After `cap`, so that it knows whether a critical finding got a slot.
    decisions,
    absence,
    known,
    nights,
    labels,
    threads,  # Before `claims`, which reads its count of challenges.
    claims,
    updates,  # Before `delivery`, which counts the attempt that is beginning.
    delivery,
    issues,
    reviews,
    passes,
    summonses,
    breakdowns,
    refusals,
    notices,
    quotas,
    recoveries,  # After `notices`, which asks what a run has mended.
    agents,
    scopes,  # After `agents`, which keeps the schedule that it reads.
    overlaps,
    sensors,
    turns,
    spend_limits,
    editing,
    demand,
    flow,
    checks,
    leases,
    holds,
    pauses,
    lists,
    takers,
    backlogs,
    offers,
    history,
    clock,
)

BOOK = Book(ROWS, RULES)
INCIDENT_KINDS = incidents.incident_kinds(BOOK)
