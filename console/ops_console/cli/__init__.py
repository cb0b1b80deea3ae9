"""The `ops-console` command."""

import pkgutil
from typing import Any

import click

from ops_console.cli.commands import COMMANDS
from ops_console.cli.errors import explaining_errors


class _LazyGroup(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        place = COMMANDS.get(cmd_name)
        return pkgutil.resolve_name(f"{__name__}.commands.{place}") if place else None

    def invoke(self, ctx: click.Context) -> Any:
        with explaining_errors():
            return super().invoke(ctx)


@click.group(
    "ops-console",
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="""\b
Examples:
  ops-console demo                                   watch a scripted night
  ops-console run --agent backup -- ./backup.sh      put any command under watch
  ops-console                                        open the console
  eval "$(_OPS_CONSOLE_COMPLETE=bash_source ops-console)"   completion; also zsh and fish""",
)
@click.option("--read-only", is_flag=True, help="Open the console with every action disabled.")
@click.version_option(package_name="ops-console")
@click.pass_context
def main(context: click.Context, read_only: bool) -> None:
    """The night watch for unattended AI agents. Without a command, opens the console."""
    if context.invoked_subcommand is None:
        from ops_console.cli.commands.console import open_console

        open_console(read_only=read_only)
