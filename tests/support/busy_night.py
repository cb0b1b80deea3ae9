"""A night with something of everything in it, played through the real rules in virtual time."""

from ops_agents.intake import cause_of_exit
from ops_bus.endings import Evidence
from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    ClaimMade,
    FindingRaised,
)
from ops_bus.events.runs import (
    HandedOff,
    Heartbeat,
    LegEnded,
    LegStarted,
    Nudged,
    StatusChanged,
    TurnTaken,
)
from ops_bus.events.tasks import TaskAdded
from ops_bus.events.turns import Tokens, Usage
from ops_bus.ids import challenge_id, finding_id
from tests.support.timeline import Timeline
from tests.support.turns import measure_call, measure_turn

CONFIG = """
[night]
timezone = "UTC"
[legs]
heartbeat = "90s"
lost_after = "3m"
no_progress_after = "3h"
"""
SITE = "shop.example"
FINDINGS = (
    (
        "critical",
        "checkout",
        "Checkout returns 500 for guest orders",
        "Seen on 3 of 3 requests with no account.",
    ),
    ("high", "sign-up", "Sign-up form drops the e-mail address", "The POST has no email field."),
    ("medium", "hero", "Hero image is 9 MB", "It is an uncompressed PNG."),
    ("medium", "cache", "Cache has no effect on product pages", "Seen on 3 of 3 requests, from two regions."),
    ("medium", "sitemap", "Sitemap lists 40 pages that are gone", "Each of them answers 404."),
    ("low", "alt", "Product photos have no alt text", "A screen reader gives their file names."),
    ("low", "footer", "Footer still says 2024", "The year is written into the template."),
)
PAGES = ("/", "/cart", "/checkout", "/sign-up", "/search", "/sale", "/help", "/about", "/sitemap.xml")
QUESTION = "Did you test with a warm cache? I see hits on the second request."
TRACEBACK = """Traceback (most recent call last):
  File "/srv/shop/report.py", line 41, in total
    return row["region"]
KeyError: 'region'
"""


def finding(key):
    return finding_id(SITE, key, "")


CHALLENGE = challenge_id(finding("cache"), "reviewer", QUESTION)


def report_finding(timeline, key, title, severity="low", *, agent="link-checker", **fields):
    raised = FindingRaised(title=title, key=key, severity=severity, scope=SITE, **fields)
    assert timeline.agent(agent, raised) is None


def report_group(timeline, size):
    """Findings with one cause, whose keys are `slow-0`, the lead's, and so on."""
    for number in range(size):
        evidence = "TimeoutError: the CDN sent no byte"
        report_finding(timeline, f"slow-{number}", f"Image on /sale/{number} is slow", evidence=evidence)


def add_group_and_worse(timeline):
    """For pictures of the console."""
    report_group(timeline, 12)
    report_finding(
        timeline, "alt", "Product photos and buttons have no alt text", "medium", agent="site-check"
    )


def fail(timeline, agent, run, output, *, host="web-1"):
    """A command that printed this and exited with status 1, as the wrapper reports it."""
    evidence = Evidence(witness="exit", sign="failed", reason="exit status 1", cause=cause_of_exit(1, output))
    started = LegStarted(run=run, via="command", host=host, command=f"python {agent}.py")
    ended = LegEnded(
        run=run, outcome="failed", inferred=True, evidence=(evidence,), exit_status=1, output=output
    )
    assert timeline.agent(agent, started, ended) is None


