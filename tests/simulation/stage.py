"""A host, its bus and its service in virtual time. An actor is a generator that yields seconds to wait."""

from heapq import heappop, heappush
from itertools import count

from ops_bus.events.watch import Tick
from ops_bus.subjects import Role, Sender
from tests.support.timeline import EVENING, Timeline

HOUR, DAY = 3600, 86400
CAP = 3
# The defaults' proportions, stretched so that a night takes few ticks.
HEARTBEAT, LOST_AFTER = HOUR / 2, 3 * HOUR
TICK = HEARTBEAT / 3
CONFIG = f"""
night = {{ timezone = "Europe/Berlin" }}
findings = {{ cap = {CAP} }}
legs = {{ heartbeat = {HEARTBEAT}, lost_after = {LOST_AFTER}, handoff_within = {LOST_AFTER} }}
challenges = {{ answer_within = "6h", max_open = 100 }}
"""


class Stage:
    def __init__(self, dice):
        self.dice = dice
        self.timeline = Timeline(CONFIG, start=EVENING + dice.uniform(0, 365 * DAY))
        self.awake = 0.0  # The host's monotonic clock, which stands still while it sleeps.
        self.offset = self.timeline.now  # The server's clock is this far ahead of that.
        self.bus_is_up = self.service_is_up = True
        self.ticks = [self.timeline.now]  # The calendar time of each.
        self.useful_ticks = 0  # Less one for each step back, which robs the next of its time.
        self._agenda, self._order = [], count()

    def start(self, actor, after=0):
        heappush(self._agenda, (self.awake + after, next(self._order), actor))

    def play(self, seconds):
        end = self.awake + seconds
        while self._agenda[0][0] < end:
            self.awake, _, actor = heappop(self._agenda)
            if (pause := next(actor, None)) is not None:
                self.start(actor, pause)

    def send(self, sender, *events, source="", first=0):
        """False if the bus is down."""
        if self.bus_is_up:
            self.timeline.now = self.awake + self.offset
            self.timeline.send(sender, *events, source=source, first=first)
        return self.bus_is_up

    def service(self, after_tick):
        while True:
            yield TICK
            if self.service_is_up and self.send(Sender(Role.SERVICE, "main"), Tick()):
                self.ticks.append(max(self.timeline.now, self.timeline.world.now))
                self.useful_ticks += 1
                after_tick()

    def mishap(self):
        dice = self.dice
        match dice.choice(["sleep", "step", "outage", "crash", "restart"]):
            case "sleep":
                self.offset += dice.choice([60, HOUR, 8 * HOUR, 3 * DAY])
            case "step":
                self.offset += dice.choice([-1, 1]) * dice.choice([1, HOUR, 10 * HOUR])
                self.useful_ticks -= 1
            case "outage":
                self.bus_is_up = False
                yield dice.uniform(0, 2 * LOST_AFTER)
                self.bus_is_up = True
            case "crash":
                self.service_is_up = False
                yield dice.uniform(0, 2 * LOST_AFTER)
                self.timeline.restart()
                self.service_is_up = True
            case "restart":
                self.timeline.restart()


class Outbox:
    """Every event arrives in the end: some late, some twice, some in a batch with earlier ones."""

    def __init__(self, stage, name, role=Role.AGENT):
        self.stage, self.sender = stage, Sender(role, name)
        self.source, self.events = f"{stage.dice.getrandbits(64):x}", []
        self.under_way = 0
        self.shipped_at = 0  # In useful ticks.

    def publish(self, event):
        dice = self.stage.dice
        self.events.append(event)
        for _ in range(dice.choice([1, 1, 1, 2])):
            first = max(0, len(self.events) - dice.choice([1, 1, 3]))
            delay = dice.choice([0, 0, 0, dice.uniform(0, HOUR), dice.uniform(0, 2 * LOST_AFTER)])
            self.under_way += 1
            self.stage.start(self._ship(self.events[first:], first), delay)

    def _ship(self, events, first):
        while not self.stage.send(self.sender, *events, source=self.source, first=first):
            yield self.stage.dice.uniform(0, HOUR)
        self.under_way -= 1
        self.shipped_at = self.stage.useful_ticks
