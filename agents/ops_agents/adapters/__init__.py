"""Connects other software to the watch: agent frameworks, programs that print JSON Lines, your own hooks."""

from ops_agents.legs.endings import Halted

__all__ = ["Halted"]
