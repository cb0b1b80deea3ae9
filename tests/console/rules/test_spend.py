import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from prometheus_client import CollectorRegistry

from ops_bus.events.history import RunImported, UsageImported
from ops_bus.events.runs import LegStarted, TurnTaken, UsageReported
from ops_bus.events.turns import Tokens, Turn
from ops_console.health import Health
from ops_console.metrics import RecordCollector
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import Spend
from tests.support.spend import report, said, spend, total, totals, usage
from tests.support.timeline import Timeline

MESSAGE = "msg_01XFDUDYJgAACzvnptvVoYEL"


def test_a_message_counts_once_however_it_is_reported():
    timeline, same = Timeline(), usage(0.5, message=MESSAGE)
    timeline.agent("scout", TurnTaken(run="r", turn=Turn(kind="text", usage=same)))
    timeline.restart()
    spend(timeline, 0.5, message=MESSAGE)
    timeline.operator(RunImported(run="fork", agent="scout"), UsageImported(run="fork", usage=same))
    run = timeline.get(Run, "r")
    assert (run.tokens, run.cost_usd) == (Tokens(input=100, output=10), 0.5)
    assert timeline.get(Run, "fork").tokens == Tokens()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 500)), min_size=1))
def test_the_largest_report_of_each_message_counts_in_any_order(reports):
    timeline = Timeline()
    for number, output in reports:
        spend(timeline, output / 100, output=output, message=f"{MESSAGE}{number}")
    largest = dict(sorted(reports))
    run = timeline.get(Run, "r")
    assert run.tokens == Tokens(input=100 * len(largest), output=sum(largest.values()))
    assert [run.cost_usd] * 2 == totals(timeline, "night") + totals(timeline, "hour")
    assert run.cost_usd == pytest.approx(sum(largest.values()) / 100)


def test_reports_without_an_id_all_count_and_a_short_id_holds_only_within_its_run():
    timeline = Timeline()
    for run, message in [("a", ""), ("a", ""), ("a", "chatcmpl-7"), ("b", "chatcmpl-7"), ("b", "chatcmpl-7")]:
        spend(timeline, 1, run=run, message=message)
    assert [timeline.get(Run, run).cost_usd for run in "ab"] == [3, 1]


def test_a_run_that_dies_keeps_what_it_has_spent():
    timeline = Timeline()
    spend(timeline, 1.25)
    timeline.wait("2m")
    run = timeline.get(Run, "r")
    assert (run.state, run.cost_usd, totals(timeline, "night")) == ("lost", 1.25, [1.25])


def test_a_cost_is_unknown_and_not_zero_until_every_message_has_a_price():
    timeline = Timeline()
    timeline.agent("scout", LegStarted(run="r"))
    assert timeline.get(Run, "r").cost_usd is None
    spend(timeline, None, message=MESSAGE)
    spend(timeline, 2)
    run = timeline.get(Run, "r")
    assert (run.tokens.input, run.cost_usd, totals(timeline, "run")) == (200, None, [2])
    spend(timeline, 1, message=MESSAGE)
    assert timeline.get(Run, "r").cost_usd == 3


def counted(timeline):
    run = timeline.get(Run, "r")
    return run.tokens.output, run.cost_usd


TOTALS = {
    "a higher cost": ([said(1), total(3, 25)], 25, 3),
    "a lower cost": ([said(1), said(1), total(0.5, 20)], 20, 0.5),
    "a lower cost that lacks messages": ([said(1), said(1), total(0.5, 15)], 20, 2),
    "it prices what had no price": ([said(None), said(None), total(2, 20)], 20, 2),
    "later messages add on top": ([said(1), total(2, 20), said(1)], 30, 3),
    "until the next": ([said(1), total(2, 20), said(1), total(2.5, 30)], 30, 2.5),
    "a repeated one": ([total(2, 20), said(1), total(2, 20)], 30, 3),
    "an older one": ([total(2, 20), total(1, 10)], 20, 2),
    "an empty one, as after a crash": ([said(1), total(0, 0)], 10, 1),
    "other sessions stay": ([said(1), said(1, session="t"), said(1, session=""), total(5, 10)], 30, 7),
    "no session: the whole run": ([said(1, session=""), said(None), total(5, 25, session="")], 25, 5),
    "no cost": ([said(1), total(None, 25)], 25, 1),
    "no cost and no message": ([total(None, 25)], 25, None),
    "no cost, then one": ([said(None), total(None, 25), total(2, 25)], 25, 2),
    "a covered message grows": ([said(None, 1, "m"), total(2, 20), said(1, 20, "m")], 20, 2),
    "a covered message gets a price": ([said(None, 1, "m"), total(None, 20), said(1, 20, "m")], 20, 1),
    "a message names its session late": ([said(1, 10, "m", ""), said(1, 10, "m"), total(2, 20)], 20, 2),
    "a reply with no tokens and no model": ([said(1), said(None, 0), said(None, 0, "m")], 10, 1),
}


@pytest.mark.parametrize(("usages", "tokens", "usd"), TOTALS.values(), ids=TOTALS)
def test_a_programs_own_total_replaces_what_was_counted(usages, tokens, usd):
    timeline = Timeline()
    for each in usages:
        report(timeline, each)
        timeline.restart()
    assert counted(timeline) == (tokens, usd)
    for period in ("night", "hour"):
        (spent,) = timeline.rows(Spend, state=period)
        assert (spent.amount.tokens.output, spent.amount.cost_usd) == (tokens, usd)


def test_a_second_import_of_messages_and_totals_adds_nothing():
    timeline = Timeline()
    usages = [said(None, 10, "a"), total(2, 15), said(None, 10, "b"), total(3, 30), said(1, 10, "c")]
    events = [UsageImported(run="r", usage=each) for each in usages]
    timeline.operator(RunImported(run="r", agent="scout"), *events)
    assert counted(timeline) == (40, 4)
    timeline.operator(*events)
    assert counted(timeline) == (40, 4)


def test_a_lower_total_leaves_no_hour_below_zero():
    timeline = Timeline()
    report(timeline, said(3))
    timeline.sleep("1h")
    report(timeline, total(1, 10))
    assert (counted(timeline), totals(timeline, "hour")) == ((10, 1), [3, 0])


def test_absurd_counts_leave_the_record_readable():
    timeline = Timeline()
    for _ in range(3):
        spend(timeline, 1, output=10**12)
    assert timeline.rows(Run)[0].tokens.output == 10**12


def test_the_counters_add_up_all_nights_and_leave_imports_out(home):
    timeline, registry = Timeline(path=home.database), CollectorRegistry()
    registry.register(RecordCollector(home, Health(home)))
    spend(timeline, 0.5)
    timeline.sleep("2d")
    spend(timeline, 0.25, run="later", output=5)
    timeline.operator(RunImported(run="old", agent="scout"), UsageImported(run="old", usage=usage(9)))
    timeline.commit()
    assert totals(timeline, "night") == [0.5, 0.25]
    assert registry.get_sample_value("ops_cost_usd_total") == 0.75
    assert registry.get_sample_value("ops_tokens_total", {"kind": "output"}) == 15
    timeline.agent("scout", UsageReported(run="later", usage=replace(usage(0.1, 5), is_total=True)))
    timeline.commit()
    assert totals(timeline, "night") == [0.5, 0.1]
    assert registry.get_sample_value("ops_cost_usd_total") == 0.75  # A fall would read as a restart.
