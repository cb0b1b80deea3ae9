import json
import time

import pytest

from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import UsageReported
from ops_bus.events.turns import Tokens, Usage
from ops_bus.formatting import DAY
from ops_console.queries.nights import span_since
from ops_console.report.formats import as_markdown, as_text
from tests.support.commands import cli
from tests.support.reports import MORNING, fail, report_of
from tests.support.timeline import SLOW, Timeline, run_once


def spend(timeline, agent, run, model, cost):
    usage = Usage(tokens=Tokens(input=1500), cost_usd=cost, model=model)
    timeline.agent(agent, UsageReported(run=run, usage=usage))
    run_once(timeline, agent, run)


@pytest.fixture(scope="module")
def week():
    timeline = Timeline(SLOW, start=MORNING - 2 * DAY)
    spend(timeline, "writer", "before", "big", 100.0)
    timeline.agent("writer", FindingRaised(title="Filed before the week"))
    timeline.wait("2d")
    fail(timeline, "site_check", "r1", "KeyError: 'x'")
    timeline.agent("site_check", FindingRaised(title="Version 5.0 costs $0.42 more", severity="high"))
    timeline.wait("1d")
    spend(timeline, "site_check", "r2", "small", 0.42)
    timeline.sleep("2h")
    timeline.wait("1d")
    spend(timeline, "writer", "r3", "big", 2.0)
    spend(timeline, "writer", "r4", "local", None)
    fail(timeline, "backup", "r5", "No space left on device")
    return report_of(timeline, lambda record, now: span_since(record, MORNING, now), is_period=True)


def sections(page):
    return {part.partition(":")[0]: part for part in page.split("\n## ")}


def test_the_page_tells_the_period_and_nothing_from_before_it(week):
    page = sections(as_markdown(week))
    assert "3 agents made 5 runs: 3 succeeded, 2 failed." in as_markdown(week)
    assert "| site_check | 2 | 1 | 1 | 0 |" in page["What ran"]
    assert "- `No space left on device` — 1 failed in backup" in page["What failed, and has not worked since"]
    assert "- `KeyError: 'x'` — 1 failed in site_check" in page["What failed, and then recovered"]
    assert page["Findings filed"].count("\n- ") == 1
    assert "- high: Version 5.0 costs $0.42 more (site_check" in page["Findings filed"]
    assert "| writer | at least $2.00 | 3k |\n| site_check | $0.42 | 1.5k |" in page["Cost by agent"]
    assert "| big | $2.00 | 1.5k |\n| small | $0.42 | 1.5k |\n| local | unknown |" in page["Cost by model"]
    assert "- not watching for 2h10m from 25 Dec 07:01" in page["What was not watched"]


def test_each_cause_is_said_once_and_nothing_is_escaped(week):
    for page in (as_markdown(week), as_text(week)):
        assert (page.count("KeyError"), page.count("No space"), page.count("\\")) == (1, 1, 0)


def test_the_command_takes_a_period_in_the_nights_zone_and_keeps_its_exit_status(home):
    timeline = Timeline('[night]\ntimezone = "Asia/Tokyo"', path=home.database, start=time.time() - 120)
    fail(timeline, "sync", "r1", "The key was revoked")
    timeline.commit()
    report = json.loads(cli("report", "--since", "7D", "--json", status=1).stdout)
    (failure,) = report["failures"]
    assert (report["is_period"], failure["cause"], failure["run"]) == (True, "The key was revoked", "r1")
    assert failure["needs"] == [report["needs_you"][0]["id"]] and "T" in failure["last_at"]
    assert "from 1 Mar 2020 09:00 to" in cli("report", "--since", "2020-03-01T00:00Z", status=1).stdout
    assert "from 1 Mar 2020 00:00 to" in cli("report", "--since", "2020-03-01", status=1).stdout


@pytest.mark.parametrize(
    ("arguments", "why"), [(["2200-01-01"], "in the future"), (["7d", "--night", "tonight"], "not both")]
)
def test_a_period_that_cannot_be_reported_is_bad_input(arguments, why):
    assert why in cli("report", "--since", *arguments, status=2).stderr
