"""What can go wrong between a client and the bus."""

import asyncio

import nats.errors
from nats.aio.client import Client as Link

LINK_ERRORS = (nats.errors.Error, OSError)  # TimeoutError and TLS errors are kinds of OSError.


class BusDown(ConnectionError):
    """The bus cannot be reached, or did not take a message. The text says why, and holds no secret."""


def cause_of(error: BaseException) -> str:
    return str(error).removeprefix("nats: ").strip("'") or "no answer"


def heed_cancellation() -> None:
    """nats-py swallows a cancellation here and there, so a loop must look for itself."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


def explain(link: Link, error: Exception) -> str:
    """Why a request failed."""
    if isinstance(error, nats.errors.NoRespondersError):
        return "it has no stream yet, or is electing a leader; `ops-console up` creates the stream"
    if isinstance(error, TimeoutError) and link.last_error:  # A denied publish shows only as a timeout.
        return cause_of(link.last_error)
    return cause_of(error)


def denies(error: Exception, subject: str) -> bool:
    """Whether the server refused this very subject. nats-py passes its words on in lower case."""
    return f'permissions violation for publish to "{subject.lower()}"' in str(error)
