"""A long list is printed in pages, so that its first rows are there before its last are read."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event

import click

PAGE = 1000  # Rows. They take a few hundredths of a second, and few lists have wider cells further down.


def echo_pages(texts: Iterable[str]) -> bool:
    """Prints each text as soon as it is made. False if there was none.

    Another thread makes them, and never waits for the reader. Otherwise a pager that is left open would hold
    a read of the record open too, and SQLite's write-ahead log would grow for as long.
    """
    made: SimpleQueue[str | None] = SimpleQueue()
    is_over, has_printed = Event(), False

    def make() -> None:
        try:
            for text in texts:
                made.put(text)
                if is_over.is_set():
                    return
        finally:
            made.put(None)

    with ThreadPoolExecutor(1) as thread:
        try:
            making = thread.submit(make)
            for text in iter(made.get, None):
                click.echo(text, nl=False)
                has_printed = True
        finally:
            is_over.set()  # As after `| head`, or an interrupt.
    making.result()
    return has_printed
