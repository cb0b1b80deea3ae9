import pytest

from ops_bus.events.history import RunImported, UsageImported
from ops_bus.events.runs import HandedOff, LegEnded, LegStarted, MessageReceived, TurnTaken, UsageReported
from ops_bus.events.turns import Tokens, Turn, Usage
from ops_bus.events.watch import IncidentAcknowledged
from ops_console.queries.needs import needs_you
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record
from tests.support.spend import report, spend, total, totals, usage
from tests.support.timeline import Timeline, incidents


def warnings(timeline):
    return [(each.state, each.reason) for each in incidents(timeline, "spend")]


def told_to_wrap_up(timeline):
    return sorted(each.message.run for each in timeline.rows(InboxMessage) if each.message.kind == "wrap_up")


def test_a_run_is_warned_at_80_percent_and_wrapped_up_at_its_limit_across_legs():
    timeline = Timeline("[spend]\nper_run = 10")
    spend(timeline, 7.99)
    assert warnings(timeline) == []
    spend(timeline, 0.01)
    assert warnings(timeline) == [("open", "the run has used $8.00 of the $10.00 allowed")]
    timeline.agent("scout", HandedOff(run="r"))
    spend(timeline, 1.99, leg=2)
    assert told_to_wrap_up(timeline) == []
    spend(timeline, 0.01, leg=2)
    spend(timeline, 1, leg=2)
    assert told_to_wrap_up(timeline) == ["r"]
    timeline.agent("scout", LegEnded(run="r", leg=2, outcome="over_spend"))
    assert {each.kind: each.state for each in timeline.rows(Incident)} == {
        "spend": "cleared",
        "over_spend": "open",
    }


def test_a_successor_cannot_escape_the_limit():
    timeline = Timeline("[spend]\nper_run = 1")
    spend(timeline, 2)
    (letter,) = timeline.rows(InboxMessage)
    timeline.wait(1)
    timeline.agent(
        "scout", MessageReceived(message=letter.id), HandedOff(run="r"), LegStarted(run="r", leg=2)
    )
    assert told_to_wrap_up(timeline) == ["r", "r"]


def test_an_agents_own_limit_replaces_the_common_one():
    timeline = Timeline("[spend]\nper_run = 1\n[agents.scout]\nspend_per_run = 5")
    spend(timeline, 3, run="within")
    spend(timeline, 5, run="beyond")
    assert told_to_wrap_up(timeline) == ["beyond"]


def test_a_limit_on_tokens_binds_a_model_with_no_price():
    timeline = Timeline("[spend]\nper_run = 1\ntokens_per_run = 200")
    spend(timeline, None)
    spend(timeline, None)
    assert told_to_wrap_up(timeline) == ["r"]


LIMIT = "[spend]\nper_run = 1"
DONE = LegEnded(run="r", outcome="done")


def unpriced(dollars, model="gateway/smart", session=""):
    """Usage that counts as so many dollars at the cautious rate."""
    return Usage(tokens=Tokens(output=round(dollars * 20_000)), model=model, session=session)


def unseen(timeline):
    return sorted((each.kind, each.state) for each in timeline.rows(Incident) if each.is_open)


def test_unpriced_tokens_count_at_the_cautious_rate_and_the_cost_stays_unknown():
    timeline = Timeline("[spend]\nper_run = 73.5")
    report(timeline, Usage(tokens=Tokens(input=10**6, output=10**6, cache_read=10**6 - 1, cache_write=10**6)))
    assert told_to_wrap_up(timeline) == []
    report(timeline, Usage(tokens=Tokens(cache_read=1)))
    assert (told_to_wrap_up(timeline), timeline.get(Run, "r").cost_usd) == (["r"], None)


@pytest.mark.parametrize("limit", [LIMIT, "[spend]\nper_night = 1", "[agents.scout]\nspend_per_run = 1"])
def test_each_unpriced_model_under_a_dollar_limit_is_one_incident_that_outlasts_its_runs(limit):
    timeline = Timeline(limit)
    report(timeline, unpriced(0.1), unpriced(0.1), unpriced(0.1, "other"))
    assert unseen(timeline) == [("unpriced", "open")] * 2
    timeline.agent("scout", DONE, UsageReported(run="next", usage=unpriced(0.1)))
    by_model = {each.key: each for each in timeline.rows(Incident)}
    assert {model: (each.state, each.occurrences) for model, each in by_model.items()} == {
        "gateway/smart": ("open", 2),
        "other": ("open", 1),
    }
    assert '[prices."gateway/smart"]' in by_model["gateway/smart"].reason
    timeline.configure(limit + "\n[prices.other]\ninput = 1\noutput = 2")
    assert unseen(timeline) == [("unpriced", "cleared"), ("unpriced", "open")]


