"""Agents, and the truth about what they did."""

from collections import Counter
from dataclasses import dataclass, field

from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengeRaised,
    DefenceAccepted,
    FindingDecided,
    FindingRaised,
    FindingResolved,
)
from ops_bus.events.runs import HandedOff, Heartbeat, LegEnded, LegStarted, Nudged, TurnTaken
from ops_bus.events.turns import Turn
from ops_bus.events.watch import IncidentAcknowledged
from ops_bus.ids import challenge_id, finding_id
from ops_bus.subjects import Role
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import LIVE, SEVERITIES, Finding
from tests.simulation.stage import HEARTBEAT, HOUR, Outbox

FATES = ("done", "done", "silent_stop", "failed", "lost", "handoff_dropped")
EVIDENCE = ("", "", "ConnectionRefusedError: cache:6379", "KeyError: 'currency'")


@dataclass
class Job:
    """A run as it really was."""

    id: str
    fate: str
    outbox: Outbox
    live_leg: int | None = None
    turns: int = 0
    ended_at: int | None = None  # In useful ticks.


@dataclass
class Truth:
    jobs: list = field(default_factory=list)
    sightings: Counter = field(default_factory=Counter)
    challenges: dict = field(default_factory=dict)  # Whether the challenger accepted a defence.
    shown: set = field(
        default_factory=set
    )  # Critical findings, by id and revision, that needed the operator.
    on_screen: list = field(default_factory=list)  # Their incidents, until the operator has seen them.


def worker(stage, truth):
    dice = stage.dice
    job = Job(f"run-{len(truth.jobs)}", dice.choice(FATES), Outbox(stage, dice.choice(["scout", "writer"])))
    truth.jobs.append(job)
    legs = dice.randint(1, 3)
    for leg in range(1, legs + 1):
        yield from _leg(stage, truth, job, leg)
        if leg < legs or job.fate == "handoff_dropped":
            job.outbox.publish(HandedOff(run=job.id, leg=leg))
            yield dice.uniform(0, HEARTBEAT)
    if job.fate == "silent_stop":
        for event in (_turn(job, legs, "empty"), Nudged(run=job.id, leg=legs, cause="blank")):
            job.outbox.publish(event)
        job.outbox.publish(_turn(job, legs, "empty"))
    if job.fate not in ("lost", "handoff_dropped"):
        job.outbox.publish(LegEnded(run=job.id, leg=legs, outcome=job.fate))
    job.ended_at = stage.useful_ticks


def _leg(stage, truth, job, leg):
    dice, job.live_leg = stage.dice, leg
    job.outbox.publish(LegStarted(run=job.id, leg=leg))
    for _ in range(dice.choice([0, 2, 4, 10])):
        yield HEARTBEAT
        stage.send(job.outbox.sender, Heartbeat(run=job.id, leg=leg))
        if dice.random() < 0.3:
            job.outbox.publish(_turn(job, leg, "tools"))
        if dice.random() < 0.2:
            _report(stage, truth, job.outbox, str(dice.randrange(40)), run=job.id)
        if dice.random() < 0.05:
            job.outbox.publish(FindingResolved(key=str(dice.randrange(40)), run=job.id))
    job.live_leg = None


def _report(stage, truth, outbox, key, run=""):
    truth.sightings[key] += 1
    severity, evidence = stage.dice.choice(SEVERITIES), stage.dice.choice(EVIDENCE)
    outbox.publish(FindingRaised(title=key, key=key, severity=severity, evidence=evidence, run=run))


def _turn(job, leg, kind):
    job.turns += 1
    return TurnTaken(run=job.id, leg=leg, turn=Turn(kind=kind))


def challenger(stage, truth):
    """Either side may fall silent."""
    key, critic, question = f"doubt {len(truth.sightings)}", Outbox(stage, "critic"), "Is it so?"
    _report(stage, truth, Outbox(stage, "auditor"), key)
    while not (target := stage.timeline.get(Finding, finding_id("", key, ""))):
        yield HOUR
    truth.challenges[name := challenge_id(target.id, "critic", question)] = False
    critic.publish(ChallengeRaised(target=target.id, question=question))
    yield stage.dice.uniform(0, 4 * HOUR)
    if _state_of(stage, name) == "open" and stage.dice.random() < 0.7:
        Outbox(stage, target.agent).publish(ChallengeAnswered(challenge=name, text="It is so."))
    yield stage.dice.uniform(0, 4 * HOUR)
    if _state_of(stage, name) == "answered" and stage.dice.random() < 0.7:
        critic.publish(DefenceAccepted(challenge=name))
        truth.challenges[name] = True


def operator(stage, truth):
    """Acknowledges the critical findings, and dismisses one of the workers' others."""
    world, outbox = stage.timeline.world, Outbox(stage, "operator", Role.OPERATOR)
    while truth.on_screen:
        outbox.publish(IncidentAcknowledged(incident=truth.on_screen.pop()))
    if live := [each for each in world.open(Finding) if each.state in LIVE and each.agent != "auditor"]:
        outbox.publish(FindingDecided(finding=stage.dice.choice(live).id, decision="dismiss"))
    yield 0


def _state_of(stage, name):
    challenge = stage.timeline.get(Challenge, name)
    return challenge and challenge.state
