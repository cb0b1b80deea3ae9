"""Every agent CLI that has a folder here."""

from importlib import import_module
from pathlib import Path

from ops_agents.clis.contract import Cli

_FOLDERS = sorted(file.parent.name for file in Path(__file__).parent.glob("*/cli.py"))

CLIS: dict[str, Cli] = {
    cli.name: cli for cli in (import_module(f"ops_agents.clis.{folder}.cli").CLI for folder in _FOLDERS)
}
WITH_HOOKS = {name: cli for name, cli in CLIS.items() if cli.dialect}
