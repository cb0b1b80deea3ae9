"""Answers to clients' questions, each sent only to the asker's own inbox."""

import msgspec
from nats.aio.msg import Msg

from ops_bus.mail import Answer, Question
from ops_bus.subjects import Sender
from ops_console.kernel import Refused, World


async def answer(world: World, message: Msg) -> None:
    try:
        sender = Sender.of(message.subject)
    except ValueError:
        return
    # The server checks no permission on a reply subject, so it could name the log itself.
    if message.reply.startswith(f"{sender.reply_prefix}."):
        await message.respond(msgspec.msgpack.encode(_answer_to(world, sender, message.data)))


def _answer_to(world: World, sender: Sender, payload: bytes) -> Answer:
    try:
        question = msgspec.msgpack.decode(payload, type=Question)
        for rule in world.book.rules_for("question", question.topic):
            return Answer(value=rule(world, sender, **question.args))
        return Answer(error=f"this service has no answer to {question.topic[:80]!r}")
    except (Refused, TypeError, ValueError, RecursionError) as error:
        return Answer(error=str(error))
