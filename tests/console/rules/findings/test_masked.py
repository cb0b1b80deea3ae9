"""Masking makes no two things one, and no one thing two."""

import pytest

from ops_agents.intake import Intake
from ops_agents.replies.reply import Call
from ops_bus import credentials
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.events.findings import ClaimMade, FindingRaised, FindingResolved
from ops_bus.events.masking import masked
from ops_bus.events.remasking import without_known_values
from ops_bus.events.tasks import TaskAdded
from ops_bus.ids import claim_id, content_id, finding_id
from ops_console.rules.challenges.rows import Challenge, Claim
from ops_console.rules.findings.rows import Finding
from ops_console.rules.tasks.rows import Task

VALUE = "Kn0wn-Va1ue-AA9"
ONE, OTHER = "secret=stripe", "secret=database"


@pytest.mark.parametrize("padding", ["", "word " * 200], ids=["short", "cut"])
def test_titles_that_differ_only_in_what_is_masked_are_two_findings(timeline, padding):
    raised = (FindingRaised(title=f"Cannot read {each} {padding}") for each in (ONE, OTHER, ONE))
    timeline.agent("a", *(Intake(Config()).admit(each, cut=True) for each in raised))
    found = timeline.rows(Finding)
    assert sorted((each.state, each.sightings) for each in found) == [("admitted", 1), ("admitted", 2)]
    assert all(each.title.startswith("Cannot read secret=[masked]") for each in found)


@pytest.mark.parametrize("field", ["evidence", "cause"])
def test_words_that_differ_only_in_what_is_masked_make_no_merge_and_no_group(timeline, field):
    for each in (ONE, OTHER):
        said = {field: f"error: the vault lacks {each}"}
        timeline.agent("a", FindingRaised(key=each[7:], title=f"Cannot read {each}", **said))
    assert [(each.state, each.group) for each in timeline.rows(Finding)] == [("admitted", "")] * 2


def test_findings_in_which_the_same_was_masked_still_merge_and_group(timeline):
    for line, evidence in ((14, ONE), (15, ONE), (16, OTHER)):
        timeline.agent("a", FindingRaised(title=f"Found token=abcd in a.py:{line}", evidence=evidence))
    for title in ("Backups fail", "Nobody can log in"):
        timeline.agent("a", FindingRaised(title=title, evidence=f"error: the vault lacks {ONE}"))
    found = sorted(timeline.rows(Finding), key=lambda each: each.title)
    assert [each.merged_into for each in found] == ["", "", found[1].id, "", ""]
    assert found[0].group == found[4].group != ""


def test_claims_keep_their_methods_and_their_values_apart(timeline):
    timeline.agent("a", *(ClaimMade(key="k", value=each, method=each, counts="It") for each in (ONE, OTHER)))
    assert {each.id for each in timeline.rows(Claim)} == {claim_id("", "k", each) for each in (ONE, OTHER)}
    assert len(timeline.rows(Challenge)) == 1


def test_calls_that_differ_only_in_what_is_masked_have_two_fingerprints():
    one, other = (Intake(Config()).call(Call("sh", each, f"no such {each}")) for each in (ONE, OTHER))
    assert (one.args, one.result) == (other.args, other.result)
    assert one.measures.call != other.measures.call and one.measures.result != other.measures.result


@pytest.mark.parametrize(
    "learn", [lambda: credentials.learn({VALUE: "$PIN"}), lambda: credentials.learn({}, [VALUE])]
)
@pytest.mark.parametrize("key", [VALUE, ""])
@pytest.mark.parametrize("knows", [0, 1])
def test_a_finding_is_the_same_whether_or_not_its_sender_knows_a_value(timeline, learn, key, knows):
    def send(event, is_known):
        learn() if is_known else credentials.forget()
        timeline.agent("a", event)

    title = f"Build {VALUE} broke"
    send(FindingRaised(title=title, key=key), knows)
    send(FindingRaised(title=title, key=key), not knows)
    send(FindingResolved(key=key or title), not knows)
    (found,) = timeline.rows(Finding)
    assert (found.id, found.sightings, found.state) == (finding_id("", key, title), 2, "resolved")


def test_a_guess_changes_no_scope_and_no_key_of_a_task(timeline):
    timeline.agent("a", TaskAdded(subject="Clean up", key=VALUE))
    credentials.learn({}, [VALUE])
    timeline.agent("a", TaskAdded(subject="Clean up", key=VALUE), FindingRaised(title="Slow", scope=VALUE))
    assert (
        [each.key for each in timeline.rows(Task)]
        == [each.scope for each in timeline.rows(Finding)]
        == [VALUE]
    )


@pytest.mark.parametrize(
    ("key", "released"),
    [
        ("rotate-secret:staging", "rotate-secret:[masked] {mark}"),
        ("ghp_" + "a1" * 12, "[masked] {mark}"),
        ("DB_PASS=tusk1234", "DB_PASS=tusk1234"),
    ],
)
def test_a_key_keeps_the_id_that_the_first_release_gave_it(key, released):
    sent = masked(FindingRaised(title="t", key=key))
    hashed = released.format(mark=content_id("key", key))
    assert finding_id(sent.scope, sent.key, sent.title) == content_id("f", "", hashed)


def test_the_service_masks_a_message_as_a_sender_that_knew_the_value_would_have():
    text = f"{VALUE} with token=abcd"
    events = [
        FindingRaised(title=text, scope=text),
        ClaimMade(key=text, value=1, method=text, counts="It"),
        TaskAdded(subject=text),
        FindingRaised(title="Nothing secret"),
    ]
    payload = codec.encode_batch([codec.encode(each) for each in events], "file", 7)
    harmless = codec.encode_batch([codec.encode(events[-1])])
    credentials.learn({VALUE: "$PIN"})
    assert without_known_values(payload) == codec.encode_batch(
        [codec.encode(each) for each in events], "file", 7
    )
    assert without_known_values(harmless) is harmless
    assert VALUE.encode() not in without_known_values(payload) + without_known_values(
        b"\xc1" + VALUE.encode()
    )
