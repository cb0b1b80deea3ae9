"""A year of history, lived through the real rules. `python -m tests.support.year FOLDER` keeps one as a home.

Thirty agents take turns: agent CLIs, Python agents and plain commands. Their prose is Python's own
documentation and their tools read its standard library, so words are as varied and as skewed as real ones.
"""

import argparse
import socket
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from ops_agents.intake.prices import Prices
from ops_bus.config.service import RecordTable
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import LegEnded, LegStarted, TurnTaken
from ops_bus.events.turns import Tokens, Usage
from ops_bus.events.watch import IncidentAcknowledged, NightAcknowledged
from ops_bus.formatting import DAY
from ops_console.rules.incidents import Incident
from ops_console.rules.watch.nights import Night
from tests.support.search import keep_output
from tests.support.timeline import SLOW, Timeline
from tests.support.turns import measure_call, measure_turn
from tests.support.watch import Watch

RUNS, DAYS = 40_000, 365
RARE_WORD = "quetzalcoatlus"  # Said once, in the oldest run that has a turn.
MODELS = ("claude-sonnet-4-5", "claude-haiku-4-5", "gpt-5", "gemini-2.5-pro", "qwen3:8b")
FAILURES = (
    "Traceback (most recent call last):\n  File \"/srv/app/sync.py\", line 41, in main\nKeyError: 'region'",
    "curl: (7) Failed to connect to api.example.org port 443 after {n} ms: Connection refused",
    "rsync: [receiver] write failed on /mnt/backup/{n}.tar: No space left on device (28)",
    "FAILED tests/test_cart.py::test_total - assert {n} == 120\n1 failed, 211 passed in 9.{n}s",
    "Error: Cannot find module 'left-pad'\n    at Module._resolveFilename (node:internal/modules:{n}:15)",
    "fatal: unable to access 'https://git.example.org/shop.git/': Could not resolve host",
    "src/parse.c:88:5: error: 'limit' undeclared\nmake: *** [Makefile:12: parse.o] Error 1",
)
_JOBS = ("fixer", "docs", "triage", "review", "audit", "site-check", "labels", "backup", "mirror", "build")
_VIAS = ("claude-code",) * 2 + ("codex", "gemini") + ("python",) * 3 + ("command",) * 3
_STEPS = 6000  # Distinct turns. Measuring each of a year's afresh would take minutes.


class Agent(NamedTuple):
    name: str
    via: str
    model: str
    fails: float  # The share of its runs.


AGENTS = [
    Agent(f"{site}-{job}", via, MODELS[(place + number) % len(MODELS)], 0.2 if place == number else 0.025)
    for number, site in enumerate(("shop", "blog", "api"))
    for place, (job, via) in enumerate(zip(_JOBS, _VIAS, strict=True))
]
# No text is pruned, which is the harder case for a search.
CONFIG = f'{SLOW}[night]\ntimezone = "UTC"\n[record]\nkeep_text = "400d"\n' + "".join(
    f'[agents.{agent.name}]\nevery = "1d"\ntoo_often = 0\n' for agent in AGENTS[::2]
)


