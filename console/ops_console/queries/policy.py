"""Compares the config file with the policy that is in force."""

from collections.abc import Iterator
from typing import Any

from ops_bus.config.file import with_local_timezone
from ops_bus.config.schema import Config, policy_of
from ops_bus.events.watch import PolicyApplied
from ops_console.kernel.bookkeeping import Policy
from ops_console.store.record import Record


def policy_event(config: Config) -> PolicyApplied:
    return PolicyApplied(policy=policy_of(with_local_timezone(config)))


def edits_not_in_force(config: Config, record: Record) -> list[str]:
    """Lines such as `findings.cap: 3 -> 5`. None before any policy has been applied."""
    if record.get(Policy, "policy") is None:
        return []
    return list(_differences(policy_of(record.policy()), policy_event(config).policy, ""))


def _differences(old: Any, new: Any, key: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in sorted(old.keys() | new.keys()):
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield f"{key}: {'unset' if old is None else old} -> {'unset' if new is None else new}"
