"""Producers measure, rules judge: full text goes in; scores, fingerprints and a masked excerpt come out."""

from ops_agents.intake.excerpts import excerpt, mask
from ops_agents.intake.prices import priced
from ops_agents.intake.turns import measure_call, measure_turn, measured

__all__ = ["excerpt", "mask", "measure_call", "measure_turn", "measured", "priced"]
