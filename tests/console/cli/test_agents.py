import time

import pytest

from ops_bus.events.history import EndImported, RunImported
from ops_bus.events.runs import UsageReported
from ops_bus.events.turns import Tokens, Usage
from ops_bus.formatting import DAY
from ops_console.queries.needs import needs_you
from tests.support.commands import cli, cli_json
from tests.support.timeline import SLOW, Timeline, run_once, writer_to

KEYS = {"name", "state", "last_success_at", "next_at", "runs", "done", "cost_usd", "muted_until"}


def spent(timeline, agent, run, usd, model):
    usage = Usage(tokens=Tokens(output=10), cost_usd=usd, model=model)
    timeline.agent(agent, UsageReported(run=run, usage=usage))


@pytest.fixture
def timeline(home, monkeypatch):
    timeline = Timeline(
        f'{SLOW}[agents.fixer]\nevery = "7d"', start=time.time() - 3 * DAY, path=home.database
    )
    spent(timeline, "fixer", "f1", 2, "opus")
    run_once(timeline, "fixer", "f1")
    timeline.now += 3 * DAY - 60
    for number, reason in enumerate(["timed out after 31s", "timed out after 45s", "\x1b[2Jno key"], 2):
        spent(timeline, "fixer", f"f{number}", 0.5, "haiku")
        run_once(timeline, "fixer", f"f{number}", outcome="failed", reason=reason)
    spent(timeline, "scout", "s1", None, "novel")
    run_once(timeline, "scout", "s1")
    long_ago = {"run": "old", "at": timeline.now - 200 * DAY}
    timeline.operator(RunImported(**long_ago, agent="codex"), EndImported(**long_ago, outcome="done"))
    timeline.commit()
    home.config.write_text('[agents.backup]\ncron = "0 1 * * *"')
    monkeypatch.setattr("ops_console.cli.commands.agents.write", lambda *events: writer_to(timeline)(events))
    return timeline


def figures(*options):
    rows = cli_json("agents", "list", *options)
    assert all(row.keys() >= KEYS for row in rows)
    return [(row["name"], row["state"], row["runs"], row["done"], row["cost_usd"]) for row in rows]


def test_since_narrows_the_figures_but_leaves_out_no_agent(timeline):
    rest = [("scout", "ok", 1, 1, None)]
    declared = ("backup", "never_ran", 0, 0, None)
    assert figures() == [("fixer", "failing", 4, 1, 3.5), declared, ("codex", "ok", 1, 1, None), *rest]
    assert figures("--since", "1d") == [
        ("fixer", "failing", 3, 0, 1.5),
        declared,
        ("codex", "ok", 0, 0, None),
        *rest,
    ]


def test_the_list_says_what_it_covers_and_shows_no_unknown_cost_as_nothing(timeline):
    text = cli("agents", "list").stdout
    assert (
        "runs and cost over all history" in text
        and "runs and cost since" in cli("agents", "list", "--since", "1d").stdout
    )
    lines = {line.split()[0]: line for line in text.splitlines() if line}
    assert "unknown" in lines["scout"] and "unknown" in lines["novel"] and "$0.00" not in text
    assert "200d ago" in lines["codex"] and "never" in lines["backup"]
    assert "not in force" in lines["backup:"] and "no key" in lines["fixer:"]


def test_show_counts_causes_nights_and_models(timeline):
    shown = cli_json("agents", "show", "fixer", "--limit", 2)
    assert [(each["runs"], each["last_run"]) for each in shown["causes"]] == [(2, "f3"), (1, "f4")]
    assert [each["verdict"] for each in shown["nights"] if each["runs"]] == ["good", "bad"]
    assert [(each["model"], each["cost_usd"]) for each in shown["models"]] == [("opus", 2), ("haiku", 1.5)]
    assert ([each["id"] for each in shown["run_list"]], shown["schedule"]) == (["f4", "f3"], "every 7d")
    text = cli("agents", "show", "fixer", "--since", "1d").stdout
    assert "timed out after 45s" in text and "opus" not in text and "\x1b" not in text


def test_a_mute_holds_the_incidents_back_and_leaves_the_state_true(timeline):
    muted = cli_json("agents", "mute", "fixer", "--for", "2h")
    assert (muted["state"], bool(muted["muted_until"]), needs_you(timeline.record)) == ("failing", True, [])
    text = cli("agents", "list").stdout
    assert (
        "failing, muted" in text and "fixer: [muted until" in text and max(map(len, text.splitlines())) <= 80
    )
    assert cli("agents", "unmute", "fixer").stdout == "fixer  not muted\n"
    assert {need.agent for need in needs_you(timeline.record)} == {"fixer"}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("show Fixer", 1, "no agent 'Fixer'; did you mean fixer?"),
        ("mute fix --for 1h", 1, "did you mean fixer?"),
        ("unmute zzz", 1, "`ops-console agents list` shows them all"),
        ("mute fixer", 2, "--for"),
        ("mute fixer --for 0", 2, "not a duration"),
    ],
)
def test_a_mistake_is_named(timeline, words, status, said):
    assert said in cli("agents", *words.split(), status=status).stderr


def test_an_empty_home_says_what_to_do_even_with_a_broken_config(home):
    home.config.write_text("[agents")
    result = cli("agents", "list")
    assert "No agents" in result.stdout and "config file" in result.stderr
    assert cli_json("agents", "list") == []