class Year:
    """Runs follow one another evenly up to now, and the operator has seen all but the last day's trouble."""

    def __init__(self, folder, runs=RUNS, days=DAYS):
        self.watch, self._runs, self._slot = Watch(folder, CONFIG), runs, days * DAY / runs
        self._timeline = Timeline(CONFIG, start=time.time() - days * DAY, path=self.watch.home.database)
        self._dice, self._prices = Random(0), Prices({})
        self._prose = " ".join(" ".join(topics.values()).split()).split(". ")
        files = sorted(Path(argparse.__file__).parent.glob("*.py"))
        self._code = [(file.name, file.read_text(encoding="utf-8")) for file in files]
        self._steps = [self._step() for _ in range(min(_STEPS, 4 * runs))]

    def live(self):
        timeline, began, a_day = self._timeline, self._timeline.now, max(round(DAY / self._slot), 1)
        for number in range(self._runs):
            self._run(number, AGENTS[number % len(AGENTS)])
            timeline.wait(began + (number + 1) * self._slot - timeline.now)
            if (self._runs - number) % a_day == 0:
                self._morning()
        timeline.commit().connection.close()
        return self.watch

    def _run(self, number, agent):
        timeline, dice, run = self._timeline, self._dice, f"r-{self._dice.getrandbits(40):010x}"
        began, is_bad = timeline.now, dice.random() < agent.fails
        command = f"./jobs/{agent.name}.sh --attempt {number}" * (agent.via == "command")
        start = LegStarted(run=run, via=agent.via, host=socket.gethostname(), pid=number, command=command)
        timeline.agent(agent.name, start)
        timeline.now += dice.uniform(0.03, 0.7) * min(self._slot, 800)
        if agent.via == "command":
            events = [self._exit(run, is_bad)]
        else:
            turns = [*dice.sample(self._steps, dice.randint(1, 11)), self._answer(number, is_bad)]
            events = [TurnTaken(run=run, turn=replace(turn, usage=self._usage(agent))) for turn in turns]
            outcome, reason = ("silent_stop", "the last reply was empty") if is_bad else ("done", "")
            events.append(LegEnded(run=run, outcome=outcome, reason=reason))
        if agent.via == "command" and time.time() - timeline.now < RecordTable().keep_output:
            lines = min(int(dice.paretovariate(1) * 400), 40_000)  # Some 16 kB to 1.6 MB.
            keep_output(self.watch.home, run, self._log(lines) + events[-1].output, timeline.now)
        if number % 60 == 5:
            events.insert(0, FindingRaised(title=dice.choice(self._prose)[:80], key=str(number), run=run))
        timeline.agent(agent.name, *events[:-1], replace(events[-1], elapsed=timeline.now - began))

    def _exit(self, run, is_bad):
        output = self._log(12)
        if is_bad:
            output += self._dice.choice(FAILURES).format(n=self._dice.randrange(1000))
        outcome, reason = ("failed", "exit status 1") if is_bad else ("done", "exit status 0")
        return LegEnded(
            run=run, outcome=outcome, reason=reason, inferred=True, exit_status=int(is_bad), output=output
        )

    def _log(self, lines):
        dice = self._dice
        return "".join(
            f"{dice.getrandbits(28):07x} copied {dice.choice(self._code)[0]} in {dice.randrange(900)} ms\n"
            for _ in range(lines)
        )

    def _step(self):
        name, code = self._dice.choice(self._code)
        start = self._dice.randrange(len(code))
        call = measure_call("Read", {"path": f"src/{name}", "offset": start}, code[start : start + 280])
        return measure_turn("tools", text=self._sentences(1), calls=[call])

    def _answer(self, number, is_empty):
        if number and is_empty:
            return measure_turn("empty", cause="no content")
        return measure_turn("text", text=self._sentences(3) + f" It is a {RARE_WORD}." * (number == 0))

    def _sentences(self, count):
        return " ".join(f"{each[:200]}." for each in self._dice.sample(self._prose, count))

    def _usage(self, agent):
        dice = self._dice
        tokens = Tokens(input=dice.randrange(200, 4000), output=dice.randrange(50, 900), cache_read=12_000)
        usage = Usage(tokens=tokens, model=agent.model, message=f"msg_{dice.getrandbits(96):024x}")
        return self._prices.priced(usage)

    def _morning(self):
        timeline = self._timeline
        seen = [IncidentAcknowledged(incident=each.id) for each in timeline.world.open(Incident)]
        seen += [NightAcknowledged(night=each.id) for each in timeline.rows(Night, state="ended")]
        timeline.operator(*seen)


if __name__ == "__main__":
    Year(Path(sys.argv[1]), *map(int, sys.argv[2:])).live()
