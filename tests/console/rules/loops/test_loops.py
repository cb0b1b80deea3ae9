import random

import msgspec
import pytest

from ops_bus.events.history import RunImported, TurnImported
from ops_bus.events.runs import HandedOff, LegEnded, LegStarted, MessageReceived, ToolUsed, TurnTaken
from ops_bus.events.turns import Tokens, Usage
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.rules.loops.detectors import DETECTORS
from ops_console.rules.loops.recent import RecentActivity
from ops_console.rules.loops.verdicts import LoopScores
from ops_console.rules.runs.orders import Nudge
from tests.support.history import labelled_scores
from tests.support.replies import JAPANESE, prose
from tests.support.timeline import Timeline
from tests.support.turns import measure_call, measure_turn

REFUSED = "curl: (7) Failed to connect to the staging server: connection refused"
APOLOGY = "I apologise for the confusion, and will now work out the value of c from the start. " + prose(200)


class Agent:
    def __init__(self, config="", keep_text=True):
        self.timeline, self.leg, self.keep_text = Timeline(config), 1, keep_text

    def says(self, text="", *calls, after=5, **options):
        self.timeline.sleep(after)
        shared = {"keep_text": self.keep_text, "at": self.timeline.now}
        tools = [measure_call(*call, **shared) for call in calls]
        self.sends(TurnTaken, turn=measure_turn("text", text=text, calls=tools, **shared, **options))

    def calls(self, name, args, result, after=5):
        self.says("", (name, args, result), after=after)

    def sends(self, kind, **fields):
        assert self.timeline.agent("scout", kind(run="r", leg=self.leg, **fields)) is None

    @property
    def loops(self):
        return [incident for incident in self.timeline.rows(Incident) if incident.kind == "loop"]

    @property
    def detectors(self):
        return [incident.evidence["detector"] for incident in self.loops]

    @property
    def letters(self):
        return [letter.message.kind for letter in self.timeline.rows(InboxMessage)]


@pytest.fixture
def agent():
    return Agent('[legs]\nlost_after = "24h"\nheartbeat = "1h"')


def test_two_characters_repeated_20000_times_are_caught_within_the_turn(agent):
    agent.says("ab" * 20_000)
    (incident,) = agent.loops
    assert "ababab" in incident.evidence["fragment"]
    assert incident.evidence["score"] >= incident.evidence["threshold"] == 3
    assert (incident.state, incident.run, agent.letters) == ("open", "r", ["nudge"])


@pytest.mark.parametrize(
    "runaway",
    [
        "I will check the logs again. " * 12,
        "政府が政策を決定するために、" * 30,
        "".join(f"{n}. Draw up a plan to revive the local economy.\n" for n in range(1, 20)),
        prose(700, seed=5) * 3,
        "\n" * 6000,
    ],
)
@pytest.mark.parametrize("place", ["text", "reasoning"])
def test_a_reply_that_runs_away_after_a_healthy_opening_is_a_loop(agent, runaway, place):
    agent.says(**{place: prose(3000) + runaway})
    assert len(agent.loops) == 1


def test_an_argument_that_runs_away_is_a_loop(agent):
    agent.calls("sql", {"query": {"text": "SELECT 1 WHERE " + "notes LIKE '%East%' AND " * 30}}, "error")
    assert agent.detectors == ["args_copies"]


def test_compression_alone_catches_a_runaway_when_the_other_detectors_are_off():
    agent = Agent("[loops]\ntext_copies = 0\nsame_reply = 0\nsimilarity = 1")
    agent.says("ab" * 20_000)
    assert agent.detectors == ["compression"]


def test_with_every_detector_off_nothing_is_a_loop_and_scores_are_still_kept():
    agent = Agent("[loops]\n" + "\n".join(f"{detector.name} = 0" for detector in DETECTORS))
    for _ in range(9):
        agent.says("ab" * 20_000, ("curl", "staging", REFUSED))
    assert agent.loops == []
    assert agent.timeline.get(LoopScores, "r").scores["same_call"] == 9


HEADLINE = "Central bank holds interest rates steady as inflation cools across the region. "
FOOTER = (
    "These figures are estimates and must be confirmed with the owner of the service before anyone acts. "
)
TABLE = "+" + "-" * 150 + "+\n"


