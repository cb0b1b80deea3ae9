"""Cuts a text to a limit, so that no part of a secret is left at the cut."""

import string

from ops_bus.credentials import known_secrets
from ops_bus.masking import mask, plain

_CONTEXT = 300  # Masking looks this far past a cut, or a secret cut in two would not be recognised.
_OUTPUT_CONTEXT = 2**15  # And this far in a command's output, which may hold a whole file of keys.
_IN_SECRETS = string.ascii_letters + string.digits + "+/=._~-"


def excerpt(text: str, limit: int) -> str:
    """At most `limit` characters, masked: of a longer text, its start and its end."""
    half = (limit - 1) // 2
    if len(text) > limit + 2 * _CONTEXT and len(text := _plain_ends(text, limit)) > limit + 2 * _CONTEXT:
        return f"{_beginning(text, half)}…{_ending(text, half, _CONTEXT)}"
    text = mask(text)
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


def ending(text: str, limit: int) -> str:
    """The last `limit` characters at most, masked. The text may itself be a piece of a longer output."""
    return _ending(known_secrets().removed_at_ends(_plain_ends(text, limit)), limit, _OUTPUT_CONTEXT)


def _plain_ends(text: str, limit: int) -> str:
    """Colour codes and credentials are long, so they go from far more text than is kept."""
    reach = 32 * limit + 2**16
    return plain(text if len(text) <= 2 * reach else text[:reach] + text[-reach:])


def _ending(text: str, limit: int, context: int) -> str:
    part = text[-limit - context :]
    masked = mask(part)
    if len(masked) < len(part) < len(text):  # Masking has drawn the cut, and what it halved, into view.
        masked = masked.lstrip(_IN_SECRETS)
    return masked[-limit:]


def _beginning(text: str, limit: int) -> str:
    part = text[: limit + _CONTEXT]
    masked = mask(part)
    return (masked.rstrip(_IN_SECRETS) if len(masked) < len(part) else masked)[:limit]
