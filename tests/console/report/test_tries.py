"""What the report and the commands say of tries, waits, retries and resumes."""

import pytest

from ops_bus.events.jobs import ResumeOrdered, RetryOrdered
from ops_bus.events.runs import HandedOff, LegEnded, UsageReported
from ops_bus.events.turns import Tokens, Usage
from ops_console.queries.nights import span_tonight
from ops_console.report.formats import as_markdown, as_text
from ops_console.report.headline import summary_of
from tests.support.commands import cli, cli_json
from tests.support.reports import MORNING, report_of
from tests.support.timeline import SLOW, Timeline
from tests.support.tries import NO_RETRY_LEFT, beat, begin, give_up, pause, take_start, tried

TOOK = "done after 3 tries: waited 2h10m for a usage limit, the check failed once"


@pytest.fixture
def timeline(home):
    return Timeline(SLOW, start=MORNING, path=home.database)


def test_a_run_that_recovered_needs_nobody_and_says_what_it_took(timeline):
    tried(timeline, "fixer", "r1", ("limit", 7800), ("check", 1))
    usage = UsageReported(run="r1", leg=3, usage=Usage(tokens=Tokens(input=9000), cost_usd=1.2))
    timeline.agent("fixer", usage, LegEnded(run="r1", leg=3, outcome="done", verified_by="check: pytest"))
    report = report_of(timeline)
    assert summary_of(report).startswith("nothing needs you, 0 filed, 1 run (1 recovered)")
    assert (report.failures, report.incidents) == ([], {})
    for text in (as_text(report), as_markdown(report), as_text(report_of(timeline, is_period=True))):
        assert f"fixer: {TOOK}; $1.20 [r1]" in text
    (entry,) = cli_json("report", "--night", report.night)["recovered"]
    assert (entry["tries"], entry["waited"], entry["troubles"]) == (3, 7800, {"limit": 1, "check": 1})
    assert TOOK in cli("runs", "list").output and TOOK in cli("agents", "show", "fixer").output
    shown = cli("runs", "show", "r1").output
    assert TOOK in shown and "check: pytest" in shown and "it met a usage limit  2h10m" in shown


def test_a_handoff_is_no_try(timeline):
    timeline.agent("fixer", HandedOff(run="r1"), LegEnded(run="r1", leg=2, outcome="done"))
    assert report_of(timeline).recovered == []


def test_many_recoveries_take_few_lines(timeline):
    for number in range(60):
        tried(
            timeline, "hourly" if number < 30 else f"job-{number}", f"r{number}", ("hang", 1), outcome="done"
        )
    report = report_of(timeline)
    _, first, *_, last = lines = as_text(report).partition("Recovered")[2].partition("\n\n")[0].splitlines()
    assert first == "  hourly: 30 runs done after 60 tries in all: it hung 30 times [r29]"
    assert (len(lines), last, len(report.recovered)) == (12, "  and 21 more", 60)


@pytest.mark.parametrize(
    ("trouble", "headline", "line"),
    [
        (
            "limit",
            "1 run still waiting for a usage limit",
            "still waiting for a usage limit, until 25 Dec 09:00",
        ),
        ("outage", "1 run still being tried", "still waiting for the provider, until 25 Dec 09:00"),
        ("crash", "1 run still being tried", "still running, on try 1"),
    ],
)
def test_a_run_that_is_held_up_in_the_morning_is_not_done(timeline, trouble, headline, line):
    timeline.wait(24 * 3600 - 600)
    pause(timeline, "fixer", "r1", 1, trouble, 7800)
    beat(timeline, "fixer", "r1", 1, 660)
    report = report_of(timeline)
    assert report.finished and report.recovered == []
    assert summary_of(report).startswith(f"nothing needs you, {headline}, ")
    assert f"Not done yet: 1 run\n  fixer: {line} [r1]" in as_text(report)
    (entry,) = cli_json("report", "--night", report.night)["unfinished"]
    assert entry["waited"] == 0 and (entry["goes_on_at"] or "2026-12-25").startswith("2026-12-25")


def test_a_wait_that_was_stopped_does_not_count_as_waited_out(timeline):
    pause(timeline, "fixer", "r1", 1, "limit", 7800)
    timeline.agent("fixer", LegEnded(run="r1", outcome="stopped"))
    timeline.operator(ResumeOrdered(run="r1"))
    take_start(timeline, "fixer", "done")
    assert "fixer: done after 2 tries: resumed once after it had ended [r1]" in as_text(report_of(timeline))


def test_a_run_that_gave_up_says_after_how_many_tries_and_why(timeline):
    give_up(timeline, "fixer", "r1")
    tried(timeline, "keyless", "r2", outcome="failed", reason="401", gave_up="the key was refused")
    report = report_of(timeline)
    for text in (
        as_text(report),
        cli("runs", "list").output,
        " ".join(each.text for each in report.needs_you),
    ):
        assert f"gave up after 2 tries: {NO_RETRY_LEFT}" in text
        assert "not tried again: the key was refused" in text


def test_a_failure_follows_its_retries_to_the_last(timeline):
    give_up(timeline, "fixer", "r1")
    timeline.operator(RetryOrdered(of="r1", run="r2"))
    take_start(timeline, "fixer")
    assert "retried as r2: running; has not worked since" in as_text(report_of(timeline))
    timeline.agent("fixer", LegEnded(run="r2", outcome="failed", reason="another cause"))
    timeline.operator(RetryOrdered(of="r2", run="r3"))
    take_start(timeline, "fixer", "done")
    report = report_of(timeline, span_tonight)
    assert [(each.retried_as, each.retry_state) for each in report.failures] == [("r3", "done")] * 2
    assert not report.needs_you
    assert "r3 (done)" in cli("runs", "show", "r1").output


def test_a_failure_that_was_resumed_to_done_says_so(timeline):
    give_up(timeline, "fixer", "r1")
    timeline.operator(ResumeOrdered(run="r1"))
    take_start(timeline, "fixer", "done")
    text = as_text(report_of(timeline))
    assert "nothing needs you" in text and "gave up" not in text
    assert "fixer: done after 3 tries: the command failed once, resumed once after it had ended" in text


def test_an_id_that_is_used_again_is_no_resume(timeline):
    give_up(timeline, "fixer", "r1")
    timeline.wait("2h")
    begin(timeline, "fixer", "r1")
    timeline.agent("fixer", LegEnded(run="r1", outcome="done"))
    assert "resumed" not in as_text(report := report_of(timeline)) and report.recovered == []


def test_agents_say_which_are_jobs(timeline, home):
    home.config.write_text('[agents.fixer]\ncommand = "true"\n[agents.watched]')
    assert {each["name"]: each["is_job"] for each in cli_json("agents", "list")} == {
        "fixer": True,
        "watched": False,
    }
    assert "starts only with `ops-console agents start fixer`" in cli("agents", "show", "fixer").output