@pytest.mark.parametrize(
    "replies",
    [
        [HEADLINE + prose(300) + HEADLINE, HEADLINE + prose(300, seed=1)],
        [FOOTER + prose(150, seed=n) for n in range(30)],
        [f"Working on item {n}." for n in range(30)],
        [prose(60_000)],
        ["".join(prose(400, seed=n) + HEADLINE + FOOTER for n in range(10))],
        ["".join(f"{n}. The page /products/{n} loaded in {n * 37 % 900} ms.\n" for n in range(200))],
        [TABLE + "".join(f"| {prose(100, seed=n):<150} |\n{TABLE}" for n in range(6))],
        [prose(3000, seed=n, words=JAPANESE) for n in range(10)],
    ],
    ids=["headline", "boilerplate", "status", "report", "refrain", "list", "table", "japanese"],
)
def test_healthy_text_raises_no_alarm(agent, replies):
    for reply in replies:
        agent.says(reply)
    assert agent.loops == []


def test_the_same_reply_is_a_loop_the_third_time(agent):
    agent.says(APOLOGY)
    agent.says(APOLOGY)
    assert agent.loops == []
    agent.says(f"Again: {APOLOGY}")
    assert agent.detectors == ["same_reply"]


@pytest.mark.parametrize(("session", "detectors"), [("s1", ["same_answer"]), ("", [])])
def test_under_the_wrapper_only_a_clis_answers_are_one_but_for_their_numbers(agent, session, detectors):
    agent.sends(LegStarted, via="command")
    for n in range(8):
        agent.says(f"Done (iteration {n}).", usage=Usage(tokens=Tokens(), session=session))
    assert agent.detectors == detectors


def test_what_the_user_asks_for_again_is_no_loop(agent):
    for _ in range(10):
        agent.says(APOLOGY, ("curl", "staging", REFUSED), after_user=True)
    assert agent.loops == []


def test_the_same_call_every_five_minutes_is_polling(agent):
    for _ in range(24):
        agent.says(APOLOGY, ("curl", "staging", REFUSED), ("queue", "", "empty"), after="5m")
    assert agent.loops == []


def test_polling_that_is_delivered_all_at_once_after_an_outage_is_still_polling(agent):
    for minute in range(0, 120, 5):
        agent.sends(
            ToolUsed, call=measure_call("curl", "staging", REFUSED, at=agent.timeline.now + 60 * minute)
        )
    assert agent.loops == []


def test_the_same_call_every_five_seconds_for_two_hours_is_one_early_incident_and_one_nudge(agent):
    for _ in range(1440):
        agent.calls("curl", "staging", REFUSED)
    (incident,) = agent.loops
    assert (incident.evidence["turn"], agent.letters) == (5, ["nudge"])
    assert "connection refused" in incident.evidence["fragment"]
    assert len(msgspec.json.encode(agent.timeline.get(RecentActivity, "r"))) < 5000


def test_one_failure_with_fresh_noise_across_legs_and_restarts_is_one_incident(agent):
    chance = random.Random(1)
    for agent.leg in range(1, 6):
        for _ in range(3):
            noise = (
                f"pid {chance.randrange(9999)}, request {chance.randbytes(8).hex()}, {chance.random():.2f}s"
            )
            agent.calls("deploy", {"to": "staging"}, f"{REFUSED} ({noise})")
        agent.sends(HandedOff)
        agent.timeline.restart()
    assert agent.detectors == ["same_call"]


def test_calls_that_go_round_in_a_circle_are_a_loop(agent):
    for step in range(12):
        agent.calls("read", {"path": "abcd"[step % 4]}, f"contents of {'abcd'[step % 4]}")
    assert agent.detectors == ["cycle"]


def test_a_call_that_only_grows_and_gets_the_same_answer_is_a_loop(agent):
    query = "SELECT name FROM treatment WHERE cost < 1000"
    for column in ["owner", "breed", "age", "size", "weight", "sex", "colour"]:
        query += f" AND {column} IS NOT NULL"
        agent.calls("sql", query, "Error: table kennels.treatment does not exist")
    assert agent.detectors == ["near_calls"]


def test_similar_calls_that_all_fail_alike_are_a_loop(agent):
    for seed in range(7):
        command = f"curl --silent --show-error --fail https://staging/health --retry {seed}"
        agent.sends(ToolUsed, call=measure_call("bash", command, REFUSED, failed=True))
    assert agent.detectors == ["near_calls"]


