"""Loops: detectors score each turn and call, and `verdicts` raises one incident for the run."""
