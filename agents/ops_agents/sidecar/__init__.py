"""The one long-lived helper on each host. It does for agents what they are too brief, or too dead, to do."""

from ops_agents.sidecar.host import Host
from ops_agents.sidecar.running import run_sidecar

__all__ = ["Host", "run_sidecar"]
