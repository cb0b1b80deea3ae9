"""Starts Gemini CLI with only one server's tools."""

import json

from ops_agents.clis.confinement import SERVER, ConfinedStart, Confinement

_POLICY = f"""\
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = "*"
mcpName = "{SERVER}"
decision = "allow"
priority = 999
"""


def confined_start(wanted: Confinement) -> ConfinedStart:
    """The policy outranks the user's. A machine's own policies displace it, so the settings say the same."""
    program, *arguments = wanted.server
    server = {"command": program, "args": arguments, "trust": True, "timeout": wanted.timeout * 1000}
    settings = {
        "mcpServers": {SERVER: server},
        "tools": {"core": [], "discoveryCommand": "", "sandbox": False},
        "experimental": {"enableAgents": False},
        "skills": {"enabled": False},
        "hooksConfig": {"enabled": False},
    }
    argv = [
        *("gemini", "--output-format", "stream-json", "--approval-mode", "default"),
        *("--admin-policy", "policy.toml", "--allowed-mcp-server-names", SERVER, "--extensions", "none"),
        *(("--model", wanted.model) if wanted.model else ()),
    ]
    files = {".gemini/settings.json": json.dumps(settings), "policy.toml": _POLICY}
    return ConfinedStart(argv, {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, files)