def test_an_unpriced_model_is_no_incident_until_there_is_a_dollar_limit():
    timeline = Timeline("[spend]\ntokens_per_run = 1000000")
    report(timeline, unpriced(0.1))
    assert unseen(timeline) == []
    timeline.configure(LIMIT)
    assert unseen(timeline) == [("unpriced", "open")]


def test_a_program_that_may_state_its_cost_has_until_its_end():
    timeline = Timeline(LIMIT)
    report(timeline, unpriced(0.5, session="s"))
    assert timeline.rows(Incident) == []
    timeline.agent("scout", DONE)
    assert unseen(timeline) == [("unpriced", "open")]


@pytest.mark.parametrize("limit", [LIMIT, "[spend]\nper_night = 1"])
@pytest.mark.parametrize("guess", [0.5, 0.9, 3])
@pytest.mark.parametrize("total_comes_last", [False, True])
@pytest.mark.parametrize(("usd", "left"), [(0.3, []), (1.2, [("spend", "open")])])
def test_a_total_leaves_an_incident_only_if_the_limit_was_passed(limit, guess, total_comes_last, usd, left):
    timeline, last = Timeline(limit), [UsageReported(run="r", usage=total(usd, 10)), DONE]
    report(timeline, unpriced(guess, session="s"))
    timeline.agent("scout", *(reversed(last) if total_comes_last else last))
    assert unseen(timeline) == left
    assert all("$1.20 of the $1.00" in each.reason for each in timeline.rows(Incident, state="open"))


def test_a_total_does_not_take_back_what_another_run_left_unpriced():
    timeline = Timeline(LIMIT)
    report(timeline, unpriced(0.1, session="s"))
    timeline.agent("scout", DONE, UsageReported(run="other", usage=unpriced(0.1)))
    report(timeline, total(0.1, 10))
    assert unseen(timeline) == [("unpriced", "open")]


@pytest.mark.parametrize("outcome", ["done", "stopped"])
@pytest.mark.parametrize(("before", "after"), [(3, 0), (0.9, 2.1), (0, 3), (2, 1)])
def test_a_run_that_ended_past_its_limit_needs_the_operator_in_the_morning(home, outcome, before, after):
    timeline = Timeline(LIMIT, path=home.database)
    spend(timeline, before)
    for warning in timeline.rows(Incident):
        timeline.operator(IncidentAcknowledged(incident=warning.id))
    timeline.agent("scout", LegEnded(run="r", outcome=outcome))
    spend(timeline, after)
    timeline.end_night()
    timeline.commit()
    with Record.at(home.database) as record:
        (need,) = needs_you(record)
    assert need.text == f"the run ended {outcome} after using $3.00 of the $1.00 allowed"
    assert (need.kind, need.is_over) == ("spend", False)


@pytest.mark.parametrize(("before", "after", "left"), [(0.9, 0.05, [("spend", "cleared")]), (0.1, 0.8, [])])
def test_a_run_that_ended_near_its_limit_leaves_nothing_open(before, after, left):
    timeline = Timeline(LIMIT)
    spend(timeline, before)
    timeline.agent("scout", DONE)
    spend(timeline, after)
    assert unseen(timeline) == left


def test_the_nights_limit_binds_the_runs_that_call_a_model_until_the_night_ends():
    timeline = Timeline("[spend]\nper_night = 10")
    timeline.agent("scout", LegStarted(run="backup"))
    spend(timeline, 8, run="a")
    spend(timeline, 2, run="b")
    timeline.agent("scout", LegStarted(run="late-backup"), TurnTaken(run="late", turn=Turn(kind="tools")))
    assert warnings(timeline) == [("open", "tonight's runs have used $10.00 of the $10.00 allowed")]
    timeline.end_night()
    spend(timeline, 1, run="tomorrow")
    assert told_to_wrap_up(timeline) == ["a", "b", "late"]
    assert (warnings(timeline)[0][0], totals(timeline, "night")) == ("cleared", [10, 1])


def test_a_new_limit_applies_at_once():
    timeline = Timeline()
    spend(timeline, 5, run="a")
    timeline.configure("[spend]\nper_night = 4")
    timeline.configure("[spend]\nper_night = 40")
    timeline.agent("scout", LegStarted(run="b"))
    assert (told_to_wrap_up(timeline), warnings(timeline)[0][0]) == (["a"], "cleared")


def test_imported_spend_touches_no_limit():
    timeline = Timeline("[spend]\nper_run = 1\nper_night = 1")
    timeline.operator(RunImported(run="old", agent="scout"), UsageImported(run="old", usage=usage(50)))
    assert timeline.get(Run, "old").cost_usd == 50
    assert warnings(timeline) == told_to_wrap_up(timeline) == totals(timeline, "night") == []
