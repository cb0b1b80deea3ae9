"""All inputs pass here: full text goes in; scores, fingerprints, costs and masked excerpts come out."""

from ops_agents.intake.excerpts import ending, excerpt
from ops_agents.intake.intake import Intake
from ops_bus.masking import mask

__all__ = ["Intake", "ending", "excerpt", "mask"]
