"""Webhooks, the dead-man ping, and the HTTP request that they share with GitHub."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

import httpx
import msgspec

from ops_bus.formatting import format_duration
from ops_console.destinations.contract import DeliveryReceipt, FiledFinding, Undelivered

logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs addresses, which here are secrets.


def open_client(headers: Mapping[str, str] | None = None) -> httpx.AsyncClient:
    return httpx.AsyncClient(headers={"User-Agent": "ops-console", **(headers or {})}, timeout=None)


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
    async with open_client(headers) as client:
        _check(await request(client, "POST", url, timeout, content=msgspec.json.encode(finding)))
    return DeliveryReceipt()


async def ping(url: str, timeout: float) -> None:
    async with open_client() as client:
        _check(await request(client, "GET", url, timeout, follow_redirects=True))


def _check(response: httpx.Response) -> None:
    if not response.is_success:
        cause = f"HTTP {response.status_code} {response.reason_phrase}"
        raise Undelivered(cause, seconds_in(response, "retry-after"))
