"""The `ops-console` command."""

import sqlite3
from importlib import import_module
from typing import Any

import click

from ops_bus.config.file import BadConfig
from ops_bus.events.codec import BadEvent
from ops_console.cli.commands import COMMANDS
from ops_console.cli.errors import BadInput, Failure
from ops_console.store.errors import BadRecord, NotFound


class _LazyGroup(click.Group):
    """Imports only the command that is run, and turns the errors that any command may meet into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for names in COMMANDS.values() for name in names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in COMMANDS.items():
            if cmd_name in names:
                defined = vars(import_module(f"{__name__}.commands.{module}")).values()
                return {each.name: each for each in defined if isinstance(each, click.Command)}[cmd_name]
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with BadInput.instead_of(BadConfig, BadEvent), Failure.instead_of(BadRecord, NotFound):
                return super().invoke(ctx)
        except sqlite3.DatabaseError as error:
            raise Failure(f"cannot read the record: {error}; see `ops-console doctor`") from error
        except UnicodeEncodeError as error:
            raise BadInput(f"{error.object[:80]!a} is not valid {error.encoding} text") from error
        except BrokenPipeError:
            raise  # As after `| head`: click ends quietly.
        except OSError as error:
            raise Failure(str(error)) from error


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
@click.option("--read-only", is_flag=True, help="Open the console without starting or changing anything.")
@click.version_option(package_name="ops-console")
@click.pass_context
def main(context: click.Context, read_only: bool) -> None:
    """The night watch for unattended AI agents. Without a command, starts the watch and opens the console.

    Any unambiguous start of an id will do. Reading works with the watch off; a change is then queued until it
    starts. The exit status is 0 for success, 1 if a check found something or a request was refused, and 2 for
    bad usage or input. `OPS_CONSOLE_HOME` names the folder for the config and all data.
    """
    if context.invoked_subcommand is None:
        from ops_console.cli.commands.console import open_console

        open_console(read_only=read_only)
