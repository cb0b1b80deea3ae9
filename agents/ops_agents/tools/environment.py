"""Recovers the watch's environment variables, which an MCP client may withhold from its servers."""

import os
from collections.abc import Mapping
from contextlib import suppress

import psutil

from ops_agents.legs import joining
from ops_bus import credentials
from ops_bus.home import HOME_VARIABLE

_OF_THE_WATCH = (HOME_VARIABLE, "XDG_DATA_HOME", "XDG_CONFIG_HOME", "NATS_")  # Names, or how they begin.


def recover_environment() -> None:
    """Take the variables that name the watch and the run from the nearest ancestor that has more of them."""
    for ancestor in psutil.Process().parents():
        with suppress(psutil.Error):
            theirs = ancestor.environ()
            if any(name.startswith(("OPS_", *_OF_THE_WATCH)) for name in theirs.keys() - os.environ.keys()):
                os.environ.update(_withheld(theirs, os.environ))
                return


def _withheld(theirs: Mapping[str, str], ours: Mapping[str, str]) -> dict[str, str]:
    """A server that was told of another watch takes nothing, and one told of another run only the watch."""

    def agree_on(*names: str) -> bool:
        return all(theirs.get(name) == value for name, value in ours.items() if name.startswith(names))

    if not agree_on(*_OF_THE_WATCH):
        return {}
    wanted = (*_OF_THE_WATCH, "OPS_") if agree_on(joining.AGENT, joining.RUN_ID) else _OF_THE_WATCH
    found = {name: value for name, value in theirs.items() if name.startswith(wanted)}
    if values := credentials.credentials_in(theirs):  # To keep them out of what the model says.
        found |= {**values, credentials.VARIABLE: theirs[credentials.VARIABLE]}
    return {name: value for name, value in found.items() if name not in ours}
