"""In whose name a command speaks. Inside a watched run, a step, a check or a sensor, it is that agent's.

This keeps an agent from taking the operator's decisions by mistake. Only a bus's credentials enforce it.
"""

from ops_agents.legs import joining
from ops_bus.events.base import Event
from ops_bus.events.codec import tag_of
from ops_bus.events.history import HistoryEvent
from ops_bus.events.labels import HookFired, LabelGiven
from ops_bus.events.tasks import ListRegistered, TaskDecided, TaskListed
from ops_bus.events.watch import Probe
from ops_bus.subjects import Role

# People put `import`, `tasks import`, `audit` and `doctor` under watch. Their events decide nothing.
_UPKEEP = (HistoryEvent, HookFired, LabelGiven, ListRegistered, TaskListed, Probe)


def agent_for(event: Event) -> str:
    """The agent that says this in the operator's place, or nothing."""
    return "" if isinstance(event, _UPKEEP) and not _is_decision(event) else joining.speaker()


def why_refused(event: Event) -> str:
    """Empty if this process may say it. It is told at once, even while no service runs."""
    if not ((agent := agent_for(event)) and _is_decision(event)):
        return ""
    return (
        f"only the operator may do this ({tag_of(type(event))}), and here commands speak as the agent "
        f"{agent}. If it should be done, say so in your answer or in a finding."
    )


def _is_decision(event: Event) -> bool:
    if isinstance(event, LabelGiven):
        return event.rank == "manual"
    if isinstance(event, ListRegistered):
        return not event.path  # To forget a list is to drop its tasks.
    if isinstance(event, TaskDecided):
        return event.decision != "close"  # The rules take that as a worker's word on its own task.
    return Role.AGENT not in event.senders and not isinstance(event, _UPKEEP)
