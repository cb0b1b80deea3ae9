"""Has one process of OpenCode load our plugin, with no change to the user's files."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

_LOADER = Path(__file__).absolute().with_name("lent.js").as_uri()
_SETTINGS = "OPENCODE_CONFIG_CONTENT"
# Once it has a plugin, OpenCode waits for its own npm install. Offline, retries would take 70 s.
_FOR_ITS_START = {"npm_config_fetch_retries": "0"}


def plugin_variables(words: Sequence[str], environment: Mapping[str, str]) -> dict[str, str]:
    """None at all if the user's own settings in that variable cannot be added to."""
    try:
        settings = json.loads(environment.get(_SETTINGS) or "{}")
        settings["plugin"] = [*settings.get("plugin", []), _LOADER]
    except (ValueError, TypeError, AttributeError):
        return {}
    passing = {name: value for name, value in _FOR_ITS_START.items() if name not in environment}
    hook = {"command": words, "passing": list(passing)}
    return passing | {_SETTINGS: json.dumps(settings), "OPS_LENT_HOOK": json.dumps(hook)}
