"""The actions on runs, challenges, incidents and agents."""

from functools import partial
from typing import Literal

from ops_bus.events.base import Event
from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    ChallengeRuled,
    DefenceAccepted,
)
from ops_bus.events.labels import FireOutcome, IncidentVerdict
from ops_bus.events.runs import NudgeOrdered, StopOrdered
from ops_bus.events.watch import (
    AgentMuted,
    IncidentAcknowledged,
    IncidentSilenced,
    IncidentUnacknowledged,
    NightAcknowledged,
    NightUnacknowledged,
)
from ops_bus.formatting import counted
from ops_bus.times import Duration
from ops_console.kernel import Row
from ops_console.queries.agents import Agent
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Statement
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire, by_hand
from ops_console.rules.runs.rows import PRESUMED, Leg, Run
from ops_console.rules.watch.nights import Night
from ops_console.text import one_line
from ops_console.tui.commands.command import AGENT, REASON, Action, Briefing, Field
from ops_console.tui.commands.finding_actions import FINDING_ACTIONS
from ops_console.tui.commands.job_actions import JOB_ACTIONS
from ops_console.tui.drawing.signs import in_words
from ops_console.tui.pages.needs import others_on_its_line
from ops_console.tui.reading.context import PageContext


def _run_id(row: Run | Leg) -> str:
    return row.run if isinstance(row, Leg) else row.id


def _nudge(row: Run | Leg, text: str) -> Event:
    return NudgeOrdered(run=_run_id(row), text=text) if text else NudgeOrdered(run=_run_id(row))


_on_run = partial(Action, on=(Run, Leg), suits=lambda row: row.is_open)


def _stop(row: Run | Leg, reason: str) -> Event:
    return StopOrdered(run=_run_id(row), reason=reason)


_RUNS = (
    _on_run(
        ["n"],
        "nudge",
        "Nudge the run",
        _nudge,
        asks=[Field("Message (empty: carry on, or say that you are done)", required=False)],
        done="Nudge sent",
    ),
    _on_run(
        ["x"],
        "stop",
        "Stop the run",
        _stop,
        asks=[REASON],
        warning="The order binds this leg and every successor.",
        done="Stop sent",
    ),
    Action(
        [],
        "bar",
        "Stop the run, should it come back",
        _stop,
        on=(Run,),
        suits=lambda run: run.state in PRESUMED and run.order != "stop",
        asks=[REASON],
        warning="It is only presumed dead. The order binds any leg that is heard from again.",
        done="It will be stopped if it comes back",
    ),
    Action(
        ["X"],
        "stop leg",
        "Stop only this leg",
        lambda leg, reason: StopOrdered(run=leg.run, leg=leg.number, reason=reason),
        on=(Leg,),
        suits=lambda leg: leg.is_open,
        asks=[REASON],
        warning="Other legs of the run are left alone.",
        done="Stop sent",
    ),
)


def _brief_ruling(context: PageContext, challenges: list[Challenge]) -> Briefing:
    """A line that several challenges share gives only its latest, since each needs its own judgement."""
    if challenges[1:]:
        return Briefing(challenges, "Only these. Others that share a line with them are left to you.")
    (challenge,) = challenges
    remark = f"It is about: {one_line(challenge.title, 120)}"
    if others := len(others_on_its_line(context, challenge)):
        remark += f"\nOnly this challenge, and not the {counted(others, 'other')} on its line."
    return Briefing(challenges, remark)


def _ruling(key: str, winner: Literal["author", "challenger"], warning: str) -> Action:
    return Action(
        [key],
        f"rule for {winner}",
        f"Rule for the {winner}",
        lambda challenge, reason: ChallengeRuled(challenge=challenge.id, winner=winner, reason=reason),
        on=(Challenge,),
        suits=lambda challenge: challenge.is_open,
        brief=_brief_ruling,
        asks=[REASON],
        warning=warning,
        done=f"Ruled for the {winner}",
    )


_for_author = partial(Action, [], on=(Challenge,), speaker=lambda challenge, *_: challenge.author)
_for_challenger = partial(Action, [], on=(Challenge,), speaker=lambda challenge, *_: challenge.by)