@pytest.mark.parametrize("tools", [["search", "move", "edit"], ["move"]])
def test_work_over_thirty_paths_is_progress(agent, tools):
    for number in range(30):
        for tool in tools:
            call = (
                tool,
                {"path": f"src/shop/checkout/part_{number}.py"},
                "The operation completed successfully.",
            )
            agent.says("I will now carry on with the next of the files that are on my list.", call)
    assert agent.loops == []


@pytest.mark.parametrize(
    "result",
    [lambda n: f"{20 - n} failed, {n} passed in 1.{n}s", lambda n: f"uploading the archive: {n * 5}%"],
)
def test_a_count_that_runs_down_is_progress_until_it_stalls(agent, result):
    for step in range(15):
        agent.says(
            "I am running the whole of it once more, to see how far we are.", ("make", "", result(step))
        )
    assert agent.loops == []
    for _ in range(5):
        agent.calls("make", "", result(15))
    assert len(agent.loops) == 1


def test_checks_that_are_run_again_after_each_edit_are_progress(agent):
    for number in range(10):
        agent.calls("edit", {"path": f"part_{number}.py"}, "ok")
        for check in ("lint", "types", "format", "test", "build", "docs"):
            agent.calls("make", check, f"{check} found nothing to complain of")
    assert agent.loops == []


def test_a_bare_sleep_is_not_meant_to_gain_anything(agent):
    for _ in range(20):
        agent.calls("bash", {"command": "sleep 0.5"}, "")
    assert agent.loops == []


def test_a_call_reported_with_its_turn_and_again_with_its_result_counts_once(agent):
    for _ in range(4):
        agent.calls("curl", "staging", None)
        agent.sends(ToolUsed, call=measure_call("curl", "staging", REFUSED, at=agent.timeline.now))
    assert agent.timeline.get(LoopScores, "r").scores["same_call"] == 4


def test_calls_whose_results_are_never_seen_must_repeat_twice_as_often(agent):
    for _ in range(9):
        agent.calls("next_page", "", None)
    assert agent.loops == []
    agent.calls("next_page", "", None)
    assert agent.detectors == ["same_call"]


def test_stopping_is_opt_in_and_leaves_the_nudge_time_to_work():
    agent = Agent("[loops]\nstop = true")
    for _ in range(7):
        agent.calls("curl", "staging", REFUSED)
    assert agent.letters == ["nudge"]
    for _ in range(5):
        agent.calls("curl", "staging", REFUSED)
    assert agent.letters == ["nudge", "stop"]


def test_a_loop_is_caught_with_no_text_on_the_bus():
    agent = Agent(keep_text=False)
    agent.says("ab" * 20_000)
    assert [incident.evidence["fragment"] for incident in agent.loops] == [""]


def test_the_incident_outlasts_its_run_and_the_memory_does_not(agent):
    agent.says("ab" * 20_000)
    agent.sends(LegEnded, outcome="done")
    assert [incident.state for incident in agent.loops] == ["cleared"]
    assert agent.timeline.get(RecentActivity, "r") is None


def test_a_loop_in_an_import_does_not_hide_one_after_the_session_is_resumed(agent):
    turn = TurnImported(run="r", id="t1", turn=measure_turn("text", text="ab" * 2000))
    agent.timeline.operator(RunImported(run="r", agent="scout"), turn)
    agent.sends(LegStarted)
    agent.says("cd" * 2000)
    assert (sorted(each.state for each in agent.loops), agent.letters) == (["history", "open"], ["nudge"])


def test_real_stuck_runs_are_caught_and_real_healthy_ones_are_not(shared_data):
    flagged = [run["stuck"] for run in labelled_scores(shared_data / "runs.jsonl.gz") if run["flagged"]]
    assert flagged.count(True) >= 65
    assert flagged.count(False) <= 1


@pytest.mark.parametrize(("then", "verdict"), [("staging", "ignored"), ("mirror", "worked")])
def test_a_loops_nudge_has_not_worked_merely_because_another_call_follows(agent, then, verdict):
    for _ in range(5):
        agent.calls("curl", "staging", REFUSED)
    (letter,) = agent.timeline.rows(InboxMessage)
    agent.timeline.agent(letter.agent, MessageReceived(message=letter.id))
    for _ in range(3):
        agent.calls("curl", then, REFUSED if then == "staging" else "200 OK")
    agent.sends(LegEnded, outcome="done")
    assert [nudge.state for nudge in agent.timeline.rows(Nudge)] == [verdict]
