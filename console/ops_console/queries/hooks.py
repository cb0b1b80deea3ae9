"""Whether the hooks that `attach` installed can fire, as far as each CLI's settings file tells."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ops_agents.clis.registry import WITH_HOOKS
from ops_agents.clis.settings import BadSettings, HookFile


class HookFault(NamedTuple):
    """Why an attached CLI's sessions are not watched."""

    cli: str
    found: str
    remedy: str


def fault_of_hooks(cli: str, path: Path, file: HookFile) -> HookFault | None:
    """None also if the CLI is not attached. Raises BadSettings or OSError."""
    programs = file.hook_programs
    if gone := [program for program in programs if not program.exists()]:
        remedy = f"run `ops-console attach {cli}` again"
        return HookFault(cli, f"its hooks run {gone[0]}, which is gone", remedy)
    if programs and file.turns_hooks_off:
        return HookFault(cli, f"{path} turns all hooks off", "turn them on")
    return None


def faults_of_hooks() -> Iterator[HookFault]:
    """In the user's own settings. A file that cannot be read may never have been attached, so is left out."""
    for name, cli in WITH_HOOKS.items():
        with suppress(BadSettings, OSError):
            path = cli.settings_file(os.environ)
            if fault := fault_of_hooks(name, path, cli.hook_file(path)):
                yield fault
