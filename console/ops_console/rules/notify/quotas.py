"""How many notices a night has room for: of one incident, of one cause, and of one job.

A job's last notice must never say that it works while it fails, so a relapse is told whatever the quota.
"""

from msgspec.structs import replace

from ops_bus.events.watch import IncidentAcknowledged
from ops_console.kernel import Sender, World, on
from ops_console.rules.diagnosis import DIAGNOSIS
from ops_console.rules.incidents import Incident, job_of
from ops_console.rules.notify.rows import Alert, JobQuota, Quota
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.watch.nights import night_of

CAUSES_PER_JOB = 4  # A job whose every failure reads differently has the notices of this many causes.


def notices_left(world: World, alert: Alert) -> int:
    per_night, job = world.policy.notify.per_night, _job_quota(world, alert)
    if job and alert.state == "recovered" and world.require(Incident, alert.id).recovered_at:
        return max(per_night - 1, 1) - job.recoveries
    left = per_night - max(_sent(world, alert.id), _sent(world, alert.series))
    if job is None:
        return left
    return max(min(left, CAUSES_PER_JOB * per_night - job.failures), job.state == "working")


def last_word_on(world: World, incident: Incident) -> str:
    """What notices have said of its job: "failing", "working" or nothing."""
    known = world.get(JobQuota, job_of(incident))
    return known.state if known else ""


def count_notice(world: World, alerts: list[Alert]) -> None:
    """Once for each quota, however many of its alerts the notice has."""
    counted, jobs = set(), {}
    for alert in sorted(alerts, key=lambda alert: alert.state != "recovered"):
        job = _job_quota(world, alert)
        has_recovered = job and world.require(Incident, alert.id).recovered_at
        if job and has_recovered and alert.state == "recovered":
            jobs[job.id] = replace(job, state="working", recoveries=job.recoveries + 1)
            continue
        counted |= {alert.id, alert.series} - {""}
        if job and alert.state == "news" and not has_recovered:
            jobs[job.id] = replace(job, state="failing", failures=job.failures + 1)
    for quota in sorted(counted):
        world.create(Quota, id=quota, night=_night(world), notices=_sent(world, quota) + 1)
    for job in jobs.values():
        world.put(job)


@on(IncidentAcknowledged)
def renew(world: World, event: IncidentAcknowledged, sender: Sender) -> None:
    """Trouble after an attempted fix is news again."""
    incident = world.require(Incident, event.incident)
    if quota := world.get(Quota, incident.series):
        world.remove(quota)
    if job := world.get(JobQuota, job_of(incident)):
        world.update(job, failures=0, recoveries=0)


def _job_quota(world: World, alert: Alert) -> JobQuota | None:
    """None unless the alert tells of a job's own failure."""
    incident = world.get(Incident, alert.id) if alert.series else None
    if incident is None or not incident.agent or incident.kind not in (*BAD_ENDINGS, DIAGNOSIS.name):
        return None
    known = world.get(JobQuota, job_of(incident))
    if known and known.night == _night(world):
        return known
    return JobQuota(
        id=job_of(incident), at=world.now, night=_night(world), state=known.state if known else ""
    )


def _sent(world: World, quota_id: str) -> int:
    """How many notices an alert or a series has had tonight."""
    quota = world.get(Quota, quota_id) if quota_id else None
    return quota.notices if quota and quota.night == _night(world) else 0


def _night(world: World) -> str:
    # By the clock, since a topic's deadline can be handled before that of a night which has ended.
    return night_of(world.now, world.policy.night).isoformat()
