"""The output of wrapped runs, as their host keeps it.

Each stream reaches the `scribe` through a `feed`. The scribe makes `lines` of it, masks them, and adds them
to the run's `file`. The `folder` holds those files within its limits.
"""