_CHALLENGES = (
    _ruling("A", "author", "The challenge is closed, and its target stands."),
    _ruling("C", "challenger", "The challenge is upheld, and an unfiled finding is withdrawn."),
    Action(
        ["c"],
        "challenge",
        "Challenge it",
        lambda target, agent, question: ChallengeRaised(target=target.id, question=question),
        on=(Statement,),
        asks=[AGENT, Field("Question")],
        speaker=lambda target, agent, question: agent,
        done="Challenged",
    ),
    _for_author(
        "defend",
        "Defend, in the author's name",
        lambda challenge, text: ChallengeAnswered(challenge=challenge.id, text=text),
        suits=lambda challenge: challenge.may("defend") and challenge.is_authors_turn,
        asks=[Field("Defence")],
        done="Defended",
    ),
    _for_author(
        "concede",
        "Concede, in the author's name",
        lambda challenge: ChallengeAnswered(challenge=challenge.id, concede=True),
        suits=lambda challenge: challenge.may("concede"),
        warning="An unfiled finding is withdrawn.",
        done="Conceded",
    ),
    _for_challenger(
        "accept",
        "Accept the defence, in the challenger's name",
        lambda challenge: DefenceAccepted(challenge=challenge.id),
        suits=lambda challenge: challenge.may("accept"),
        warning="The challenge is dropped.",
        done="Accepted",
    ),
    _for_challenger(
        "press",
        "Press the point, in the challenger's name",
        lambda challenge, text: ChallengePressed(challenge=challenge.id, text=text),
        suits=lambda challenge: challenge.may("press") and not challenge.is_authors_turn,
        asks=[Field("Objection")],
        done="Pressed",
    ),
)


def _unacknowledge(row: Incident | Night) -> Event:
    return (
        NightUnacknowledged(night=row.id)
        if isinstance(row, Night)
        else IncidentUnacknowledged(incident=row.id)
    )


_taking_back = partial(Action, event=_unacknowledge, on=(Incident, Night), done="No longer acknowledged")
_UNDO = _taking_back(["ctrl+z"], "undo", "Take back the last acknowledgement", reach="last")
_acknowledging = partial(Action, ["a"], "acknowledge", reach="cause", undo=_UNDO, done="Acknowledged")

_INCIDENTS = (
    _acknowledging(
        "Acknowledge the incident",
        lambda incident: IncidentAcknowledged(incident=incident.id),
        on=(Incident,),
        suits=lambda incident: incident.is_open,
    ),
    _acknowledging(
        "Acknowledge the night's outcome",
        lambda night: NightAcknowledged(night=night.id),
        on=(Night,),
        suits=lambda night: night.state == "ended",
    ),
    _UNDO,
    _taking_back(
        ["A"],
        "unacknowledge",
        "Take back its acknowledgement",
        suits=lambda row: row.state in ("acknowledged", "closed"),
    ),
    Action(
        ["m"],
        "silence",
        "Silence the incident for a time",
        lambda incident, time: IncidentSilenced(incident=incident.id, seconds=float(Duration.parse(time))),
        on=(Incident,),
        suits=lambda incident: incident.may("silence"),
        asks=[Field("For how long", "4h")],
        reach="cause",
        done="Silenced",
    ),
)

_AGENTS = (
    Action(
        ["m"],
        "mute",
        "Mute the agent's incidents for a time",
        lambda agent, time: AgentMuted(agent=agent.id, seconds=float(Duration.parse(time))),
        on=(Agent,),
        asks=[Field("For how long", "1d")],
        done="Muted",
    ),
    Action(
        ["M"],
        "unmute",
        "End the agent's mute",
        lambda agent: AgentMuted(agent=agent.id, seconds=0),
        on=(Agent,),
        suits=lambda agent: agent.muted_until,
        done="Unmuted",
    ),
)


def _label(key: str, name: str, value: IncidentVerdict | FireOutcome, *on: type[Row]) -> Action:
    words = in_words(value)
    return Action(
        [key], name, f"Label it {words}", lambda row: by_hand(row.id, value), on=on, done=f"Labelled {words}"
    )


_LABELS = (
    _label("R", "real", "real", Incident),
    _label("P", "prevented", "error_prevented", Fire),
    _label("D", "despite", "error_despite_fire", Fire),
    _label("E", "repeated", "error_repeated", Fire),
    _label("F", "false", "false_positive", Incident, Fire),
    _label("U", "unknown", "unknown", Incident, Fire),
)

ACTIONS = (*_RUNS, *FINDING_ACTIONS, *_CHALLENGES, *_INCIDENTS, *JOB_ACTIONS, *_AGENTS, *_LABELS)
