"""1,000 due times through both changes of the clocks, while four sidecars and the service are killed.

It plays 13 hours around each of Berlin's two changes, with a real nats-server, a service and four sidecars in
homes of their own, one of them the service's. It needs a C compiler, and takes about ten minutes.

- There are 25 jobs: fixed times in and around the changing hour, wildcards and intervals. Each command writes
  its run's id, its start and its end to a file, which is compared with the record.
- The due times are worked out with none of the product's code. A shifted clock leaps to each one once the one
  before has had its start, so that each is owed a run of its own.
- `kill -9` falls on processes chosen by a seed. About half of the kills aim at a start that was just won.
"""

import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from ops_bus.formatting import HOUR
from ops_console.rules.jobs.rows import Start
from tests.benchmarks.figure import Figure
from tests.soak.faults import none_of
from tests.support.due_times import Job
from tests.support.job_site import MAIN, job_site
from tests.support.job_storm import Storm

# Berlin's clocks change at 01:00 UTC, from 02:00 to 03:00 and from 03:00 to 02:00.
EVES = {"spring": datetime(2027, 3, 27, 19, tzinfo=UTC), "autumn": datetime(2027, 10, 30, 19, tzinfo=UTC)}
HOURS, LOST_AFTER = 13, 16
JOBS = [
    *(Job(f"at-{h}-{m}", f"{m} {h} * * *") for h, m in [(1, 45), (2, 0), (2, 15), (2, 30), (3, 0), (3, 15)]),
    Job("around", "0,30 1,2,3 * * *"),
    Job("within", "*/15 2 * * *"),
    Job("even", "0 */2 * * *"),
    Job("utc", "30 0,1 * * *", zone="UTC"),
    *(Job(f"hourly-{minute}", f"{minute} * * * *") for minute in (0, 15, 30, 45)),
    Job("halves", "*/30 * * * *"),
    *(Job(f"quarters-{seconds}", "*/15 * * * *", seconds=seconds) for seconds in (0, 1, 2, 4)),
    *(Job(f"interval-{seconds}", every=900, seconds=seconds) for seconds in (0, 1, 3)),
    *(Job(f"every-{minutes}", every=60 * minutes) for minutes in (30, 45, 90)),
]
NAMES = {
    "missed": "due times with no run",
    "extra": "runs with no due time of their own",
    "overlaps": "runs that overlapped the one before",
    "misrecorded": "runs lost, or not done in both the truth and the record",
    "incidents": "incidents",
}


def night(folder, seed, begins):
    commands = dict.fromkeys([MAIN, "a", "b", "c"], JOBS)
    with job_site(folder, JOBS, commands, begins=begins, lost_after=LOST_AFTER) as site:
        storm = Storm(site, Random(seed), aimed=0.6, blind=0.5)
        storm.drive(begins + HOURS * HOUR + 300)
        verdict = storm.verdict()
        storm.counts["starts that died with their winner, and were won again"] = len(
            site.service.rows(Start, state="dropped")
        )
        starts = sum(line.what == "start" for line in site.truth())
        return verdict, storm.counts, sum(map(len, storm.due.values())), starts


def measure():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        nights = [pool.submit(night, Path(folder, name), name, eve.timestamp()) for name, eve in EVES.items()]
        verdicts, counts, due, starts = zip(*(each.result() for each in nights), strict=True)
    for name, count in sorted(sum(counts, Counter()).items()):
        yield Figure(name, count, "cases")
    yield Figure("due times", sum(due), "times", at_least=1000)
    yield Figure("commands started", sum(starts), "runs", at_least=sum(due), at_most=sum(due))
    for field, name in NAMES.items():
        yield none_of(name, [each for verdict in verdicts for each in getattr(verdict, field)])
