"""Runs any command as a watched run: `ops-console run`.

A `run` has `legs`, a leg has one `execution` or more, and each of those is a `child` process, which gets
our `signals` and `outputs`. The `listener` finds the agent `sessions` in it, and `agent` says what they
amount to.
"""

from ops_agents.wrapper.run import run_command

__all__ = ["run_command"]
