"""The two ways in which a command fails, and which of them each known error is."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import click

from ops_bus.config.file import BadConfig
from ops_bus.events.codec import BadEvent
from ops_console.store.errors import BadRecord, NotFound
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


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Turns the errors that any command may meet into messages."""
    try:
        yield
    except (BadConfig, BadEvent) as error:
        raise BadInput(str(error)) from error
    except (BadRecord, NotFound) as error:
        raise Failure(str(error)) from error
    except sqlite3.DatabaseError as error:
        raise Failure(f"cannot read the record: {error}; see `ops-console doctor`") from error
    except UnicodeEncodeError as error:
        raise BadInput(f"{error.object[:80]!a} is not valid {error.encoding} text") from error
    except BrokenPipeError:
        raise  # As after `| head`: click ends quietly.
    except OSError as error:
        raise Failure(str(error)) from error
