"""Properties of the fold, over any mix of events."""

import json
from collections import Counter
from random import Random

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus.events import codec
from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    ClaimMade,
    DefenceAccepted,
    FindingDecided,
    FindingRaised,
    FindingResolved,
    FindingsMerged,
    FindingSplit,
    ScanCompleted,
)
from ops_bus.events.runs import HandedOff, Heartbeat, LegEnded, Nudged, StatusChanged, StopOrdered, TurnTaken
from ops_bus.events.turns import Turn
from ops_bus.ids import challenge_id, finding_id
from ops_bus.subjects import Role, Sender
from ops_console.kernel import World
from ops_console.kernel.bookkeeping import Rejection
from ops_console.kernel.fold import fold_entry
from ops_console.rules.book import BOOK
from ops_console.rules.findings.ranking import in_turn
from ops_console.rules.findings.rows import LIVE, SEVERITIES, Finding, Group
from ops_console.rules.watch.nights import tonight
from ops_console.store.record import Record
from tests.support.timeline import Timeline

seeds = pytest.mark.parametrize("seed", range(25))


def any_step(dice):
    pick = dice.choice
    key, leg = pick("abcdef"), {"run": pick("xy"), "leg": pick([1, 2])}
    finding, other = (finding_id("", each, "") for each in (key, pick("abcdef")))
    challenge = challenge_id(finding, "two", "Sure?")
    said = {"severity": pick(SEVERITIES), "evidence": pick(["", "KeyError: 'cart'", "OSError: no such disk"])}
    return pick(
        [
            *[
                (
                    pick(["one", "one", "three"]),
                    FindingRaised(title=pick([key, key, "Same"]), key=key, run=leg["run"], **said),
                )
            ]
            * 6,
            ("one", pick([FindingResolved(key=key, run=leg["run"]), ScanCompleted(run=leg["run"])])),
            ("one", Heartbeat(**leg)),
            ("one", HandedOff(**leg)),
            ("one", TurnTaken(**leg, turn=Turn(kind=pick(["text", "empty"])))),
            ("one", Nudged(**leg, cause="blank")),
            ("one", StatusChanged(**leg, status=pick(["running", "needs_you", "rate_limited"]))),
            ("one", LegEnded(**leg, outcome=pick(["done", "failed"]), inferred=pick([True, False]))),
            ("one", ChallengeAnswered(challenge=challenge, text="Yes.", concede=pick([True, False]))),
            ("one", ClaimMade(key="k", value=pick([1, 2]), method=pick("mn"), counts=key)),
            ("two", ChallengeRaised(target=finding, question="Sure?")),
            (
                "two",
                pick(
                    [DefenceAccepted(challenge=challenge), ChallengePressed(challenge=challenge, text="No.")]
                ),
            ),
            (
                "operator",
                FindingDecided(
                    finding=finding, decision=pick(["dismiss", "resolve"]), with_group=pick([True, False])
                ),
            ),
            ("operator", pick([FindingsMerged(finding=finding, into=other), FindingSplit(finding=finding)])),
            ("operator", StopOrdered(run=leg["run"])),
            ("wait", pick([1, 40, 100])),
            ("sleep", pick([60, 50_000])),
        ]
    )


def play(seed, after_each=lambda night, number: None):
    night = Timeline('[findings]\ncap = 2\n[challenges]\nanswer_within = "2m"\n[review]\nreviewer = "two"')
    dice = Random(seed)
    for number in range(150):
        who, what = any_step(dice)
        if who in ("wait", "sleep", "operator"):
            getattr(night, who)(what)
        else:
            night.agent(who, what)
        after_each(night, number)
    return night


def dump(record):
    return {
        (kind, row_id): json.loads(data)
        for kind, row_id, data in record.connection.execute("SELECT kind, id, data FROM rows")
    }


@seeds
def test_restarts_at_any_point_give_the_same_state(seed):
    restarted = play(seed, lambda night, number: number % (seed + 1) == 0 and night.restart())
    assert dump(restarted.commit()) == dump(play(seed).commit())


@seeds
def test_folding_the_recorded_log_again_gives_the_same_state(seed):
    live, scratch = play(seed).commit(), Record.scratch()
    world = World(BOOK, scratch, scratch.clock())
    scratch.commit(world, [fold_entry(world, entry) for entry in live.entries()])
    assert dump(scratch) == dump(live)


@seeds
def test_filed_plus_admitted_never_exceeds_the_cap_and_the_best_hold_the_slots(seed):
    def check(night, _):
        admitted, waiting = (list(night.world.queue(Finding, state)) for state in ("admitted", "waiting"))
        used = tonight(night.world).filed + len(admitted)
        assert used <= 2
        assert used == 2 or not waiting or tonight(night.world).state == "unwatched"
        assert set(in_turn(night.world, admitted + waiting)[: len(admitted)]) == set(admitted)

    play(seed, check)


@seeds
def test_each_group_has_one_live_lead_and_its_true_size_and_no_graver_finding_waits_behind_it(seed):
    def check(night, _):
        in_groups = [each for each in night.world.open(Finding) if each.group]
        for group in {night.get(Group, each.group) for each in in_groups}:
            members = [each for each in in_groups if each.group == group.id]
            (lead,) = [each for each in members if each.state != "grouped"]
            assert (lead.id, len(members)) == (group.lead, group.size)
            assert lead.state in LIVE
            assert lead.state == "filed" or lead.level == max(each.level for each in members)

    play(seed, check)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(1, 5)), max_size=15))
def test_batches_that_overlap_repeat_and_cross_count_each_event_once(batches):
    night, sender = Timeline(), Sender(Role.AGENT, "one")
    outbox = [FindingRaised(title=f"Fault {place}") for place in range(12)]
    for first, length in [*batches, (0, 12)]:
        night.send(sender, *outbox[first : first + length], source="file", first=first)
    assert Counter(finding.sightings for finding in night.rows(Finding)) == {1: 12}


def test_bad_events_are_set_aside_and_counted_and_their_neighbours_kept():
    night = Timeline()
    good = {"type": "finding", "title": "kept", "a_later_field": 1}
    bad = [
        {"type": "from_the_future"},
        {"type": "finding"},
        good | {"v": 2},
        good | {"evidence": "x" * 300_000},
    ]
    night.deliver("ops.log.agent.one", codec.encode_batch([msgpack.packb(each) for each in [*bad, good]]))
    night.deliver("ops.log.agent.one", b"\xc1 not msgpack")
    assert [finding.title for finding in night.rows(Finding)] == ["kept"]
    assert [rejection.state for rejection in night.rows(Rejection)] == ["invalid"] * 5
