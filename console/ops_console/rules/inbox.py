"""Messages to agents. Each is `sent`, and then `received` or `undelivered`."""

from typing import Literal

from ops_bus.events.runs import MessageReceived, MessageReturned
from ops_bus.ids import content_id
from ops_bus.messages import Inbox, Message, MessageKind
from ops_console.kernel import Queues, Refused, Row, Sender, Transitions, World, answers, on, when_due

MAX_OFFERED = 50  # Later messages are offered as these are taken, so that an inbox fits one bus message.
MAX_TEXT = 4000


class InboxMessage(Row):
    """A message to an agent, and whether it has arrived."""

    table = "letter"
    open_states = ("sent",)
    transitions = Transitions(
        receive=({"sent", "undelivered"}, "received"),
        give_up=({"sent"}, "undelivered"),
    )

    state: Literal["sent", "received", "undelivered"]
    agent: str
    message: Message
    author: str = ""

    @property
    def parent(self) -> str:
        return self.message.run or self.message.about

    @property
    def queues(self) -> Queues:
        return ((f"to {self.agent}", (self.at,)), (f"about {self.parent}", (self.at,)))


def send_message(
    world: World,
    agent: str,
    kind: MessageKind,
    text: str,
    *,
    run: str = "",
    leg: int = 0,
    about: str = "",
    author: str = "",
) -> InboxMessage:
    message_id = content_id("m", agent, kind, run, leg, about, text, world.now)
    message = Message(id=message_id, kind=kind, text=text[:MAX_TEXT], run=run, leg=leg, about=about)
    due = world.watch + world.policy.challenges.answer_within
    return world.create(
        InboxMessage, id=message_id, state="sent", agent=agent, author=author, message=message, due=due
    )


def cancel_messages(world: World, about: str, why: str) -> None:
    """Give up on the pending messages to a run, or about a challenge or review."""
    for mail in list(world.queue(InboxMessage, f"about {about}")):
        world.move(mail, "give_up", why, due=None)


def is_pending(world: World, about: str) -> bool:
    """Whether a message about this challenge or review has yet to be read."""
    return world.queue_length(InboxMessage, f"about {about}") > 0


def inbox_of(world: World, agent: str) -> Inbox:
    # Orders to a run go first: a pile of challenges must not keep a stop from its leg.
    pending = sorted(world.queue(InboxMessage, f"to {agent}"), key=lambda mail: not mail.message.run)
    return Inbox(messages=tuple(mail.message for mail in pending[:MAX_OFFERED]))


@answers("inbox")
def own_inbox(world: World, sender: Sender) -> Inbox:
    return inbox_of(world, sender.name)


@on(MessageReceived)
def receive(world: World, event: MessageReceived, sender: Sender) -> None:
    if (mail := _own_message(world, event.message, sender)).may("receive"):
        world.move(mail, "receive", f"received by {sender.name}", due=None)


@on(MessageReturned)
def take_back(world: World, event: MessageReturned, sender: Sender) -> None:
    if (mail := _own_message(world, event.message, sender)).may("give_up"):
        world.move(mail, "give_up", event.reason[:MAX_TEXT], due=None)


def _own_message(world: World, message: str, sender: Sender) -> InboxMessage:
    mail = world.require(InboxMessage, message)
    if mail.agent != sender.name:
        raise Refused(f"message {mail.id} is not addressed to {sender.name}")
    return mail


@when_due(InboxMessage)
def expire(world: World, mail: InboxMessage) -> None:
    world.move(mail, "give_up", f"{mail.agent} did not read it in time")
