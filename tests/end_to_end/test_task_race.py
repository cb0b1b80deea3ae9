from tests.support.race import race


def test_racing_sidecars_complete_each_task_once_though_one_is_killed_in_mid_task(tmp_path):
    outcome = race(tmp_path, sidecars=3, tasks=8, doomed=1, lost_after=12, within=150)
    assert (outcome.completed_once, outcome.overlapping_leases, outcome.kills) == (8, 0, 1)
    assert outcome.failed_attempts >= 1
