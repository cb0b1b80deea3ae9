"""The two ways in which a command fails."""

import click

from ops_console.text import strip_controls


class Failure(click.ClickException):
    """A check found something, or the request was refused."""

    exit_code = 1

    def format_message(self) -> str:
        return strip_controls(self.message)


class BadInput(Failure):
    exit_code = 2
