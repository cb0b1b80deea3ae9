"""A watch that is not watching says so wherever one might look."""

import resource
import shutil
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random

import httpx
import psutil
import pytest

from ops_bus.events.runs import Heartbeat
from ops_bus.formatting import DAY
from ops_console.health import find_service
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import by_hand
from ops_console.rules.runs.rows import Run
from ops_console.service.alarm import TITLE
from tests.support.faults import kill_service, server_pid, service_pid
from tests.support.processes import eventually, frozen, is_gone
from tests.support.timeline import Timeline, run_once
from tests.support.watch import Watch, watching
from tests.support.web import Inbox

UTC = '[night]\ntimezone = "UTC"\n'


@pytest.fixture
def inbox():
    with Inbox() as inbox:
        yield inbox


def config_for(inbox):
    return (
        f'{UTC}[legs]\nheartbeat = "0.6s"\nlost_after = "2s"\n'
        f'[notify]\nurls = ["json://{inbox.address}/notice"]\nreport = false\ngroup_wait = "0.1s"\n'
        f'deadman_url = "{inbox.url}/ping"\ndeadman_every = "0.2s"\n'
    )


def gauge(watch):
    page = httpx.get(find_service(watch.home).metrics_url, trust_env=False, timeout=30).text
    return next(line for line in page.splitlines() if line.startswith("ops_service_watching "))[-3:]


def fail_a_run(watch, agent):
    watch.cli("emit", "--agent", agent, stdin=f'{{"type":"leg_ended","run":"{agent}","outcome":"failed"}}')


def assert_all_commands_say(watch, words):
    eventually(lambda: words in " ".join(watch.json("status", status=None)["troubles"]))
    assert watch.json("status", status=1)["watching"] is False
    for command in ("up", "doctor", "report"):
        assert words in watch.cli(command, status=1).output, command


@contextmanager
def deleted(watch):
    for file in watch.home.folder.glob("record.db*"):
        file.unlink()
    yield "record.db"


@contextmanager
def replaced(watch):
    watch.cli("backup", "create", copy := watch.home.folder / "copy.db")
    for file in watch.home.folder.glob("record.db*"):
        file.unlink()
    copy.replace(watch.home.database)
    yield "backup restore"


@contextmanager
def damaged(watch):
    with watch.home.database.open("r+b") as file:
        file.write(b"\xff" * 4096 * 20)
    yield "is damaged"


@contextmanager
def without_its_log(watch):
    Path(f"{watch.home.database}-wal").write_bytes(b"")
    yield "record"


@contextmanager
def without_room(watch):
    service = psutil.Process(service_pid(watch))
    service.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    yield "cannot write the record"


@pytest.mark.parametrize(
    "harm",
    [
        deleted,
        replaced,
        damaged,
        without_its_log,
        pytest.param(without_room, marks=pytest.mark.skipif(not psutil.LINUX, reason="needs prlimit")),
    ],
)
def test_harm_to_the_record_shows_everywhere_and_in_one_notice(home, inbox, harm):
    with watching(home.folder, config_for(inbox)) as watch:
        eventually(lambda: inbox.at("/ping"))
        assert gauge(watch) == "1.0"
        with harm(watch) as words:
            eventually(lambda: gauge(watch) == "0.0" and find_service(home).outage)
            assert_all_commands_say(watch, words)
            pings = len(inbox.at("/ping"))
            eventually(lambda: inbox.at("/notice"))
            time.sleep(1)
            assert len(inbox.at("/ping")) == pings
            assert [each.json["title"] for each in inbox.at("/notice")] == [TITLE]


def test_a_deleted_record_is_rescued_whole(home):
    with watching(home.folder) as watch:
        fail_a_run(watch, "before")
        with deleted(watch):
            outage = eventually(lambda: find_service(home).outage)
        fail_a_run(watch, "meanwhile")
        watch.down()
        assert "is gone" in watch.cli("report", status=1).output
        watch.cli("backup", "restore", outage.partition("backup restore ")[2].partition("`")[0])
        assert [run.id for run in watch.rows(Run)] == ["before"]
        watch.up()
        eventually(lambda: [run.id for run in watch.rows(Run)] == ["before", "meanwhile"])


