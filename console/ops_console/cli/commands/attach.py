"""`ops-console attach`: hooks in."""

from pathlib import Path

import click

from ops_agents.hooks.dialects import DIALECTS
from ops_agents.hooks.settings import BadSettings, SettingsFile, default_file, hook_command
from ops_bus.home import Home
from ops_console.cli.errors import BadInput
from ops_console.cli.options import NAME, examples
from ops_console.cli.output import say, warn


@click.command(
    epilog=examples(
        "attach claude-code", "attach claude-code --settings .claude/settings.local.json --agent docs"
    )
)
@click.argument("cli", type=click.Choice(list(DIALECTS), case_sensitive=False))
@click.option(
    "--settings", type=click.Path(dir_okay=False, path_type=Path), help="Default: your own, for all projects."
)
@click.option("--agent", type=NAME, help="The agent whose runs the sessions are. Default: the CLI's name.")
def command(cli: str, settings: Path | None, agent: str | None) -> None:
    """Put Claude Code, Codex or Gemini CLI under watch.

    Adds hooks to its settings file, keeps all else in it, and backs it up first.
    """
    from ops_agents.sessions.relay import mirror_inbox
    from ops_bus.config.file import read_config

    dialect, agent, home = DIALECTS[cli], agent or cli, Home.find()
    path = settings.expanduser() if settings else default_file(dialect)
    try:
        file = SettingsFile(path)
        mirror_inbox(home, read_config(home.config), agent)  # Mail awaits the first session.
        change = file.attach(dialect, hook_command(dialect, agent, home.folder))
    except (BadSettings, OSError) as error:
        raise BadInput(str(error)) from error
    say(f"{dialect.title} is {'now' if change.changed else 'already'} attached as {agent}, in {path}.")
    if change.backup:
        say(f"The file as it was: {change.backup}")
    say(dialect.after_attaching)
    say("Sessions show in the console while the watch runs (`ops-console up`).")
    if file.turns_hooks_off:
        warn(f"{path} turns all hooks off, so nothing is watched until you turn them on.")
