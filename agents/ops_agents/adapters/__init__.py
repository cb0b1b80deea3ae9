"""Frameworks under watch: one module each for `openai_agents`, `pydantic_ai` and `langgraph`."""

from ops_agents.legs.halted import Halted

__all__ = ["Halted"]
