"""Raises one incident for each model that has no price, since a dollar limit can only guess at it."""

from msgspec.structs import replace

from ops_bus.events.turns import Usage
from ops_bus.events.watch import PolicyApplied
from ops_bus.subjects import Sender
from ops_console.kernel import Row, World, on
from ops_console.rules.incidents import (
    Incident,
    IncidentKind,
    clear_incident,
    raise_incident,
    withdraw_incident,
)
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend.rows import Spend

UNPRICED = IncidentKind("unpriced")
_MOST_MODELS = 8  # Of one run. A gateway may make up a name for each reply.


class Unpriced(Row):
    """The models that have left a run's cost unknown. Its id is the run's."""

    table = "unpriced"

    incidents: dict[str, str] = {}  # By model. Empty until the operator is told.
    may_get_total: bool = True  # Only an agent program's session states one.


def note_unpriced(world: World, run_id: str, usage: Usage) -> None:
    known = world.get(Unpriced, run_id) or Unpriced(id=run_id, at=world.now)
    if usage.model not in known.incidents and len(known.incidents) < _MOST_MODELS:
        incidents = known.incidents | {usage.model: ""}
        may_get_total = known.may_get_total and bool(usage.session)
        world.put(replace(known, incidents=incidents, may_get_total=may_get_total))


def tell_of_unpriced(world: World, run: Run, spend: Spend) -> None:
    """For a run under a dollar limit. A program that may yet state its cost has until it nears the limit."""
    known = world.get(Unpriced, run.id) if spend.amount.unpriced else None
    if known is None or (known.may_get_total and run.is_open and spend.level == "fine"):
        return
    if untold := [model for model, incident in known.incidents.items() if not incident]:
        told = {model: _raise(world, run, model).id for model in untold}
        world.update(known, incidents=known.incidents | told)


def forget_unpriced(world: World, run_id: str) -> None:
    """The run's whole cost is known after all. An incident stays if other runs have a part in it."""
    if (known := world.get(Unpriced, run_id)) is None:
        return
    world.update(known, incidents={}, may_get_total=True)
    for incident_id in filter(None, known.incidents.values()):
        incident = world.get(Incident, incident_id)
        if incident and incident.occurrences > 1:
            world.update(incident, occurrences=incident.occurrences - 1)
        elif incident and incident.state != "closed":
            withdraw_incident(world, UNPRICED, incident.key, "the run's cost was reported")


@on(PolicyApplied)
def follow_new_prices(world: World, event: PolicyApplied, sender: Sender) -> None:
    for model in world.policy.prices:
        clear_incident(world, UNPRICED, model, "the model has a price")


def _raise(world: World, run: Run, model: str) -> Incident:
    what, fix = f"{model} has no price", f'add [prices."{model}"] with its input and output to config.toml'
    if not model:
        what, fix = "usage that names no model has no price", "report its cost, or a model for [prices]"
    reason = f"{what}, so the dollar limits count it at a cautious guess: {fix}"
    return raise_incident(
        world, UNPRICED, model, reason, agent=run.agent, run=run.id, evidence={"model": model}
    )
