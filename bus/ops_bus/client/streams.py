"""JetStream's requests about streams, in plain JSON.

An update replaces a stream's whole config, and nats-py's classes drop the settings that they do not know.
"""

import json
from typing import Any

from nats.js.errors import APIError

from ops_bus.client.link import Link

Settings = dict[str, Any]

ANSWER_WITHIN = 5.0
SECOND = 10**9  # JetStream counts in nanoseconds.


async def describe(link: Link, stream: str) -> dict[str, Any]:
    """Its `config`, `state` and `cluster`. Raises NotFoundError, or another of LINK_ERRORS."""
    return await _request(link, f"INFO.{stream}", {})


async def create(link: Link, settings: Settings) -> None:
    await _request(link, f"CREATE.{settings['name']}", settings)


async def update(link: Link, settings: Settings) -> None:
    await _request(link, f"UPDATE.{settings['name']}", settings)


async def _request(link: Link, topic: str, body: Settings) -> dict[str, Any]:
    answer = await link.request(f"$JS.API.STREAM.{topic}", json.dumps(body).encode(), ANSWER_WITHIN)
    fields: dict[str, Any] = json.loads(answer.data)
    if "error" in fields:
        APIError.from_error(fields["error"])  # It raises.
    return fields
