"""The two ways in which a command fails."""

import click

from ops_console.text import harmless


class Failure(click.ClickException):
    """A check found something, or the request was refused."""

    exit_code = 1

    def format_message(self) -> str:
        return harmless(self.message)


class BadInput(Failure):
    exit_code = 2
