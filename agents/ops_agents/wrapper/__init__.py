"""Any command as a watched run: `ops-console run`."""

from ops_agents.wrapper.run import run_command

__all__ = ["run_command"]
