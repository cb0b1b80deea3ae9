"""Recorded traffic. What differs from turn to turn in life does so here, to flatter no compression."""

import random
from itertools import count
from string import ascii_letters, ascii_lowercase, digits

from msgspec.msgpack import encode

from ops_agents.intake.measures import measured_call, measures_of
from ops_agents.intake.prices import Prices
from ops_agents.replies.reply import Call
from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, TurnTaken
from ops_bus.events.turns import Tokens, Turn, Usage
from ops_bus.ids import content_id
from ops_bus.subjects import Role, Sender
from tests.support.timeline import Timeline

AGENTS = 10
BEATS_PER_RUN = 40
CONFIG = '[night]\ntimezone = "UTC"\n'
WORDS = 5000


class Nights:
    """Ten agents that never rest. A run beats every 15 s for ten minutes, and takes a turn every 30 s.

    Each turn has its own text, tool call and result, message id, time and priced usage. One run in 50 dies,
    and one loops.
    """

    def __init__(self, home):
        self.timeline = Timeline(CONFIG, path=home.database)
        self._chance, self._prices = random.Random(0), Prices({})
        self._words = _vocabulary(self._chance)
        self._loop = self._content()
        self._beats = count()
        self._runs = {}

    def record(self, events):
        while self.timeline.world.position < events:
            batch, beat = divmod(next(self._beats), BEATS_PER_RUN)
            for agent in range(AGENTS):
                self.timeline.now += self._chance.uniform(0, 0.02)
                self._act(Sender(Role.AGENT, f"agent-{agent}"), batch * AGENTS + agent, beat)
            self.timeline.wait(15)
            if beat == BEATS_PER_RUN - 1:
                self.timeline.commit()
                self._runs.clear()
        self.timeline.commit()

    def _act(self, sender, number, beat):
        dies, loops = number % 50 == 7, number % 50 == 8
        if dies and beat > 10:
            return
        run, source, place = self._runs.get(number) or (content_id("r", number), self._outbox(), 0)
        events = [LegStarted(run=run)] if beat == 0 else []
        if beat % 2:
            events.append(TurnTaken(run=run, turn=self._turn(*(self._loop if loops else self._content()))))
        if beat == BEATS_PER_RUN - 1:
            if number % 5 == 0:
                events.append(FindingRaised(title="Slow page", key=f"page-{number % 20}", run=run))
            events.append(LegEnded(run=run, outcome="done"))
        self._send(sender, [Heartbeat(run=run, elapsed=beat * 15 + self._chance.random())])
        if events:
            self._send(sender, events, source, place)
        self._runs[number] = run, source, place + len(events)

    def _send(self, sender, events, source="", place=0):
        """Past the masking, which is slow and would find nothing."""
        self.timeline.deliver(
            sender.log_subject, codec.encode_batch(list(map(encode, events)), source, place)
        )

    def _outbox(self):
        return self._chance.randbytes(8).hex()

    def _content(self):
        path = "/".join(self._chance.choices(self._words, k=4))
        return self._prose(3), Call("read", {"path": f"{path}.py"}, self._prose(4))

    def _prose(self, sentences):
        chance = self._chance
        return " ".join(
            " ".join(chance.choices(self._words, k=chance.randint(6, 16))) + "." for _ in range(sentences)
        )

    def _turn(self, text, call):
        chance, at = self._chance, self.timeline.now - self._chance.uniform(0, 0.01)
        usage = Usage(
            tokens=Tokens(input=chance.randint(300, 1500), output=chance.randint(40, 200)),
            model="claude-sonnet-4-5",
            message="msg_01" + "".join(chance.choices(ascii_letters + digits, k=22)),
        )
        return Turn(
            kind="tools",
            text=text,
            tools=(measured_call(call, at - chance.random(), keep_text=True),),
            usage=self._prices.priced(usage),
            measures=measures_of(text, "", at, keep_text=True),
        )


def _vocabulary(chance):
    """Made-up words, each as often as Zipf's law has it."""
    words = ("".join(chance.choices(ascii_lowercase, k=chance.randint(2, 8))) for _ in range(WORDS))
    return [word for rank, word in enumerate(words, 1) for _ in range(WORDS // rank)]
