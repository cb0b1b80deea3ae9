"""Sensors, with their configured and actual cadence and their results."""

from ops_console.queries.views import View, fields, iso_time
from ops_console.rules.schedules.sensors import Sensor, SensorRun, sensors_of
from ops_console.store.record import Record


def sensor_views(record: Record) -> list[View]:
    tables = sensors_of(record.policy())
    sensors = sorted(record.open(Sensor), key=lambda sensor: sensor.id)
    return [_sensor_view(sensor, tables[sensor.id].interval) for sensor in sensors]


def sensor_details(record: Record, sensor: Sensor, limit: int) -> View:
    """With its latest `limit` results, the newest first."""
    interval = sensors_of(record.policy())[sensor.id].interval
    runs = record.rows(SensorRun, parent=sensor.id, newest_first=True, limit=limit)
    return _sensor_view(sensor, interval) | {"results": [_result_view(run) for run in runs]}


def _sensor_view(sensor: Sensor, interval: float | None) -> View:
    return {
        "name": sensor.id,
        **fields(sensor, "state schedule"),
        "configured_seconds": interval,
        "actual_seconds": sensor.cadence and round(sensor.cadence, 1),
        **fields(sensor, "runs failures"),
        "last_at": iso_time(sensor.starts[-1] if sensor.starts else None),
        **fields(sensor, "next_at reason"),
    }


def _result_view(run: SensorRun) -> View:
    return {
        **fields(run, "at host state"),
        "seconds": run.seconds and round(run.seconds, 2),
        **fields(run, "tasks findings claims reason"),
    }
