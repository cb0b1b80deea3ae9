"""Starting a job, retrying and resuming a run, and how tries look."""

from contextlib import asynccontextmanager

import pytest

from ops_bus.events.jobs import ResumeOrdered, StartOrdered
from ops_console.rules.jobs.rows import Start
from ops_console.tui.commands.registry import offers
from tests.support.busy_night import CONFIG, fail
from tests.support.console import LARGE, SMALL, TimelinePublisher, console_over
from tests.support.timeline import Timeline, incidents, run_once
from tests.support.tries import NO_RETRY_LEFT, beat, give_up, pause, take_start, tried

JOB = f'{CONFIG}[agents.fixer]\ncommand = "mend --all"\ncron = "0 1 * * *"\n[agents.watched]\n'


@pytest.fixture
def night(home, monkeypatch):
    timeline = Timeline(JOB, path=home.database)
    monkeypatch.setattr(
        "ops_console.publishing.Publisher", lambda _, sender: TimelinePublisher(timeline, sender)
    )
    return timeline


@pytest.fixture
def open_console(night, home):
    @asynccontextmanager
    async def opened(size=LARGE, **options):
        opening = console_over(night, home, size, **options)
        home.config.write_text(JOB)
        async with opening as console:
            yield console

    return opened


def failed_job(night, run="r1"):
    night.operator(StartOrdered(agent="fixer", run=run))
    return take_start(night, "fixer", "failed")


def wanted(night):
    return [(each.cause, each.of) for each in night.rows(Start, state="wanted")]


def offered(console):
    return {each.command.name for each in offers(console.app.state) if each.rows} & {
        "start",
        "retry",
        "resume",
    }


async def test_only_a_job_at_rest_is_started_and_only_once_confirmed(open_console, night):
    async with open_console() as console:
        await console.go("watched")
        assert offered(console) == set()
        await console.press("8")
        assert "fixer · job" in console.selected and "in 5h" in console.selected
        await console.press("b")
        await console.sees("It runs: mend --all")
        await console.press("escape")
        assert wanted(night) == []
        await console.press("enter", "b", "enter")
        await console.is_told("Start ordered")
        assert wanted(night) == [("operator", "")]
        take_start(night, "fixer")
        night.commit()
        await console.refresh()
        assert offered(console) == set()


@pytest.mark.parametrize("keys", ["1", "2", "5", "8", "1 enter", "2 enter", "8 enter"])
async def test_a_failure_is_retried_from_wherever_it_shows(open_console, night, keys):
    failed_job(night)
    async with open_console(SMALL) as console:
        await console.press(*keys.split())
        assert "r retry" in console.lines[-1] and {"retry", "resume"} <= offered(console)
        await console.press("r")
        await console.sees("Only run r1")
        await console.press("enter")
        await console.is_told("Retry ordered")
    assert wanted(night) == [("retry", "r1")]


async def test_a_run_whose_command_is_not_known_is_offered_nothing(open_console, night):
    run_once(night, "watched", "r1", outcome="failed")
    async with open_console() as console:
        for view in "125":
            await console.press(view)
            assert offered(console) == set()


async def test_a_refusal_comes_before_the_question_and_leaves_out_only_its_own_run(open_console, night):
    failed_job(night)
    night.wait("1m")
    fail(night, "script", "r2", "KeyError: 'x'")
    async with open_console() as console:
        await console.press("2", "c")
        await console.is_told("Refused: run r2 cannot be resumed: its command is kept only with its output")
        assert wanted(night) == []
        await console.press("ctrl+a", "r")
        await console.sees("Left out: 1 of the marked")
        await console.press("enter")
        await console.is_told("Retry ordered")
    assert wanted(night) == [("retry", "r1")]


async def test_a_failure_that_was_resumed_says_so_and_is_offered_nothing_more(open_console, night):
    night.operator(ResumeOrdered(run=failed_job(night)))
    take_start(night, "fixer")
    async with open_console() as console:
        assert "resumed: running" in console.selected and offered(console) == set()
        await console.press("2")
        assert "on try 2: resumed once" in console.selected


async def test_a_read_only_console_starts_nothing(open_console, night):
    failed_job(night)
    async with open_console(read_only=True) as console:
        await console.press("r")
        await console.is_told("read-only: cannot retry")


async def test_a_page_shows_each_try_and_the_outcome_what_it_took(open_console, night):
    tried(night, "fixer", "r1", ("limit", 7800), ("check", 1), outcome="done", verified_by="check: pytest")
    give_up(night, "watched", "r2")
    night.end_night()
    async with open_console() as console:
        await console.sees(
            "✓ fixer: done after 3 tries: waited 2h10m for a usage limit, the check failed once"
        )
        await console.sees("┄ waited")
        await console.go("r1")
        for words in (
            "it met a usage limit · waited 2h10m · You've hit",
            "test_total",
            "verified   check: pytest",
        ):
            assert words in console.text
        assert "handed off" not in console.text
        for place in ("r2", incidents(night, "failed")[0].id):
            await console.go(place)
            assert f"gave up after 2 tries: {NO_RETRY_LEFT}" in console.text


async def test_a_wait_for_a_limit_is_no_trouble_and_uses_no_budget(open_console, night):
    pause(night, "fixer", "r1", 1, "limit", 7800)
    beat(night, "fixer", "r1", 1, 7200)
    night.wait("1m")
    async with open_console(SMALL) as console:
        assert "Nothing needs you" in console.text
        assert " 0s of 1h" in console.text and "goes on at 22:10" in console.text
