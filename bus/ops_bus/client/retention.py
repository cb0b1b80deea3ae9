"""Keeps the stream's retention at work after the server's clock was ahead.

The server drops messages by age from the front only, so those that bear a future date shield all the rest.
"""

from datetime import timedelta

from nats.js.api import RawStreamMsg

from ops_bus.client import streams
from ops_bus.client.link import Link
from ops_bus.subjects import LOG, STREAM


async def drop_overdue(link: Link) -> None:
    """Drop misdated messages once the one that came after them is past the retention. Raises LINK_ERRORS.

    Only the leading service may call it, since it changes a limit of the stream for a moment.
    """
    found = await streams.describe(link, STREAM)
    settings, state = found["config"], found["state"]
    if not (state["messages"] and settings["max_age"]):
        return
    latest = (await _message(link, state["last_seq"])).time
    assert latest is not None

    async def age(sequence: int) -> timedelta:
        return latest - ((await _message(link, sequence)).time or latest)

    misdated, sound = state["first_seq"], state["last_seq"]
    if await age(misdated) >= timedelta(0):
        return
    while sound - misdated > 1:
        middle = (misdated + sound) // 2
        misdated, sound = (middle, sound) if await age(middle) < timedelta(0) else (misdated, middle)
    if (await age(sound)).total_seconds() * streams.SECOND > settings["max_age"]:
        try:  # Not a purge, which the stream of a shared bus refuses.
            await streams.update(link, settings | {"max_msgs": state["last_seq"] - misdated})
        finally:
            await streams.update(link, settings)


async def _message(link: Link, sequence: int) -> RawStreamMsg:
    return await link.jsm().get_msg(STREAM, sequence, LOG, next=True)
