"""The command line of the hook, which `attach` puts in a CLI's settings."""

import sys
from pathlib import Path

_ENTRY = Path(__file__).absolute().with_name("entry.py")


def hook_command(cli: str, agent: str, home: Path) -> list[str]:
    return [sys.executable, "-I", "-S", str(_ENTRY), cli, agent, str(home)]
