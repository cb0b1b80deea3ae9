"""What comes back from the service: answers to questions, and agents' inboxes."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec
from nats.aio.msg import Msg

from ops_bus.client.link import LINK_ERRORS, Link
from ops_bus.messages import Answer, Inbox, Message, Question
from ops_bus.subjects import Role, Sender, inbox_subject


class QuestionRefused(Exception):
    """A service answered with an error."""


async def ask(link: Link, sender: Sender, topic: str, args: dict[str, Any], timeout: float) -> Any | None:
    """A service's answer, or None if none came."""
    question = msgspec.msgpack.encode(Question(topic=topic, args=args))
    # Not `link.request`: one link speaks for many senders, and each is answered only below its own prefix.
    reply = f"{sender.reply_prefix}.{link.new_inbox().rpartition('.')[2]}"
    try:
        subscription = await link.subscribe(reply)
        try:
            await link.publish(sender.question_subject, question, reply=reply)
            message = await subscription.next_msg(timeout)
        finally:
            await subscription.unsubscribe()
        answer = msgspec.msgpack.decode(message.data, type=Answer)  # "No responders" has no data.
    except (*LINK_ERRORS, msgspec.DecodeError):
        return None
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        return None  # nats-py cancels the wait when the link closes.
    if answer.error:
        raise QuestionRefused(answer.error)
    return answer.value


class Inboxes:
    """The latest inbox of every agent that has been asked about. Any thread may read."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[Message, ...]] = {}
        self._followed: set[str] = set()

    def of(self, agent: str) -> tuple[Message, ...]:
        return self._latest.setdefault(agent, ())

    def unfollowed(self) -> set[str]:
        return set(self._latest.copy()) - self._followed

    def link_lost(self) -> None:
        self._followed.clear()

    async def follow(self, link: Link, agent: str) -> None:
        """Subscribe to the agent's inbox, and ask once for what is already pending."""
        if agent in self._followed:
            return
        self._followed.add(agent)
        was_pushed = False

        async def receive(message: Msg) -> None:
            nonlocal was_pushed
            with suppress(msgspec.DecodeError):
                self._latest[agent] = msgspec.msgpack.decode(message.data, type=Inbox).messages
                was_pushed = True

        with suppress(*LINK_ERRORS, QuestionRefused, msgspec.ValidationError):
            await link.subscribe(inbox_subject(agent), cb=receive)
            answer = await ask(link, Sender(Role.AGENT, agent), "inbox", {}, timeout=2)
            if answer is not None and not was_pushed:
                self._latest[agent] = msgspec.convert(answer, Inbox).messages
