"""Producers measure, rules judge: full text goes in; scores, fingerprints and a masked excerpt come out."""

from ops_agents.measure.excerpts import excerpt, mask
from ops_agents.measure.prices import priced
from ops_agents.measure.turns import measure_call, measure_turn, measured

__all__ = ["excerpt", "mask", "measure_call", "measure_turn", "measured", "priced"]
