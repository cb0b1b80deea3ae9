"""Each detector's scores over the history, and where a threshold could lie between normal and real."""

from ops_console.calibration.liveness import liveness_scores
from ops_console.calibration.loops import loop_scores
from ops_console.calibration.summary import Calibration, calibration_of
from ops_console.store.record import Record

__all__ = ["Calibration", "calibrate"]


def calibrate(record: Record) -> list[Calibration]:
    with record.snapshot():
        return [calibration_of(scores) for scores in (*loop_scores(record), *liveness_scores(record))]
