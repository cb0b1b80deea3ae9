"""The list of commands, and what running one imports."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import click

from ops_console.cli import commands, main


def test_every_command_that_is_defined_is_listed_under_its_name():
    modules = [
        import_module(f"{commands.__name__}.{each.name}") for each in pkgutil.iter_modules(commands.__path__)
    ]
    defined = {
        each for module in modules for each in vars(module).values() if isinstance(each, click.Command)
    }
    nested = {each for group in defined for each in getattr(group, "commands", {}).values()}
    listed = {name: main.get_command(None, name) for name in main.list_commands(None)}
    assert {command.name: command for command in defined - nested} == listed


def test_the_wrapper_imports_no_other_command_and_no_rule():
    script = "import sys, ops_console.cli as cli; cli.main.get_command(None, 'run'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    watched = (f"{commands.__name__}.", "ops_console.rules", "rich")
    assert [name for name in loaded if name.startswith(watched)] == [f"{commands.__name__}.run"]
