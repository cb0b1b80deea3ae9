"""The agent's side of the watch: `with ops_agents.leg("name") as leg: ...`"""

TYPE_CHECKING = False  # Hooks import through this package, and have no time for `typing` or the rest.
if TYPE_CHECKING:
    from ops_agents import testing
    from ops_agents.adapters.fires import fire
    from ops_agents.checkpoints import CheckpointError
    from ops_agents.legs.handoff import HandoffError
    from ops_agents.legs.leg import Leg, leg
    from ops_agents.legs.steps import Step

__all__ = ["CheckpointError", "HandoffError", "Leg", "Step", "fire", "leg", "testing"]

_MODULES = {
    "CheckpointError": "checkpoints",
    "HandoffError": "legs.handoff",
    "Leg": "legs.leg",
    "Step": "legs.steps",
    "fire": "adapters.fires",
    "leg": "legs.leg",
}


def __getattr__(name: str) -> object:
    if name not in __all__:  # Asked before each import of a submodule, so before importlib is loaded.
        raise AttributeError(f"module 'ops_agents' has no attribute {name!r}")
    from importlib import import_module

    if name == "testing":
        return import_module("ops_agents.testing")
    return getattr(import_module(f"ops_agents.{_MODULES[name]}"), name)
