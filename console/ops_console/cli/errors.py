"""The two ways in which a command fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from ops_console.text import strip_controls


class Failure(click.ClickException):
    """A check found something, or the request was refused."""

    exit_code = 1

    def format_message(self) -> str:
        return strip_controls(self.message)

    @classmethod
    @contextmanager
    def instead_of(cls, *errors: type[Exception]) -> Iterator[None]:
        """Raises this failure, with the same message, in place of any of the errors."""
        try:
            yield
        except errors as error:
            raise cls(str(error)) from error


class BadInput(Failure):
    """An argument, or a file that one names, cannot be used."""

    exit_code = 2
