"""Every kind of incident. The config, the rules and the metrics all go by this list."""

BAD_ENDINGS = ("silent_stop", "out_of_time", "over_spend", "failed", "lost", "handoff_dropped")

INCIDENT_KINDS = (
    *BAD_ENDINGS,
    *("no_progress", "needs_you", "rate_limited", "idle_after_reset", "unobserved", "loop", "spend"),
    *("diagnosis", "missed_run", "too_often", "critical_waiting", "blind_spot", "destination_failing"),
    *("sensor_overdue", "sensor_failing", "task_blocked", "worker_unfit", "labeller_failed", "unpriced"),
)
