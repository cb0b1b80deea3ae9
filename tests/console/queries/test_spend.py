import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from ops_agents.clis.registry import CLIS
from ops_agents.sessions.counting import total_since
from ops_bus.events.history import RunImported, UsageImported
from ops_bus.events.runs import UsageReported
from ops_bus.events.turns import Share, Tokens, Usage
from ops_console.queries.spend import NOT_RECORDED, cost_in_words, costs, costs_of
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend_models import MAX_MODELS, OTHER_MODELS
from tests.support.spend import report, said, total
from tests.support.timeline import Timeline


def by(model, usage, *shares):
    parts = tuple(
        Share(model=name, tokens=Tokens(output=output), cost_usd=usd) for name, usd, output in shares
    )
    return replace(usage, model=model, shares=parts)


def models(timeline):
    return {
        name: (each.cost_usd, each.tokens.total) for name, each in costs(timeline.commit()).by_model.items()
    }


DIVISIONS = {
    "two models": ([by("a", said(1)), by("b", said(2)), by("a", said(3))], {"a": (4, 20), "b": (2, 10)}),
    "a message told twice": ([by("a", said(1, 5, "m")), by("a-2026", said(2, 10, "m"))], {"a": (2, 10)}),
    "its model is named late": ([said(None, 5, "m"), by("a", said(2, 10, "m"))], {"a": (2, 10)}),
    "no model": ([said(1), by("a", said(2))], {"a": (2, 10), NOT_RECORDED: (1, 10)}),
    "no price": ([by("a", said(1)), by("b", said(None))], {"a": (1, 10), "b": (None, 10)}),
    "a share": ([by("a", said(3, 30), ("b", 2.5, 10))], {"a": (0.5, 20), "b": (2.5, 10)}),
    "a share with no cost of its own": (
        [by("a", said(3, 30), ("b", None, 10))],
        {"a": (2, 20), "b": (1, 10)},
    ),
    "a share with no price": ([by("a", said(None, 30), ("b", None, 10))], {"a": (None, 20), "b": (None, 10)}),
    "a share that is told late": (
        [by("a", said(1, 5, "m")), by("a", said(3, 30, "m"), ("b", 2, 10))],
        {"a": (1, 20), "b": (2, 10)},
    ),
    "a total by model": (
        [by("alias", said(5)), by("", total(3, 30), ("a", 2.5, 20), ("b", 0.5, 10))],
        {"a": (2.5, 20), "b": (0.5, 10)},
    ),
    "it only renames": ([by("alias", said(5)), by("", total(5, 10), ("a", 5, 10))], {"a": (5, 10)}),
    "a plain total": ([by("a", said(1)), by("b", said(3)), total(2, 40)], {"a": (0.5, 20), "b": (1.5, 20)}),
    "it prices a model": (
        [by("a", said(1)), by("b", said(None)), total(5, 20)],
        {"a": (1, 10), "b": (4, 10)},
    ),
    "it leaves nothing for it": (
        [by("a", said(1)), by("b", said(None)), total(1, 20)],
        {"a": (0.5, 10), "b": (0.5, 10)},
    ),
    "it lacks messages": ([by("a", said(2, 20)), by("", total(1, 10), ("b", 1, 10))], {"a": (2, 20)}),
    "it has no cost": (
        [by("", total(None, 30), ("a", 1, 20), ("b", None, 10))],
        {"a": (None, 20), "b": (None, 10)},
    ),
    "other sessions stay": (
        [by("a", said(1, session="t")), by("b", said(1)), total(5, 10)],
        {"a": (1, 10), "b": (5, 10)},
    ),
}


@pytest.mark.parametrize(("usages", "expected"), DIVISIONS.values(), ids=DIVISIONS)
def test_a_runs_cost_is_divided_among_its_models(usages, expected):
    timeline = Timeline()
    report(timeline, *usages)
    assert models(timeline) == expected


