"""`Timeline`: the real rules and a real record in virtual time, with short ways to act on it and read it."""

from datetime import UTC, datetime

from ops_bus.config.file import parse_config
from ops_bus.config.schema import policy_of
from ops_bus.events import codec
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, TurnTaken
from ops_bus.events.turns import Turn
from ops_bus.events.watch import PolicyApplied, Tick
from ops_bus.subjects import Role, Sender
from ops_bus.times import Duration
from ops_console.kernel import World
from ops_console.kernel.bookkeeping import Rejection, Tally
from ops_console.kernel.fold import fold_message
from ops_console.queries.watch import clock_reading
from ops_console.rules.book import BOOK
from ops_console.rules.clock import ClockDoubt
from ops_console.rules.incidents import Incident
from ops_console.rules.notify.rows import Parcel
from ops_console.rules.watch.nights import tonight
from ops_console.store.record import Record
from ops_console.store.writer import create_or_migrate

EVENING = datetime(2026, 12, 24, 20, tzinfo=UTC).timestamp()
SERVICE = Sender(Role.SERVICE, "main")
OPERATOR = Sender(Role.OPERATOR, "operator")


class Timeline:
    """`config` is TOML. With a `path` (such as `home.database`), commands and the UI can read the result.

    For days of virtual time, lengthen `legs.heartbeat`: a tick is folded for each third of it.
    """

    def __init__(self, config="", *, start=EVENING, path=None):
        if path:
            create_or_migrate(path)
        self.record = Record.scratch(path or ":memory:")
        self.world = World(BOOK, self.record, self.record.clock())
        self.now = start
        self._entries = []
        self.configure(config)
        self.send(SERVICE, Tick())

    def configure(self, config):
        self.operator(PolicyApplied(policy=policy_of(parse_config(config))))

    def send(self, sender, *events, source="", first=0):
        """Returns why the last event was rejected, or None. An error in a rule fails the test."""
        payload = codec.encode_batch([codec.encode(event) for event in events], source, first)
        return self.deliver(sender.log_subject, payload)

    def deliver(self, subject, payload):
        entries = fold_message(self.world, subject, payload, self.now)
        self._entries += entries
        rejected = [row for _, row in self.world.journal if entries and isinstance(row, Rejection)]
        assert not [row for row in rejected if row.state == "error" or row.subject != subject], rejected
        if len(entries) > 1:  # The journal holds only the last of them.
            assert self.get(Tally, "events_rejected,cause=error") is None, "a rule failed in the batch"
        return rejected[-1].reason if rejected else None

    def agent(self, name, *events):
        return self.send(Sender(Role.AGENT, name), *events)

    def operator(self, *events):
        return self.send(OPERATOR, *events)

    def sidecar(self, name, *events):
        return self.send(Sender(Role.SIDECAR, name), *events)

    def service(self, *events):
        return self.send(SERVICE, *events)

    def wait(self, duration, each_tick=None):
        """Time passes with the service ticking."""
        end = self.now + Duration.parse(duration)
        while self.now < end:
            self.now = min(end, self.now + self.world.policy.fastest_legs.tick)
            if each_tick:
                each_tick()
            self.service(Tick())

    def read_clock(self):
        """As the service does after a tick, while its clock and the calendar differ."""
        self.service(Tick())
        if self.world.clock.is_behind or self.world.open(ClockDoubt):
            self.service(clock_reading(self.commit()))

    def sleep(self, duration):
        """Time passes with nothing on the stream."""
        self.now += Duration.parse(duration)

    def end_night(self):
        self.now = tonight(self.world).ends_at - 1
        self.service(Tick())
        self.wait(1)

    def commit(self):
        self.record.commit(self.world, self._entries)
        self._entries = []
        return self.record

    def restart(self):
        self.world = World(BOOK, self.commit(), self.record.clock())

    def get(self, kind, row_id):
        return self.world.get(kind, row_id)

    def rows(self, kind, **filters):
        return list(self.commit().rows(kind, **filters))


def writer_to(timeline):
    """Stands in for a command's way of publishing: the events are folded and committed at once."""

    def write(events):
        for event in events:
            assert timeline.operator(event) is None
        timeline.commit()
        return True

    return write


# Ticks ten minutes apart, for days of virtual time.
SLOW = '[legs]\nheartbeat = "30m"\nlost_after = "1h"\nhandoff_within = "1h"\n'


def run_once(timeline, agent, run, *, outcome="done", scope="", reason=""):
    timeline.agent(agent, LegStarted(run=run, scope=scope), LegEnded(run=run, outcome=outcome, reason=reason))


def live(timeline, agent, run, *, leg=1, turns=0, age=0):
    """Leaves a run alive in this leg, at this age."""
    timeline.agent(agent, Heartbeat(run=run, leg=leg, elapsed=age))
    if turns:
        timeline.agent(agent, *[TurnTaken(run=run, leg=leg, turn=Turn(kind="tools"))] * turns)


def notices(timeline):
    return [each for each in timeline.rows(Parcel) if each.kind == "notice"]


def incidents(source, kind):
    """The incidents of one kind on a Timeline or a Watch."""
    return [incident for incident in source.rows(Incident) if incident.kind == kind]
