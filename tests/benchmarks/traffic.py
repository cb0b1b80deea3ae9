"""Events of a fleet, 80% heartbeats, 18% turns and 2% findings, and how fast a service drains them."""

import asyncio
import secrets
import time
from collections import Counter, defaultdict
from itertools import count
from random import Random
from typing import NamedTuple

import psutil
from msgspec.structs import replace

from ops_agents.intake.prices import Prices
from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, TurnTaken
from ops_bus.events.turns import Tokens, Usage
from ops_bus.outbox import frame, shipments
from ops_bus.subjects import STREAM, Role, Sender
from ops_console.kernel.bookkeeping import Rejection
from ops_console.store.record import Record
from tests.support.bus import linked
from tests.support.faults import service_pid
from tests.support.processes import frozen
from tests.support.replies import prose
from tests.support.turns import measure_call, measure_turn

AGENTS = 50


class Traffic:
    """Legs beat in rotation. A turn has text, a tool call with its result, and priced usage."""

    def __init__(self, legs):
        self._name, self._dice, self._numbers = secrets.token_hex(4), Random(0), count()
        subjects = [Sender(Role.AGENT, f"agent-{number}").log_subject for number in range(AGENTS)]
        self._legs = [(subjects[number % AGENTS], secrets.token_hex(6)) for number in range(legs)]
        self._turns = [_turn(number) for number in range(500)]
        self._beats, self._places = count(), Counter()

    def starts(self):
        return [(subject, LegStarted(run=run, budget=3600, via="python")) for subject, run in self._legs]

    def ends(self):
        return [(subject, LegEnded(run=run, outcome="done")) for subject, run in self._legs]

    def mix(self, events):
        return [self._next() for _ in range(events)]

    def singly(self, events):
        """One event a message. As from the client, all but heartbeats carry their place in an outbox."""
        return [
            (subject, codec.encode_batch([codec.encode(event)]))
            if isinstance(event, Heartbeat)
            else self.batched([(subject, event)])[0]
            for subject, event in events
        ]

    def batched(self, events):
        """Each agent's events, cut into messages as the client cuts its outbox."""
        outboxes = defaultdict(list)
        for subject, event in events:
            outboxes[subject].append(frame(self._places[subject], codec.encode(event)))
            self._places[subject] += 1
        return [
            (subject, codec.encode_batch(shipment.bodies, shipment.source, shipment.first))
            for subject, frames in outboxes.items()
            for shipment in shipments(self._name, b"".join(frames))
        ]

    def heartbeat(self):
        number = next(self._beats)
        subject, run = self._legs[number % len(self._legs)]
        return subject, Heartbeat(run=run, elapsed=number / 1000, budget=3600)

    def turn(self):
        (subject, run), turn = self._dice.choice(self._legs), self._dice.choice(self._turns)
        usage = replace(turn.usage, message=f"msg_{secrets.token_hex(12)}")
        return subject, TurnTaken(run=run, turn=replace(turn, usage=usage))

    def _next(self):
        number = next(self._numbers)
        if number % 5:
            return self.heartbeat()
        if number % 50:
            return self.turn()
        subject, run = self._dice.choice(self._legs)
        key = f"{self._name}-{number // 100}"  # Every other one is a second sighting.
        return subject, FindingRaised(title=f"Page {key} is slow", key=key, evidence="It took 9 s.", run=run)


def _turn(number):
    call = measure_call("read", {"path": f"src/{number}.py"}, prose(300, seed=number))
    usage = Prices({}).priced(Usage(model="claude-sonnet-4-5", tokens=Tokens(input=2000, output=200)))
    return measure_turn("tools", text=prose(200, seed=-number), calls=[call], usage=usage)


class Drain(NamedTuple):
    rate: float  # Events a second.
    cost: float  # Seconds of the service's processor time for each.


def drain(watch, messages):
    """Fill the stream while the service is paused, and time it until it has committed the last message."""
    service = psutil.Process(service_pid(watch))
    with Record.at(watch.home.database) as record:
        with frozen(service.pid):
            last = asyncio.run(fill(watch.home, messages))
            position, used = record.clock().position, processor_seconds(service)
            began = time.perf_counter()
        while record.stream_mark().sequence < last:
            assert service.is_running() and time.perf_counter() - began < 300
            time.sleep(0.01)
        seconds, events = time.perf_counter() - began, record.clock().position - position
        assert not record.count_by_state(Rejection)
    return Drain(events / seconds, (processor_seconds(service) - used) / events)


async def fill(home, messages):
    """Returns the stream's last sequence number."""
    async with linked(home) as link:
        unacknowledged = 0
        for subject, payload in messages[:-1]:
            unacknowledged += len(payload)
            if unacknowledged > 2**18:
                unacknowledged = 0
                await link.request(subject, payload, 30)
            else:
                await link.publish(subject, payload)
        return (await link.jetstream().publish(*messages[-1], timeout=30, stream=STREAM)).seq


def processor_seconds(process):
    return sum(process.cpu_times()[:2])
