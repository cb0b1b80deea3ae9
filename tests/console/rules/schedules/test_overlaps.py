import pytest

from ops_bus.events.runs import HandedOff, Heartbeat, LegEnded, LegStarted, StatusChanged
from ops_bus.events.watch import IncidentAcknowledged
from tests.support.timeline import Timeline, incidents

LEGS = '[legs]\nheartbeat = "1m"\nlost_after = "20m"\n'
EVERY = '[agents.a]\nevery = "5m"\n'


class Cron:
    """Starts runs of one agent, which beat until they are ended."""

    def __init__(self, config=EVERY, **fields):
        self.timeline, self.fields, self.alive = Timeline(LEGS + config), {"scope": "repos", **fields}, []

    def start(self, then="5m", times=1, **fields):
        for _ in range(times):
            self.alive.append(run := f"r{self.timeline.world.position}")
            self.timeline.agent("a", LegStarted(run=run, **self.fields | fields))
            if then:
                self.wait(then)

    def wait(self, duration):
        beats = [Heartbeat(run=run) for run in self.alive]
        self.timeline.wait(duration, lambda: beats and self.timeline.agent("a", *beats))

    def end_oldest(self):
        self.timeline.agent("a", LegEnded(run=self.alive.pop(0), outcome="done"))

    @property
    def states(self):
        return [each.state for each in incidents(self.timeline, "overlap")]


@pytest.mark.parametrize("config", [EVERY, '[agents.a]\ncron = "*/5 * * * *"\n'])
def test_a_pile_is_one_incident_until_one_run_is_left(config):
    cron = Cron(config)
    cron.start(times=2)
    assert cron.states == []
    cron.start(times=7)
    (incident,) = incidents(cron.timeline, "overlap")
    assert incident.reason.startswith("runs overlap in repos: 9 are at work at once")
    for _ in range(8):
        assert cron.states == ["open"]
        cron.end_oldest()
    assert cron.states == ["cleared"]


def test_two_runs_may_overlap_for_the_grace_and_an_acknowledgement_lasts():
    cron = Cron('[agents.a]\nevery = "1h"\n')
    cron.start("1h")
    cron.start(599)
    assert cron.states == []
    cron.wait(1)
    cron.timeline.operator(IncidentAcknowledged(incident=incidents(cron.timeline, "overlap")[0].id))
    cron.end_oldest()
    cron.wait("50m")
    cron.start("20m")
    assert cron.states == ["acknowledged"]
    cron.end_oldest()
    cron.end_oldest()
    assert cron.states == ["closed"]


def test_runs_that_start_together_as_from_an_outbox_and_other_scopes_are_no_pile():
    cron = Cron()
    cron.start(None, times=5)
    for scope in "xyz":
        cron.start(scope=scope)
    assert cron.states == []


def test_runs_that_died_or_hand_off_are_no_pile():
    cron = Cron()
    for _ in range(4):
        cron.start("4m")
        cron.alive.clear()
        cron.wait("1m")
    for leg in range(1, 5):
        cron.timeline.agent(
            "a", Heartbeat(run="long", leg=leg + 1, scope="repos"), HandedOff(run="long", leg=leg)
        )
        cron.wait("5m")
    assert cron.states == []


def test_interactive_sessions_are_no_pile():
    cron = Cron(via="claude-code")
    for _ in range(4):
        cron.start("1m")
        cron.timeline.agent("a", StatusChanged(run=cron.alive[-1], status="idle"))
        cron.wait("4m")
    cron.timeline.agent("a", *(StatusChanged(run=run, status="running") for run in cron.alive))
    cron.wait("15m")
    assert cron.states == []


@pytest.mark.parametrize("config", [EVERY + "may_overlap = true\n", '[workers.a]\ncommand = "true"\n'])
def test_workers_and_agents_that_may_overlap_are_left_alone(config):
    cron = Cron(config, via="command", command="sync")
    cron.start(times=5)
    assert cron.states == []


@pytest.mark.parametrize(
    ("pauses", "commands", "expected"),
    [
        ([300] * 4, "ssss", ["open"]),
        ([300] * 3, "sss", []),
        ([300] * 4, "stuv", []),
        ([300, 120, 600, 300], "ssss", []),
        ([90] * 4, "ssss", []),
        ([2, 2, 2, 300], "ssss", []),
    ],
)
def test_with_no_schedule_it_takes_crons_own_signs(pauses, commands, expected):
    cron = Cron("", via="command")
    for pause, command in zip(pauses, commands, strict=True):
        cron.start(pause, command=command)
    assert cron.states == expected