_names, _usd = st.sampled_from(["", "a", "b", "c"]), st.none() | st.floats(0, 5)
_tokens = st.builds(Tokens, input=st.integers(0, 50), output=st.integers(0, 50))
_usages = st.builds(
    Usage,
    tokens=_tokens,
    model=_names,
    cost_usd=_usd,
    message=st.sampled_from(["", "m", "a-message-with-a-long-id"]),
    session=st.sampled_from(["", "s", "t"]),
    is_total=st.booleans(),
    shares=st.lists(st.builds(Share, tokens=_tokens, model=_names, cost_usd=_usd), max_size=2).map(tuple),
)


def _output(count, **fields):
    return "old", Usage(tokens=Tokens(output=count), **fields)


@example(  # The last takes back more than the unnamed model still has.
    [
        _output(1, session="s"),
        _output(1, model="a", is_total=True),
        _output(2, shares=(Share(tokens=Tokens(output=2), model="a"),)),
    ]
)
@given(st.lists(st.tuples(st.sampled_from(["live", "old"]), _usages), max_size=12))
def test_the_models_add_up_to_the_runs_whatever_is_reported(reports):
    timeline = Timeline()
    timeline.operator(RunImported(run="old", agent="archive"))
    for run, usage in reports:
        if run == "live":
            assert timeline.agent("scout", UsageReported(run=run, usage=usage)) is None
        else:
            assert timeline.operator(UsageImported(run=run, usage=usage)) is None
    found, runs = costs(timeline.commit()), timeline.rows(Run)
    parts = found.by_model.values()
    assert sum((each.tokens for each in parts), Tokens()) == sum((run.tokens for run in runs), Tokens())
    assert sum(each.usd for each in parts) == pytest.approx(found.total.usd, abs=1e-8)
    assert any(each.unpriced for each in parts) == bool(found.total.unpriced)
    assert {name: each.cost_usd for name, each in found.by_agent.items() if each.cost_usd is not None} == {
        run.agent: run.cost_usd for run in runs if run.cost_usd is not None
    }


def test_a_run_counts_whole_in_the_span_in_which_it_began():
    timeline = Timeline()
    began = timeline.now
    report(timeline, by("a", said(1)))
    timeline.sleep("1h")
    report(timeline, by("a", said(1)))
    timeline.agent("fixer", UsageReported(run="f", usage=by("b", said(None))))
    timeline.operator(RunImported(run="old", agent="scout"), UsageImported(run="old", usage=by("b", said(4))))
    timeline.operator(RunImported(run="old", agent="scout", at=began - 100))  # An earlier file of it.
    record = timeline.commit()

    def words(amounts):
        return [(name, cost_in_words(each)) for name, each in amounts.items()]

    assert words(costs(record).by_agent) == [("scout", "$6.00"), ("fixer", "unknown")]
    assert words(costs(record).by_model) == [("b", "$4.00+"), ("a", "$2.00")]
    assert words(costs(record, began, began + 1).by_agent) == [("scout", "$2.00")]
    assert words(costs(record, until=began).by_model) == [("b", "$4.00")]
    assert words(costs(record, agent="fixer").by_model) == [("b", "unknown")]
    assert costs_of(record, {"r": "scout", "f": "fixer"}) == costs(record, began)


def test_a_gateway_that_makes_up_names_does_not_swell_the_run():
    timeline = Timeline()
    report(timeline, *(by(f"model-{number}", said(1)) for number in range(MAX_MODELS + 5)))
    assert len(models(timeline)) == MAX_MODELS + 1
    assert models(timeline)[OTHER_MODELS] == (5, 50)


def test_claude_codes_own_total_says_what_each_model_cost_since_the_session_was_resumed():
    reader, timeline = CLIS["claude-code"].stream(), Timeline()
    for at, opus, haiku in [(10, 2.0, 0.25), (30, 5.0, 0.5)]:
        used = {"opus[1m]": (opus, at), "haiku": (haiku, 2 * at)}
        by_model = {name: {"costUSD": usd, "outputTokens": tokens} for name, (usd, tokens) in used.items()}
        reader.last_at = at
        reader._saw_total(by_model, opus + haiku)
    report(timeline, total_since([reader], 20))
    assert models(timeline) == {"opus": (3, 20), "haiku": (0.25, 40)}
