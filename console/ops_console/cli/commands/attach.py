"""`attach` and `detach`, which add and remove an agent CLI's hooks."""

import os
from pathlib import Path

import click

from ops_agents.clis.registry import WITH_HOOKS
from ops_agents.clis.settings import BadSettings, hook_command
from ops_bus.home import Home
from ops_console.cli.errors import BadInput
from ops_console.cli.options import NAME, command, one_of
from ops_console.cli.output import say, warn
from ops_console.config import load_config

_SETTINGS = click.Path(dir_okay=False, path_type=Path)


@command(
    "attach",
    "attach claude-code",
    "attach claude-code --settings .claude/settings.local.json --agent docs",
    json=False,
)
@click.argument("cli", type=one_of(WITH_HOOKS))
@click.option(
    "--settings", type=_SETTINGS, help="The settings file to edit. Default: your own, for all projects."
)
@click.option("--agent", type=NAME, help="The agent name for its sessions. Default: the CLI's name.")
def attach(cli: str, settings: Path | None, agent: str | None) -> None:
    """Watch Claude Code, Codex, Gemini CLI or OpenCode.

    Backs up the CLI's settings file and adds hooks to it. `CLAUDE_CONFIG_DIR`, `CODEX_HOME`,
    `GEMINI_CLI_HOME` and `XDG_CONFIG_HOME` are respected. Attach again after you move the home or this
    installation.
    """
    from ops_agents.sessions.hook_files import mirror_inbox

    program, agent, home = WITH_HOOKS[cli], agent or cli, Home.find()
    path = settings.expanduser() if settings else program.settings_file(os.environ)
    with BadInput.instead_of(BadSettings, OSError):
        file = program.hook_file(path)
        mirror_inbox(home, load_config(home.config), agent)  # Mail awaits the first session.
        change = file.attach(hook_command(cli, agent, home.folder))
    say(f"{program.title} is {'now' if change.changed else 'already'} attached as {agent}, in {path}.")
    if change.backup:
        say(f"The file as it was: {change.backup}")
    say(program.after_attaching)
    say("Sessions show in the console while the watch runs (`ops-console up`).")
    if file.turns_hooks_off:
        warn(f"{path} turns all hooks off, so nothing is watched until you turn them on.")


@command("detach", "detach", "detach codex", "detach --settings .claude/settings.local.json", json=False)
@click.argument("cli", type=one_of(WITH_HOOKS), required=False)
@click.option("--settings", type=_SETTINGS, help="The file that was attached.")
def detach(cli: str | None, settings: Path | None) -> None:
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
