"""Calibration: each detector's scores over the history, and a threshold between normal and real cases."""