def test_a_service_whose_home_is_deleted_says_so_and_can_be_stopped_with_its_servers(home):
    with watching(home.folder) as watch:
        pids = [service_pid(watch), server_pid(watch)]
        home.folder.rename(aside := home.folder.with_name("aside"))
        shutil.rmtree(aside, ignore_errors=True)
        eventually(lambda: "rescued" in watch.cli("report", status=None).output)
        pids.append(server_pid(watch))
    eventually(lambda: all(map(is_gone, pids)))
    assert "rescued" in watch.cli("report", status=1).output


def test_a_record_that_is_emptied_at_rest_is_missed(home):
    with watching(home.folder) as watch:
        watch.down()
        home.database.write_bytes(b"")
        for command, status in (("report", 1), ("doctor", 1), ("up", 0)):
            assert "is gone" in watch.cli(command, status=status).output


def test_a_frozen_service_is_not_watching_until_it_thaws(home):
    with watching(home.folder) as watch:
        with frozen(service_pid(watch)):
            assert_all_commands_say(watch, "is frozen")
        eventually(lambda: watch.json("status", status=None)["watching"])


@pytest.mark.parametrize("is_on_stream", [False, True])
def test_a_watch_that_is_off_needs_you_unless_you_turned_it_off_and_nothing_waits(home, is_on_stream):
    def needs():
        return [need["text"] for need in watch.json("report", status=None)["needs_you"]]

    with watching(home.folder) as watch:
        kill_service(watch)
        assert "the service has stopped" in needs()[0]
        if is_on_stream:
            fail_a_run(watch, "meanwhile")
        watch.down()
        if not is_on_stream:
            assert needs() == []
            fail_a_run(watch, "meanwhile")
        assert "events wait" in needs()[0]
        watch.up()
        assert [need["kind"] for need in watch.json("report", status=1)["needs_you"]] == ["failed"]


def test_a_record_that_a_leap_left_in_the_future_is_set_back_and_notices_go_on(home, inbox):
    timeline = Timeline(config_for(inbox), start=time.time() - 5, path=home.database)
    timeline.sleep(365 * DAY)
    timeline.wait(1)
    run_once(timeline, "during", "during")
    timeline.commit()
    with watching(home.folder, config_for(inbox)) as watch:
        eventually(lambda: "came back" in " ".join(watch.json("status", status=None)["troubles"]))
        assert "came back" in watch.cli("up").output and "came back" in watch.cli("doctor", status=1).output
        fail_a_run(watch, "after")
        eventually(lambda: any("after" in each.json["message"] for each in inbox.at("/notice")))
        eventually(lambda: inbox.at("/ping"))
        assert max(run.at for run in watch.rows(Run)) < time.time()


@pytest.mark.parametrize(
    ("edit", "is_safe"), [("[findings]\ncap = 1", True), ('[legs]\nlost_after = "5m"', False)]
)
def test_a_start_puts_the_file_in_force_unless_that_would_lose_a_real_incident(home, edit, is_safe):
    timeline = Timeline(UTC, start=time.time() - 200, path=home.database)
    timeline.agent("site", Heartbeat(run="r"))
    timeline.wait(100)
    timeline.operator(by_hand(timeline.rows(Incident)[0].id, "real"))
    timeline.commit()
    with watching(home.folder, UTC + edit) as watch:
        eventually(lambda: not find_service(home).is_checking_policy)
        status = watch.json("status")
    assert (not status["edits_not_in_force"]) is is_safe
    assert any("1 incident labelled real would be lost" in each for each in status["troubles"]) is not is_safe


@pytest.mark.parametrize("seed", range(4))
def test_no_damage_to_a_record_at_rest_ends_in_a_traceback(home, seed):
    timeline = Timeline(UTC, start=time.time() - 200, path=home.database)
    for number in range(30):
        run_once(timeline, "site", f"r{number}", outcome="failed")
    timeline.commit().connection.close()
    content, dice = bytearray(home.database.read_bytes()), Random(seed)
    for _ in range(400):
        content[dice.randrange(4096, len(content))] = dice.randrange(256)
    home.database.write_bytes(content)
    for command in ("status", "report", "doctor"):
        Watch(home.folder).cli(command, status=1)
    assert "cannot back" in Watch(home.folder).cli("backup", "create", status=None).stderr


def test_the_file_wins_over_a_config_apply_that_was_queued_before_its_last_edit(home):
    (watch := Watch(home.folder, "[findings]\ncap = 5")).cli("config", "apply")
    with watching(home.folder, "[findings]\ncap = 7"):
        assert watch.json("report")["cap"] == 7
