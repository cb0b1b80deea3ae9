"""`ops-console detach`: hooks out."""

import os
from pathlib import Path

import click

from ops_agents.clis.registry import WITH_HOOKS
from ops_agents.clis.settings import BadSettings
from ops_console.cli.errors import BadInput
from ops_console.cli.options import examples
from ops_console.cli.output import say


@click.command(epilog=examples("detach", "detach codex", "detach --settings .claude/settings.local.json"))
@click.argument("cli", type=click.Choice(list(WITH_HOOKS), case_sensitive=False), required=False)
@click.option(
    "--settings", type=click.Path(dir_okay=False, path_type=Path), help="The file that was attached."
)
def command(cli: str | None, settings: Path | None) -> None:
    """Remove the hooks that `attach` added, and no others.

    With no argument, from your own settings of every CLI.
    """
    programs = [WITH_HOOKS[cli]] if cli else WITH_HOOKS.values()
    paths = {each: settings.expanduser() if settings else each.settings_file(os.environ) for each in programs}
    problems = []
    for path in dict.fromkeys(paths.values()):
        try:
            removed = any(each.hook_file(path).detach().changed for each in programs if paths[each] == path)
        except (BadSettings, OSError) as error:
            problems.append(str(error))
        else:
            say(f"Removed the hooks from {path}." if removed else f"Nothing is attached in {path}.")
    if problems:
        raise BadInput("\n".join(problems))
