"""Messages to agents. Each is `sent`, and then `received` or `undelivered`."""

from typing import Literal

from ops_bus.events.runs import MessageReceived
from ops_bus.ids import content_id
from ops_bus.messages import Inbox, Message, MessageKind
from ops_bus.subjects import Sender
from ops_console.kernel import Place, Refused, Row, Transitions, World, answers, on, when_due

MAX_OFFERED = 50  # Later messages are offered as these are taken, so that an inbox fits one bus message.
MAX_TEXT = 4000


class InboxMessage(Row):
    """A message, and what became of it."""

    table = "letter"
    transitions = Transitions(
        receive=({"sent", "undelivered"}, "received"),
        give_up=({"sent"}, "undelivered"),
    )

    state: Literal["sent", "received", "undelivered"]
    agent: str
    message: Message
    author: str = ""

    @property
    def is_open(self) -> bool:
        return self.state == "sent"

    @property
    def parent(self) -> str:
        return self.message.run or self.message.about

    @property
    def places(self) -> tuple[Place, ...]:
        return ((f"to {self.agent}", (self.at,)), (f"about {self.parent}", (self.at,)))


def send(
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
    letter_id = content_id("m", agent, kind, run, leg, about, text, world.now)
    return world.put(
        InboxMessage(
            id=letter_id,
            at=world.now,
            state="sent",
            agent=agent,
            author=author,
            message=Message(id=letter_id, kind=kind, text=text[:MAX_TEXT], run=run, leg=leg, about=about),
            due=world.watch + world.policy.challenges.answer_within,
        )
    )


def recall(world: World, about: str, why: str) -> None:
    """Give up on the pending messages to a run, or about a challenge or review."""
    for letter in list(world.queue(InboxMessage, f"about {about}")):
        world.move(letter, "give_up", why, due=None)


def inbox_of(world: World, agent: str) -> Inbox:
    # Orders to a run go first: a pile of challenges must not keep a stop from its leg.
    letters = sorted(world.queue(InboxMessage, f"to {agent}"), key=lambda letter: not letter.message.run)
    return Inbox(messages=tuple(letter.message for letter in letters[:MAX_OFFERED]))


@answers("inbox")
def own_inbox(world: World, sender: Sender) -> Inbox:
    return inbox_of(world, sender.name)


@on(MessageReceived)
def receive(world: World, event: MessageReceived, sender: Sender) -> None:
    letter = world.require(InboxMessage, event.message)
    if letter.agent != sender.name:
        raise Refused(f"message {letter.id} is not addressed to {sender.name}")
    if letter.may("receive"):
        world.move(letter, "receive", f"received by {sender.name}", due=None)


@when_due(InboxMessage)
def expire(world: World, letter: InboxMessage) -> None:
    world.move(letter, "give_up", f"{letter.agent} did not read it in time")
