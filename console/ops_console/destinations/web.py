"""Webhooks, the dead-man ping, and the HTTP request that they share with GitHub."""

import asyncio
import logging
from functools import cache
from typing import Any

import httpx
import msgspec

from ops_bus.formatting import format_duration
from ops_console.destinations.contract import DeliveryReceipt, FiledFinding, Undelivered

logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs addresses, which here are secrets.

_trust = cache(httpx.create_ssl_context)  # Reading the certificates holds up the event loop, so do it once.


def open_client(headers: dict[str, str]) -> httpx.AsyncClient:
    return httpx.AsyncClient(headers={"User-Agent": "ops-console", **headers}, timeout=None, verify=_trust())


async def request(
    client: httpx.AsyncClient, method: str, url: str, timeout: float, **options: Any
) -> httpx.Response:
    """`timeout` bounds the whole exchange. Raises Undelivered if no answer comes."""
    try:
        async with asyncio.timeout(timeout):
            return await client.request(method, url, **options)
    except TimeoutError:
        raise Undelivered(f"no answer in {format_duration(timeout)}") from None
    except (httpx.InvalidURL, httpx.LocalProtocolError):  # Their messages quote the secret.
        raise Undelivered("the address or the token holds a character that it may not") from None
    except httpx.HTTPError as error:
        raise Undelivered(f"no answer: {str(error) or type(error).__name__}") from None


def seconds_in(response: httpx.Response, header: str) -> float:
    value = response.headers.get(header, "")
    return float(value) if value.isdecimal() else 0


async def post_finding(url: str, finding: FiledFinding, timeout: float) -> DeliveryReceipt:
    headers = {"Content-Type": "application/json", "Idempotency-Key": finding.delivery_key}
    await _send("POST", url, timeout, headers=headers, content=msgspec.json.encode(finding))
    return DeliveryReceipt()


async def ping(url: str, timeout: float) -> None:
    await _send("GET", url, timeout, follow_redirects=True)


async def _send(method: str, url: str, timeout: float, **options: Any) -> None:
    async with open_client({}) as client:
        response = await request(client, method, url, timeout, **options)
    if not response.is_success:
        cause = f"HTTP {response.status_code} {response.reason_phrase}"
        raise Undelivered(cause, seconds_in(response, "retry-after"))
