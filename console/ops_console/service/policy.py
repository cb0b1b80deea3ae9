"""Puts an edited config file in force at a start, without keeping the watch waiting for a replay."""

import asyncio
import sys

from ops_agents import process
from ops_agents.legs.joining import detached
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_console.health import Health
from ops_console.kernel.bookkeeping import Policy
from ops_console.queries.watch import policy_edits
from ops_console.rules.labels import Label
from ops_console.store.record import Record

_MAX_OUTPUT_BYTES = 2**30


def has_edits(config: Config, record: Record) -> bool:
    return record.get(Policy, "policy") is None or bool(policy_edits(config, record))


def needs_replay(record: Record) -> bool:
    """Without incidents labelled real, a replay could object to nothing."""
    return any(record.rows(Label, parent="real", limit=1))


async def apply_after_replay(home: Home, health: Health, *, after_catching_up: bool) -> None:
    """Runs `config apply` beside the watch, which meanwhile goes by the policy in force."""
    health.announce(is_checking_policy=True)
    while after_catching_up and not health.has_watched:
        await asyncio.sleep(0.05)
    command = (sys.executable, "-P", "-m", "ops_console", "config", "apply")
    result = await process.run(command, env=detached() | home.environment(), limit=_MAX_OUTPUT_BYTES)
    if result.error:
        cause = result.last_words.rpartition("\n")[2].removeprefix("Error: ").removeprefix("not applied: ")
        health.report(
            "policy", f"{home.config} is not in force, and `ops-console config apply` says: {cause}"
        )
    health.announce(is_checking_policy=False)
