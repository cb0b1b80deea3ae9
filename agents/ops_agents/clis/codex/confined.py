"""Starts Codex with only one server's tools."""

import json
import tomllib
from pathlib import Path
from typing import Any

from ops_agents.clis.confinement import SERVER, ConfinedStart, Confinement

# Of the user's settings, those that say which model to ask, and how to sign in.
_KEPT = (
    *("model", "model_provider", "model_providers", "model_reasoning_effort", "model_context_window"),
    *("openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store", "forced_login_method"),
)
_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "shell_snapshot", "view_image", "image_generation", "multi_agent"),
    *("apps", "plugins", "tool_suggest", "browser_use", "computer_use", "hooks", "goals", "sleep_tool"),
)
# Most models call tools from JavaScript, and this keeps Codex's own out of it.
_SCRIPTS = {"excluded_tool_namespaces": ["functions"]}


def confined_start(wanted: Confinement, users_config: Path) -> ConfinedStart:
    """The user's file is not loaded, since no option removes the MCP servers that it names."""
    settings, variables = _way_to_the_model(users_config)
    program, *arguments = wanted.server
    server = {"command": program, "args": arguments, "required": True, "tool_timeout_sec": wanted.timeout}
    settings |= {
        "mcp_servers": {
            SERVER: server | {"default_tools_approval_mode": "approve", "omit_tools_from": ["deferred"]}
        },
        "features": dict.fromkeys(_FEATURES_OFF, False) | {"code_mode": _SCRIPTS},
        "agents": {"enabled": False},
        "web_search": "disabled",
        "approval_policy": "never",
    }
    argv = [
        *("codex", "exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"),
        *("--sandbox", "read-only"),  # The other models keep `apply_patch`.
        *(word for name, value in settings.items() for word in ("-c", f"{name}={_toml(value)}")),
        *(("--model", wanted.model) if wanted.model else ()),
    ]
    return ConfinedStart(argv, variables)


def _way_to_the_model(users_config: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings to keep. Their secrets move to variables, since anyone can read a command line."""
    try:
        theirs = tomllib.loads(users_config.read_text())
    except FileNotFoundError:
        theirs = {}
    except (OSError, ValueError) as error:
        raise ValueError(f"{users_config} cannot be read: {error}") from None
    kept = {name: theirs[name] for name in _KEPT if name in theirs}
    variables: dict[str, str] = {}

    def hidden(secret: str) -> str:
        variables[name := f"CODEX_PROVIDER_SECRET_{len(variables)}"] = secret
        return name

    for provider in kept.get("model_providers", {}).values():
        if token := provider.pop("experimental_bearer_token", ""):
            provider.setdefault("env_key", hidden(token))
        for header, value in provider.pop("http_headers", {}).items():
            provider.setdefault("env_http_headers", {}).setdefault(header, hidden(value))
    return kept, variables


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
