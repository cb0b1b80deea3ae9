"""Thirty nights of problems that come, spread, worsen and get mended, as four sorts of agent report them.

Nobody tells the watch of a fix: it has only the agents' word, and one of them often says nothing.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from random import Random

from ops_bus.events.findings import FindingRaised, FindingResolved, ScanCompleted
from ops_bus.events.runs import LegEnded, LegStarted
from ops_bus.ids import finding_id
from ops_console.rules.notify.rows import Parcel
from ops_console.rules.watch.nights import tonight
from tests.support.timeline import SLOW, Timeline

NIGHTS = 30
MENDED_IF_FILED, MENDED_ANYWAY, TURNS_WORSE = 0.4, 0.1, 0.05  # The chances in a day.
SAYS_IT_IS_GONE, QUOTES_THE_ERROR = 0.5, 0.9  # Of the model.
_PARTS = ("cart", "search", "billing", "export", "mailer", "login", "upload", "invoice", "stock", "feed")
_WORDINGS = ("The {} is broken", "{} fails on every try", "Cannot use the {}", "Users see errors in {}")


@dataclass(eq=False)
class Problem:
    agent: str
    name: str
    severity: str
    places: int
    is_live: bool = True
    is_filed: bool = False
    keys: set = field(default_factory=set)


def linter(problem, dice):
    """One rule broken in many files, whose lines move. It makes no keys."""
    for place in range(problem.places):
        title = f"Deprecated call {problem.name}() in app/module{place}.py:{dice.randint(1, 400)}"
        yield {"title": title, "evidence": f"result{place} = {problem.name}(request)"}


def suite(problem, dice):
    """One error that fails many tests."""
    for place in range(problem.places):
        test = f"test_{problem.name}_{place}"
        evidence = f"{test} took {dice.random():.2f}s\nModuleNotFoundError: No module named '{problem.name}'"
        yield {"title": f"{test} fails", "key": test, "evidence": evidence}


def probe(problem, dice):
    percent = dice.randint(70, 99)
    yield {
        "title": f"Volume {problem.name} is {percent}% full",
        "key": problem.name,
        "evidence": f"df: {percent}%",
    }


def model(problem, dice):
    """New words and a new key each time, and now and then no error to go by."""
    error = f"At 0{dice.randint(1, 5)}:15:07 it raised LookupError: no route for '{problem.name}'"
    evidence = error if dice.random() < QUOTES_THE_ERROR else f"I tried {problem.name}, with no luck."
    title = dice.choice(_WORDINGS).format(problem.name)
    yield {"title": title, "key": f"{problem.name}-{dice.randrange(100)}", "evidence": evidence}


# How it reports, the chance of a new problem in a night, its severities, and the most places of one.
AGENTS = {
    "linter": (linter, 0.8, ("low",), 30),
    "suite": (suite, 0.5, ("medium", "high"), 40),
    "probe": (probe, 0.9, ("low", "medium"), 1),
    "model": (model, 0.9, ("medium", "medium", "high"), 1),
}


class Month:
    def __init__(self, seed):
        self.dice, self.timeline, self.numbers = Random(seed), Timeline(SLOW), count()
        self.problems, self.behind = [], {}  # The problem behind each finding's id.
        self.slots = Counter()

    def play(self):
        """How many slots went to a `live` problem, a `repeat` of a filed one, and a `mended` one."""
        for night in range(NIGHTS):
            self._pass_the_day()
            for agent in self.dice.sample(sorted(AGENTS), len(AGENTS)):
                self.timeline.sleep("10m")
                self._run(agent, f"{agent}-{night}")
            self._end_night()
        self.timeline.record.connection.close()
        return self.slots

    def _pass_the_day(self):
        dice = self.dice
        for problem in (each for each in self.problems if each.is_live):
            problem.is_live = dice.random() >= (MENDED_IF_FILED if problem.is_filed else MENDED_ANYWAY)
            if problem.agent != "linter" and dice.random() < TURNS_WORSE:
                problem.severity = "critical"
        for agent, (_, chance, severities, places) in AGENTS.items():
            if dice.random() < chance:
                name = f"{dice.choice(_PARTS)}{next(self.numbers)}"
                self.problems.append(Problem(agent, name, dice.choice(severities), dice.randint(1, places)))

    def _run(self, agent, run):
        events = [LegStarted(run=run)]
        for problem in (each for each in self.problems if each.agent == agent):
            events += self._report(problem, run) if problem.is_live else self._take_back(problem, run)
        if agent in ("linter", "suite"):
            events.append(ScanCompleted(run=run))
        assert self.timeline.agent(agent, *events, LegEnded(run=run, outcome="done")) is None

    def _report(self, problem, run):
        for said in AGENTS[problem.agent][0](problem, self.dice):
            event = FindingRaised(**said, severity=problem.severity, run=run)
            self.behind[finding_id("", event.key, event.title)] = problem
            problem.keys.add(event.key)
            yield event

    def _take_back(self, problem, run):
        keys, problem.keys = sorted(problem.keys), set()
        says_so = problem.agent == "probe" or (
            problem.agent == "model" and self.dice.random() < SAYS_IT_IS_GONE
        )
        return [FindingResolved(key=key, run=run) for key in keys if says_so]

    def _end_night(self):
        night = tonight(self.timeline.world)
        self.timeline.end_night()
        for parcel in self.timeline.rows(Parcel, parent=night.id):
            if problem := self.behind.get(parcel.about):
                self.slots["mended" if not problem.is_live else "repeat" if problem.is_filed else "live"] += 1
                problem.is_filed = True
