"""`ops-console detach`: hooks out."""

from pathlib import Path

import click

from ops_agents.hooks.dialects import DIALECTS
from ops_agents.hooks.settings import BadSettings, SettingsFile, default_file, may_be_attached
from ops_console.cli.errors import BadInput
from ops_console.cli.options import examples
from ops_console.cli.output import say


@click.command(epilog=examples("detach", "detach codex", "detach --settings .claude/settings.local.json"))
@click.argument("cli", type=click.Choice(list(DIALECTS), case_sensitive=False), required=False)
@click.option(
    "--settings", type=click.Path(dir_okay=False, path_type=Path), help="The file that was attached."
)
def command(cli: str | None, settings: Path | None) -> None:
    """Remove the hooks that `attach` added, and no others.

    With no argument, from your own settings of all three CLIs.
    """
    dialects = [DIALECTS[cli]] if cli else DIALECTS.values()
    problems = []
    for path in [settings.expanduser()] if settings else map(default_file, dialects):
        try:
            removed = may_be_attached(path) and SettingsFile(path).detach().changed
        except (BadSettings, OSError) as error:
            problems.append(str(error))
        else:
            say(f"Removed the hooks from {path}." if removed else f"Nothing is attached in {path}.")
    if problems:
        raise BadInput("\n".join(problems))
