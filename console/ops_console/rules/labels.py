"""Records hooks' fires and the labels on fires and incidents, and calls the labellers each night."""

from typing import Literal, get_args

from ops_bus.events.labels import FireOutcome, HookFired, IncidentVerdict, LabelGiven, LabellersRan, Rank
from ops_bus.subjects import Role, Sender
from ops_console.kernel import Refused, Row, Transitions, World, on, on_change
from ops_console.rules.incidents import Incident, IncidentKind, clear_incident, raise_incident
from ops_console.rules.watch.nights import Night, has_just_ended

LABELLER_FAILED = IncidentKind(
    "labeller_failed", raised="A nightly labeller did not finish.", clears="All of them finish."
)


class Fire(Row):
    """A moment at which a user's hook spoke up. `reason` is what made it fire."""

    table = "fire"
    parent_field = "hook"

    hook: str
    agent: str = ""  # Empty if it was imported.
    session: str = ""
    run: str = ""
    recommended: tuple[str, ...] = ()
    transcript: str = ""
    delivered: bool = True


@on(HookFired)
def record_fire(world: World, event: HookFired, sender: Sender) -> None:
    if world.get(Fire, event.id):
        return
    is_live = sender.role is Role.AGENT
    world.create(
        Fire,
        id=event.id,
        at=world.now if event.at is None else min(event.at, world.now),
        reason=event.trigger,
        hook=event.hook,
        agent=sender.name if is_live else "",
        session=event.session,
        run=event.run,
        recommended=event.recommended,
        transcript=event.transcript,
        delivered=event.delivered,
    )
    if is_live:
        world.count("hook_fires")


RANKS: tuple[Rank, ...] = get_args(Rank)
INCIDENT_VERDICTS: tuple[IncidentVerdict, ...] = get_args(IncidentVerdict)
FIRE_OUTCOMES: tuple[FireOutcome, ...] = get_args(FireOutcome)
BY_HAND = "manual"  # All operators are one producer, so that one can correct another.


class Label(Row):
    """The verdict on the incident or fire with this id. `at` is when it was given."""

    table = "label"
    parent_field = "value"

    value: IncidentVerdict | FireOutcome
    producer: str
    rank: Rank
    by: str = ""  # Who gave it, if by hand.

    @property
    def is_known(self) -> bool:
        return self.value != "unknown"

    @property
    def level(self) -> int:
        return RANKS.index(self.rank)


def precedence(held: Label | None, offered: Label) -> Literal["written", "unchanged", "refused"]:
    """What becomes of a write. Every writer's label passes through here."""
    if held is None:
        return "written"
    if (offered.value, offered.producer, offered.rank) == (held.value, held.producer, held.rank):
        is_explained = offered.rank == "manual" and offered.reason not in ("", held.reason)
        return "written" if is_explained and offered.at > held.at else "unchanged"
    if not held.is_known:
        # Two labellers that both cannot tell would otherwise take turns at every audit.
        return "written" if offered.is_known or offered.level > held.level else "unchanged"
    is_current = (offered.at, offered.level) >= (held.at, held.level)
    if not offered.is_known and not (offered.rank == "manual" and is_current):
        return "refused"  # Only a person's "unknown" erases a verdict.
    corrects_itself = offered.producer == held.producer and is_current
    return "written" if offered.level > held.level or corrects_itself else "refused"


def by_hand(target: str, value: IncidentVerdict | FireOutcome, reason: str = "") -> LabelGiven:
    """The event with which an operator labels an incident or a fire."""
    return LabelGiven(target=target, value=value, rank="manual", reason=reason)


def label_from(event: LabelGiven, sender: Sender, now: float) -> Label:
    """The label that an event offers. No sender can pass for a producer that it is not."""
    is_manual = event.rank == "manual"
    if is_manual and sender.role is not Role.OPERATOR:
        raise Refused(f"only an operator labels at rank manual, and {sender.name} is not one")
    if is_manual:
        producer = BY_HAND
    elif sender.role is Role.AGENT:
        producer = f"agent:{sender.name}"
    elif (producer := event.producer or sender.name) == BY_HAND:
        raise Refused(f"the producer {BY_HAND!r} labels at rank manual only")
    return Label(
        id=event.target,
        at=now if event.at is None else min(event.at, now),
        reason=event.reason,
        value=event.value,
        producer=producer,
        rank=event.rank,
        by=(event.by or sender.name) if is_manual else "",
    )


@on(LabelGiven)
def give_label(world: World, event: LabelGiven, sender: Sender) -> None:
    _check_target(world, event)
    offered = label_from(event, sender, world.now)
    outcome = precedence(world.get(Label, event.target), offered)
    if outcome == "written":
        world.put(offered)
    world.count("label_writes", outcome=outcome)


def _check_target(world: World, event: LabelGiven) -> None:
    target = world.get(Incident, event.target) or world.get(Fire, event.target)
    if target is None:
        raise Refused(f"there is no incident or fire {event.target}")
    values = INCIDENT_VERDICTS if isinstance(target, Incident) else FIRE_OUTCOMES
    if event.value not in values:
        raise Refused(f"{target.table} {target.id} cannot be {event.value}: use {', '.join(values)}")


class NightlyLabelling(Row):
    """Whether the labellers are `due` or `done`. There is one, however many nights pass unlabelled."""

    table = "nightly_labelling"
    open_states = ("due",)
    transitions = Transitions(finish=(("due", "done"), "done"))

    id: str = "labellers"


@on_change(Night)
def call_labellers(world: World, before: Night | None, night: Night) -> None:
    """They run when a night ends, before the transcripts that they need are deleted."""
    if has_just_ended(before, night):
        world.create(NightlyLabelling, state="due")


@on(LabellersRan)
def close_pass(world: World, event: LabellersRan, sender: Sender) -> None:
    labelling = world.get(NightlyLabelling, "labellers") or world.create(NightlyLabelling, state="due")
    world.move_unnoted(labelling, "finish", at=world.now)
    if event.failures:
        reason = "; ".join(f"labeller {name} failed: {why}" for name, why in event.failures.items())
        raise_incident(world, LABELLER_FAILED, "nightly", reason, evidence=dict(event.failures))
    else:
        clear_incident(world, LABELLER_FAILED, "nightly", "every labeller finished")
