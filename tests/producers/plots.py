"""What the model does with a producer, and what is done to the producer meanwhile."""

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

import psutil

from tests.clis.night import LOST_AFTER
from tests.clis.script import CUT_OFF, EMPTY, HOLD, Delegate, Error, Hold, Reply, Tool, call, slowly
from tests.clis.stage import PATIENCE, Stage
from tests.producers.producers import FOLDER
from tests.support.processes import eventually

TASK, OTHER_TASK = "Check the shop's pages.", "Check the shop's prices."
BATCH_DELAY = 5  # Seconds for which an SDK keeps a span that has ended.


@dataclass(frozen=True)
class Plot:
    ending: str
    steps: list
    options: tuple = ()  # Of the agent's command line.
    beside: list = field(default_factory=list)  # The steps of a second run in the same process.

    def stage(self, producer, folder):
        stage = Stage(producer, self.steps, folder)
        stage.model.play_beside(OTHER_TASK, self.beside)
        return stage

    def command(self, stage):
        return stage.command(TASK, extra=[*([OTHER_TASK] if self.beside else []), *self.options])

    def given(self, *options):
        return replace(self, options=(*self.options, *options))

    def see_through(self, stage, process):
        """Waits for the end. An agent that hangs is killed once its finished spans have left."""
        if HOLD in self.steps:
            eventually(lambda: stage.model.is_holding() or process.poll() is not None, PATIENCE)
            time.sleep(BATCH_DELAY + 2)
            _kill_agent(psutil.Process(process.pid))
        process.wait(PATIENCE)


def _kill_agent(started):
    """A wrapper around it is spared."""
    for process in (started, *started.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            if "".join(process.cmdline()).startswith(str(FOLDER)):
                process.kill()


def fetch(*pages, text=""):
    return Reply(text, tuple(Tool("fetch", {"url": f"https://shop.example/{page}"}) for page in pages))


def plots(producer):
    """By title."""
    look, more = fetch("home", text="I will fetch the home page."), fetch("cart", "login")
    answer = producer.says("All three pages are up.")
    counting = Delegate([fetch("sitemap"), producer.says("There are 12 pages.")])
    healthy = Plot("answer", [look, more, answer])
    limit = ("--steps", "4") if producer.on_empty == "asks again" else ()
    # The run that stops ends first, except among bare calls, where that would look like a recovery.
    paces = (0.2, 1) if producer.is_bare else (1, 0.2)
    going_on, stopping = map(slowly, (healthy.steps, [fetch("prices"), EMPTY]), paces)
    return {
        "healthy": healthy,
        "streaming": healthy.given("--stream"),
        "private": healthy.given("--private"),
        "structured": Plot("answer", [look, call(Tool("final_result", {"pages": 1}))], ("--structured",)),
        "long": Plot("answer", [*(fetch(page) for page in _PAGES.split()), answer]),
        "subagent": Plot("answer", [look, call(counting), answer]),
        "loop": Plot("answer", [*[fetch("missing")] * 8, answer]),
        "slow-reply": Plot("answer", [look, Hold(answer, BATCH_DELAY + LOST_AFTER + 3)]),
        "silent-stop": Plot("empty reply", [look, more, EMPTY], limit),
        "side-by-side": Plot("answer, and empty reply", going_on, limit, stopping),
        "cut-off": Plot("reply cut off", [look, CUT_OFF], limit),
        "step-limit": Plot("step limit", [look, more, Reply("I ran out of steps.")], ("--steps", "2")),
        "kill": Plot("hang, then kill -9", [look, more, HOLD]),
        "bad-key": Plot("HTTP 401", [look, Error(401)]),
        "too-many": Plot("HTTP 429", [look, Error(429)]),
        "server-error": Plot("HTTP 500", [look, Error(500)]),
    }


_PAGES = """home cart login search help terms privacy about contact careers press blog gifts sale shoes hats
coats bags socks belts returns delivery stores"""
