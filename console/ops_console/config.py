"""Reading config.toml, with the checks that need the rules or the agent CLIs."""

import difflib
from pathlib import Path

from ops_bus.config.file import BadConfig, read_config
from ops_bus.config.schema import Config


def load_config(path: Path) -> Config:
    """The config at `path`, or the defaults if there is no such file. Raises BadConfig."""
    config = read_config(path)
    for kind in config.notify.wake_for:
        from ops_console.rules.book import INCIDENT_KINDS  # Slow, and most commands need no rule.

        if kind not in INCIDENT_KINDS:
            (nearest,) = difflib.get_close_matches(kind.lower(), INCIDENT_KINDS, n=1, cutoff=0)
            raise BadConfig(
                f"{path}: notify: wake_for: {kind!r} is no kind of incident; the nearest is {nearest}"
            )
    if config.review.cli:
        from ops_agents.clis.registry import REVIEWERS  # Slow too.

        if config.review.cli not in REVIEWERS:
            raise BadConfig(
                f"{path}: review: cli: {config.review.cli!r} is not one of {', '.join(REVIEWERS)}"
            )
    return config
