"""All inputs pass here: full text goes in; scores, fingerprints, costs and masked excerpts come out."""

from ops_agents.intake.causes.choice import cause_of_exit, telling_line
from ops_agents.intake.causes.lines import is_echo
from ops_agents.intake.causes.reports import cause_of_exception
from ops_agents.intake.excerpts import ending, excerpt
from ops_agents.intake.intake import Intake
from ops_bus.masking import mask

__all__ = [
    "Intake",
    "cause_of_exception",
    "cause_of_exit",
    "ending",
    "excerpt",
    "is_echo",
    "mask",
    "telling_line",
]
