from datetime import datetime

import pytest

from ops_bus.config.file import BadConfig, parse_config
from ops_bus.events.tasks import SensorBid, SensorRan
from ops_console.queries.sensors import sensor_views
from ops_console.rules.schedules.sensors import Sensor, SensorRun
from tests.support.task_queue import Queue
from tests.support.timeline import SLOW, incidents

HOURLY = '[sensors.audit]\nevery = "1h"\n'


def bid(timeline, host="one"):
    """The id of the bid, if it won."""
    name = f"b-{timeline.world.position}"
    timeline.sidecar(host, SensorBid(sensor="audit", bid=name))
    return name if timeline.get(SensorRun, name) else None


def run_for(timeline, duration, error="", hosts=("one",)):
    """The seconds, from now, at which the sensor started."""
    began, starts = timeline.now, []

    def race():
        for host in hosts:
            if won := bid(timeline, host):
                starts.append(timeline.now - began)
                timeline.sidecar(host, SensorRan(bid=won, error=error))

    race()
    timeline.wait(duration, race)
    return starts


def test_with_several_sidecars_a_sensor_runs_once_per_interval():
    timeline = Queue('[sensors.audit]\nevery = "2m"')
    assert run_for(timeline, "7m", hosts=("one", "two", "three")) == [0, 120, 240, 360]


def test_late_starts_do_not_add_up():
    assert run_for(Queue('[sensors.audit]\nevery = "32s"'), "100s") == [0, 35, 65, 100]


def test_cron_goes_by_the_time_zone_of_the_night():
    timeline = Queue('[night]\ntimezone = "Europe/Berlin"\n[sensors.audit]\ncron = "10 21 * * *"')
    assert run_for(timeline, "20m") == [600]


@pytest.mark.parametrize(
    ("start", "cron", "hours"),
    [
        ("2026-10-25T01:50+02:00", "30 2 * * *", [2 / 3]),
        ("2026-10-25T02:10+01:00", "30 2 * * *", []),
        ("2026-10-25T01:50+02:00", "30 * * * *", [2 / 3, 5 / 3, 8 / 3]),
        ("2027-03-28T01:00+01:00", "30 2 * * *", [1]),
    ],
)
def test_a_change_of_the_clocks_neither_repeats_nor_skips_a_run(start, cron, hours):
    config = SLOW + f'[night]\ntimezone = "Europe/Berlin"\n[sensors.audit]\ncron = "{cron}"'
    timeline = Queue(config, start=datetime.fromisoformat(start).timestamp())
    assert run_for(timeline, "3h") == pytest.approx([each * 3600 for each in hours])


def test_a_sensor_that_runs_late_in_the_repeated_hour_runs_once():
    config = SLOW + '[night]\ntimezone = "Europe/Berlin"\n[sensors.audit]\ncron = "30 2 * * *"'
    timeline = Queue(config, start=datetime.fromisoformat("2026-10-25T01:00+02:00").timestamp())
    timeline.sleep("2h")
    assert run_for(timeline, "2h") == [0]


def test_a_long_sleep_is_made_up_for_by_one_run_and_is_no_incident():
    timeline = Queue(HOURLY)
    run_for(timeline, 5)
    timeline.sleep("8h")
    assert run_for(timeline, "10m") == [0]
    assert not incidents(timeline, "sensor_overdue")


def test_a_failure_is_retried_sooner_and_the_third_in_a_row_is_one_incident():
    timeline = Queue(HOURLY)
    assert run_for(timeline, "2m", "boom") == [0, 60]
    assert not incidents(timeline, "sensor_failing")
    assert run_for(timeline, "6m", "boom") == [60, 300]
    assert [(each.state, each.occurrences) for each in incidents(timeline, "sensor_failing")] == [("open", 2)]
    run_for(timeline, "8m")
    assert incidents(timeline, "sensor_failing")[0].state == "cleared"
    assert [each.state for each in timeline.rows(SensorRun, parent="audit")] == ["failed"] * 4 + ["ok"]


def test_a_frequent_sensor_is_still_retried_within_its_interval():
    assert run_for(Queue('[sensors.audit]\nevery = "20s"'), 25, "boom") == [0, 10, 20]


def test_a_run_whose_sidecar_dies_is_recorded_as_lost_and_blocks_no_later_one():
    timeline = Queue(HOURLY)
    won = bid(timeline)
    timeline.wait(179)
    assert bid(timeline, "two") is None
    timeline.wait(1)
    assert timeline.get(SensorRun, won).state == "lost"
    assert run_for(timeline, "2m", hosts=["two"]) == [60]


def test_a_sensor_that_nobody_runs_is_an_incident_and_not_a_quiet_night():
    timeline = Queue(HOURLY)
    timeline.wait("90s")
    assert [each.state for each in incidents(timeline, "sensor_overdue")] == ["open"]
    timeline.configure("")
    assert [each.state for each in incidents(timeline, "sensor_overdue")] == ["cleared"]
    assert timeline.get(Sensor, "audit") is None


def test_the_actual_cadence_shows_beside_the_configured_one():
    timeline = Queue('[sensors.audit]\nevery = "10s"')
    for _ in range(3):
        won = bid(timeline)
        timeline.wait(40)
        timeline.sidecar("one", SensorRan(bid=won))
    row = sensor_views(timeline.commit())[0]
    assert (row["configured_seconds"], row["actual_seconds"], row["reason"]) == (10, 40, "found nothing")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('cron = "daily"', "five fields"),
        ('cron = "* * * * *"\nevery = 5', "not both"),
        ('command = "a \'b"', "split"),
    ],
)
def test_a_bad_sensor_is_refused_by_name(settings, cause):
    with pytest.raises(BadConfig, match=f"sensors.audit.*{cause}"):
        parse_config(f"[sensors.audit]\n{settings}")