class BusyNight(Timeline):
    """From 20:00 UTC into the small hours. The ids of its runs are fixed, so tests can name them."""

    def __init__(self, path=None):
        self.live = {}
        self.turns_taken = 0
        super().__init__(CONFIG, path=path)
        self._evening()
        self._small_hours()
        self._chores()
        self._just_now()
        self.commit()

    def begin(self, agent, run, budget, leg=1, scope=""):
        self.agent(
            agent, LegStarted(run=run, leg=leg, budget=budget, scope=scope, via="python", host="web-1")
        )
        self.live[run] = (agent, leg, self.now)

    def report(self, run, kind, **fields):
        agent, leg, _ = self.live[run]
        assert self.agent(agent, kind(run=run, leg=leg, **fields)) is None

    def leave(self, run, kind=LegEnded, **fields):
        self.report(run, kind, **fields)
        del self.live[run]

    def beat(self):
        for run, (_, _, began) in self.live.items():
            self.report(run, Heartbeat, elapsed=self.now - began)

    def turn(self, run, kind="tools", *, cost=0.02, **fields):
        self.turns_taken += 1
        tokens = Tokens(input=int(cost * 90_000), output=int(cost * 12_000), cache_read=int(cost * 400_000))
        usage = Usage(tokens=tokens, cost_usd=cost, message=f"m{self.turns_taken}")
        self.report(run, TurnTaken, turn=measure_turn(kind, usage=usage, at=self.now, **fields))

    def work(self, run, turns, each, cost=0.02):
        for _ in range(turns):
            self.wait(each, self.beat)
            page, number = PAGES[self.turns_taken % len(PAGES)], self.turns_taken
            call = measure_call("fetch", {"url": page, "visit": number}, f"200 OK, {number * 137 % 900} kB")
            self.turn(run, text=f"Checking {page}.", calls=[call], cost=cost)

    def _evening(self):
        self.begin("writer", "notes-1", 5400)
        self.work("notes-1", 12, "6m", cost=0.05)
        self.leave("notes-1", outcome="done", reason="wrote the release notes")
        for number, pause in enumerate(("14m", "25m", "20m", "18m"), 1):
            self.wait(pause)
            run = f"index-{number}"
            self.begin("indexer", run, 300)
            self.work(run, 4, 70 + number, cost=0.04)
            self.leave(run, HandedOff)
        self.wait("20m")
        self.sleep("25m")

    def _small_hours(self):
        self.wait("10m")
        self.begin("site-check", "check-1", 7200, scope=SITE)
        for severity, key, title, evidence in (*FINDINGS, FINDINGS[1], FINDINGS[1]):
            self.work("check-1", 2, "4m", cost=0.07)
            raised = FindingRaised(
                title=title, key=key, severity=severity, scope=SITE, run="check-1", evidence=evidence
            )
            self.agent("site-check", raised)
        self.leave("check-1", outcome="done", reason="checked 18 pages")
        self._argue()
        self.begin("scout", "scout-1", 3600)
        self.work("scout-1", 9, "5m")
        self.turn("scout-1", "empty", cause="blank")
        self.report("scout-1", Nudged, cause="blank")
        self.wait("20s")
        self.turn("scout-1", "empty", cause="blank")
        self.leave("scout-1", outcome="silent_stop", reason="two empty replies in a row, after a nudge")
        self.wait("25m")

    def _argue(self):
        self.agent("reviewer", ChallengeRaised(target=finding("cache"), question=QUESTION))
        for defence, objection in (
            ("Yes: ten requests in a row, and each was a miss.", "Those carried a session cookie."),
            ("So do all signed-in visitors.", "Then it is by design, and not a fault."),
        ):
            self.wait("4m")
            self.agent("site-check", ChallengeAnswered(challenge=CHALLENGE, text=defence))
            self.wait("3m")
            self.agent("reviewer", ChallengePressed(challenge=CHALLENGE, text=objection))

    def _chores(self):
        self.operator(
            TaskAdded(subject="Fix the guest checkout", priority=1, done_when="a guest order goes through"),
            TaskAdded(subject="Shrink the hero image", detail="It is a PNG; AVIF would do."),
            TaskAdded(subject="Renew the certificate", priority=2, not_before=self.now + 86400),
        )
        counts = "Pages in the sitemap that answer 404."
        self.agent("site-check", ClaimMade(key="dead-pages", value=40, method="crawl", counts=counts))

    def _just_now(self):
        self.begin("infra", "infra-1", 1800)
        self.work("infra-1", 8, "95s", cost=0.06)
        self.begin("writer", "notes-2", 3600)
        self.work("notes-2", 3, "45s", cost=0.05)
        for leg in (1, 2):
            self.begin("site-check", "check-2", 300, leg, SITE)
            self.work("check-2", 4, 68)
            self.leave("check-2", HandedOff)
            self.wait(2, self.beat)
        self.begin("site-check", "check-2", 300, 3, SITE)
        self.work("check-2", 3, "50s")
        self.turn("notes-2", "empty", cause="reasoning_only")
        self.report("notes-2", Nudged, cause="reasoning_only")
        self.report("infra-1", StatusChanged, status="rate_limited", until=self.now + 900)
        self.wait(28, self.beat)
        self.wait(3)
