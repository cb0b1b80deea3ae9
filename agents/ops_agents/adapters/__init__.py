"""Frameworks under watch: one module each for `openai_agents`, `pydantic_ai` and `langgraph`."""

from ops_agents.legs.endings import Halted

__all__ = ["Halted"]
