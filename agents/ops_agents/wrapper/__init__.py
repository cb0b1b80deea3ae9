"""Runs any command as a watched run: `ops-console run`.

A `run` follows a `plan` and has `legs`. A leg has one `execution` or more, and each of those is a `child`
process, which gets our `signals` and `outputs`. The `listener` finds the agent `sessions` in it, or hears its
`telemetry`, and `agent` says what they amount to. `steering` decides on nudges and handoffs, and `tries` on
what follows a failure.
"""

from ops_agents.wrapper.plan import Plan
from ops_agents.wrapper.run import run_command

__all__ = ["Plan", "run_command"]
